#include "registration/verdict.h"

#include <fmt/core.h>

#include <algorithm>

namespace voxwarp {
namespace {

// tests/verdict/study.cpp measures what these limits let through.
constexpr double kSoundAgreement = 0.27;
constexpr double kChanceAgreement = 0.12;
/// Two people's brains keep 0.16 or more without their deformation.
constexpr double kLeastAffineAgreement = 0.15;
/// A narrower object has so few separate patches that a search finds some pose in which they agree.
constexpr double kLeastWidth = 24;
constexpr double kLeastOverlap = 0.15;
constexpr double kSomeFolding = 0.02;
constexpr double kMuchFolding = 0.15;
constexpr double kGreatestScale = 2;
constexpr double kGreatestStretch = 1.7;
constexpr double kSettledVoxels = 1;

constexpr const char* kFindThePose =
    "if the images start far apart or turned, use a preset, which searches for the pose, or give a starting "
    "transform";

class Findings {
 public:
  void add(Verdict verdict, std::string reason) {
    std::vector<std::string>& reasons = judgement.reasons;
    reasons.insert(verdict == Verdict::failed ? reasons.begin() + failures_++ : reasons.end(),
                   std::move(reason));
    judgement.verdict = std::max(judgement.verdict, verdict);
  }

  Judgement judgement;

 private:
  int failures_ = 0;
};

/// It is enough, unless there is another way to explain it.
void weigh_modest_agreement(const Evidence& evidence, Findings& findings) {
  const double agreement = evidence.agreement.value();
  if (agreement >= kCertainAgreement) return;
  if (evidence.width < kLeastWidth) {
    findings.add(
        Verdict::doubtful,
        fmt::format("in a region only {:.0f} voxels wide, an agreement of {:.2f} may be luck; look at "
                    "the result, or widen the masks",
                    evidence.width, agreement));
  } else if (evidence.affine_agreement.value_or(1) < kLeastAffineAgreement) {
    findings.add(Verdict::doubtful,
                 fmt::format("the images match only through the deformation, and then modestly (agreement "
                             "{:.2f}, and {:.2f} without it); check that they show the same thing, and that "
                             "neither is turned or mirrored",
                             agreement, *evidence.affine_agreement));
  }
}

void weigh_agreement(const Evidence& evidence, Findings& findings) {
  if (!evidence.agreement) {
    findings.add(Verdict::doubtful,
                 "the images have too little structure where they overlap for the result to be checked; look "
                 "at it, or widen the masks");
    return;
  }
  const double agreement = *evidence.agreement;
  if (agreement >= kSoundAgreement) return weigh_modest_agreement(evidence, findings);
  const std::string figure =
      fmt::format("agreement {:.2f}, where chance is 0 and {:.2f} is needed", agreement, kSoundAgreement);
  const double outline = evidence.outline_agreement.value_or(0);
  // Some pairs of modalities share nothing but their outline.
  const bool failed = agreement < kChanceAgreement && outline < kCertainAgreement;
  if (outline >= std::max(kSoundAgreement, 2 * agreement)) {
    findings.add(failed ? Verdict::failed : Verdict::doubtful,
                 fmt::format("the outlines match, but what lies inside them does not ({}); check that they "
                             "show the same thing, and that neither is turned or mirrored; {}",
                             figure, kFindThePose));
  } else if (failed) {
    findings.add(Verdict::failed, fmt::format("the aligned images match little better than by chance ({}); "
                                              "check that they show the same thing; {}",
                                              figure, kFindThePose));
  } else {
    findings.add(Verdict::doubtful,
                 fmt::format("the aligned images match only weakly ({}); if their shapes differ, add a "
                             "deformable stage; {}",
                             figure, kFindThePose));
  }
}

void weigh_transform(const Evidence& evidence, bool certain, Findings& findings) {
  if (evidence.folded > kSomeFolding) {
    findings.add(evidence.folded > kMuchFolding ? Verdict::failed : Verdict::doubtful,
                 fmt::format("the transform folds {:.0f}% of the object; use a coarser B-spline grid or more "
                             "bending energy, or the deformable preset",
                             100 * evidence.folded));
  }
  if (evidence.mirrored) {
    findings.add(Verdict::doubtful,
                 "the transform mirrors the image; check the directions in both headers, and start with a "
                 "rigid stage");
  }
  const double least = evidence.least_scale;
  const double greatest = evidence.greatest_scale;
  if (!certain &&
      (greatest > kGreatestScale || least < 1 / kGreatestScale || greatest > kGreatestStretch * least)) {
    findings.add(Verdict::doubtful,
                 fmt::format("the transform scales lengths by {:.2f} to {:.2f}; check the spacings in both "
                             "headers, and start with a rigid stage",
                             least, greatest));
  }
  if (evidence.late_motion.value_or(0) > kSettledVoxels) {
    findings.add(
        Verdict::doubtful,
        fmt::format("the image was still moving at the end (late motion {:.1f}, where {} is allowed); "
                    "allow more iterations or levels or, if it wanders, shorter steps",
                    *evidence.late_motion, kSettledVoxels));
  }
}

}  // namespace

Judgement weigh_evidence(const Evidence& evidence) {
  Findings findings;
  findings.judgement.evidence = evidence;
  if (evidence.overlap == 0) {
    findings.add(Verdict::failed, fmt::format("the aligned images do not overlap; {}", kFindThePose));
    return findings.judgement;
  }
  weigh_agreement(evidence, findings);
  const bool certain = evidence.agreement.value_or(0) >= kCertainAgreement;
  if (!certain && evidence.overlap < kLeastOverlap) {
    findings.add(Verdict::doubtful,
                 fmt::format("only {:.0f}% of the smaller image or mask lies on the other; {}",
                             100 * evidence.overlap, kFindThePose));
  }
  weigh_transform(evidence, certain, findings);
  return findings.judgement;
}

const char* name_of(Verdict verdict) {
  return verdict == Verdict::ok ? "ok" : verdict == Verdict::doubtful ? "doubtful" : "failed";
}

}  // namespace voxwarp
