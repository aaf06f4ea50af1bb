#include "registration/verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "constants.h"

namespace voxwarp {
namespace {

constexpr const char* kCheckImages = "check that they show the same thing";

/// Weighs one piece of evidence after another. A reason says what was found and, after a semicolon, what to
/// try.
class Weighing {
 public:
  Weighing(const Evidence& evidence, const RunKind& run) : evidence_(evidence), run_(run) {
    judgement_.evidence = evidence;
  }

  Judgement judge() {
    if (evidence_.overlap == 0) {
      add(Verdict::failed, fmt::format("the aligned images do not overlap; {}", find_the_pose()));
      return judgement_;
    }
    weigh_mirrors();
    weigh_match();
    if (!is_certain() && evidence_.overlap < kLeastOverlap)
      add(Verdict::doubtful, fmt::format("only {:.0f}% of the smaller image or mask lies on the other; {}",
                                         100 * evidence_.overlap, find_the_pose()));
    weigh_volumes();
    weigh_scales();
    // A preset has validated each stage that it kept.
    if (!run_.is_preset && evidence_.late_motion.value_or(0) > kSettledVoxels) {
      add(Verdict::doubtful,
          fmt::format("the image was still moving at the end (late motion {:.1f}, where {} is allowed); "
                      "allow more iterations or levels or, if it wanders, shorter steps",
                      *evidence_.late_motion, kSettledVoxels));
    }
    return judgement_;
  }

 private:
  void add(Verdict verdict, std::string reason) {
    std::vector<std::string>& reasons = judgement_.reasons;
    reasons.insert(verdict == Verdict::failed ? reasons.begin() + failures_++ : reasons.end(),
                   std::move(reason));
    judgement_.verdict = std::max(judgement_.verdict, verdict);
  }

  bool is_certain() const { return evidence_.agreement.value_or(0) >= kCertainAgreement; }
  bool beats_chance() const { return evidence_.significance.value_or(0) >= 1; }
  /// A search has found edges that match beyond chance, and no other pose that comes near.
  bool stands_out() const { return beats_chance() && evidence_.lead.value_or(0) >= kClearLead; }

  const char* find_the_pose() const {
    return run_.is_preset ? "mask what only one of them shows, or give a starting transform"
                          : "if the images start far apart or turned, use a preset, which searches for the "
                            "pose, or give a starting transform";
  }
  const char* stiffen() const {
    return run_.is_preset ? "raise --smoothness, or use the affine preset"
                          : "use a coarser B-spline grid or more bending energy, or the deformable preset";
  }

  void weigh_mirrors() {
    if (evidence_.mirror_fits_better) {
      add(Verdict::doubtful,
          "a mirror image fits clearly better; check the directions in both headers or, if a section lay "
          "face down, give --allow-mirror");
    } else if (evidence_.mirrored && !run_.may_mirror) {
      add(Verdict::doubtful,
          "the transform mirrors the image; check the directions in both headers, and start with a rigid "
          "stage");
    }
  }

  void weigh_match() {
    if (!evidence_.agreement) {
      if (!stands_out())
        add(Verdict::doubtful,
            "the images have too little structure where they overlap for the result to be checked; look at "
            "it, or widen the masks");
    } else if (*evidence_.agreement >= kSoundAgreement) {
      weigh_sound_agreement(*evidence_.agreement);
    } else {
      weigh_low_agreement(*evidence_.agreement);
    }
  }

  /// The patches match. That is enough, unless luck or the deformation could have made them.
  void weigh_sound_agreement(double agreement) {
    if (evidence_.significance && !beats_chance()) {
      add(Verdict::doubtful,
          fmt::format("the images have too few independent edges in common, so an agreement of {:.2f} may be "
                      "luck (significance {:.2f}, where 1 is needed); "
                      "look at the result, and {}",
                      agreement, *evidence_.significance, kCheckImages));
    } else if (evidence_.lead && !stands_out() && evidence_.significance < kSureSignificance) {
      add(Verdict::doubtful, fmt::format("a very different pose matches about as well (lead {:.2f}, where {} "
                                         "is needed); look at the result, and {}",
                                         *evidence_.lead, kClearLead, kCheckImages));
    } else if (!is_certain() && !stands_out() &&
               evidence_.affine_agreement.value_or(1) < kLeastAffineAgreement) {
      add(Verdict::doubtful,
          fmt::format("the images match only through the deformation, and then modestly (agreement {:.2f}, "
                      "and {:.2f} without it); {}, and that neither is turned or mirrored",
                      agreement, *evidence_.affine_agreement, kCheckImages));
    }
  }

  /// Two people's organs, two modalities and thin vessels all match weakly patch by patch, but surely as a
  /// whole.
  void weigh_low_agreement(double agreement) {
    const double outline = evidence_.outline_agreement.value_or(0);
    if (stands_out()) return;
    const std::string figure =
        fmt::format("agreement {:.2f}, where chance is 0 and {:.2f} is needed", agreement, kSoundAgreement);
    const bool only_outlines = outline >= std::max(kSoundAgreement, 2 * agreement);
    const bool is_tied = evidence_.lead.value_or(kClearLead) < kTiedLead;
    const double needed = is_tied ? kSureSignificance : run_.is_preset ? kHopelessSignificance : 1;
    // Some pairs of modalities share nothing but their outline.
    const bool failed =
        agreement < kChanceAgreement &&
        (only_outlines ? outline < kCertainAgreement : evidence_.significance.value_or(0) < needed);
    if (only_outlines) {
      add(failed ? Verdict::failed : Verdict::doubtful,
          fmt::format("the outlines match, but what lies inside them does not ({}); {}, and that neither is "
                      "turned or mirrored; {}",
                      figure, kCheckImages, find_the_pose()));
    } else if (failed) {
      add(Verdict::failed, fmt::format("the aligned images match little better than by chance ({}); {}; {}",
                                       figure, kCheckImages, find_the_pose()));
    } else {
      const char* deform = run_.deforms     ? kCheckImages
                           : run_.is_preset ? "if their shapes differ, use the deformable preset"
                                            : "if their shapes differ, add a deformable stage";
      add(Verdict::doubtful,
          fmt::format("the aligned images match only weakly ({}); {}; {}", figure, deform, find_the_pose()));
    }
  }

  void weigh_volumes() {
    if (evidence_.folded > kSomeFolding) {
      add(evidence_.folded > kMuchFolding ? Verdict::failed : Verdict::doubtful,
          fmt::format("the transform folds {:.0f}% of the object; {}", 100 * evidence_.folded, stiffen()));
    } else if (evidence_.crushed > (is_certain() ? kCrushingInOnePerson : kCrushingBetweenPeople)) {
      add(Verdict::doubtful,
          fmt::format("the transform compresses or expands {:.0f}% of the object by more than {:g} times; {}",
                      100 * evidence_.crushed, kCrushingFactor, stiffen()));
    }
  }

  void weigh_scales() {
    const double least = evidence_.least_scale, greatest = evidence_.greatest_scale;
    const bool is_scaled = !stands_out() && (greatest > kGreatestScale || least < 1 / kGreatestScale);
    if (is_certain() || !(is_scaled || greatest > kGreatestStretch * least)) return;
    add(Verdict::doubtful,
        fmt::format(
            "the transform scales lengths by {:.2f} to {:.2f}; check the spacings in both headers, and {}",
            least, greatest,
            run_.is_preset ? "compare the rigid preset's result" : "start with a rigid stage"));
  }

  const Evidence& evidence_;
  const RunKind& run_;
  Judgement judgement_;
  int failures_ = 0;
};

}  // namespace

Judgement weigh_evidence(const Evidence& evidence, const RunKind& run) {
  return Weighing(evidence, run).judge();
}

const char* name_of(Verdict verdict) {
  return verdict == Verdict::ok ? "ok" : verdict == Verdict::doubtful ? "doubtful" : "failed";
}

}  // namespace voxwarp
