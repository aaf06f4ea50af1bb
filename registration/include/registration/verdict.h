// Whether a registration worked. docs/verdict.md explains each number and its limits.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "voxwarp/verdict.h"

namespace voxwarp {

/// What was measured of a result. A number is absent if there was nothing to measure it on.
struct Evidence {
  /// How much better small patches match than they do by chance: about 0 for unrelated images, and near 1 for
  /// copies. It leaves out the object's outline, if there is structure inside.
  std::optional<double> agreement;
  std::optional<double> outline_agreement;  ///< The same, of the patches on the outline.
  /// The same under the affine map that is nearest a deformation, where its own agreement leaves a doubt.
  std::optional<double> affine_agreement;
  /// How surely the edges match under the linear part of the result, as a multiple of what a search reaches
  /// between unrelated images. It counts independent evidence. It is not measured where the agreement leaves
  /// no doubt.
  std::optional<double> significance;
  /// After a search: that significance over the best of any pose far from this one.
  std::optional<double> lead;
  int patches = 0;
  double width = 0;    ///< Of the part of the object that was compared, in voxels.
  double overlap = 0;  ///< The share of the smaller image, or mask, that lies on the other.
  double folded = 0;   ///< The share of the object where the transform turns space inside out.
  /// The range of the Jacobian's determinant over the fixed image or mask, with the sign of a mirror taken
  /// out.
  double least_jacobian = 1, greatest_jacobian = 1;
  /// The share of the object whose volume changes more than fourfold, beyond what the linear part does.
  double crushed = 0;
  double least_scale = 1, greatest_scale = 1;  ///< The singular values of the mean Jacobian.
  bool mirrored = false;                       ///< Against the transform that the run started from.
  bool mirror_fits_better = false;  ///< A preset found a mirror image that does, and was not allowed it.
  /// How far the object moved in the last quarter of the last level, on average, in voxels.
  std::optional<double> late_motion;
};

/// No wrong pose reaches this agreement, so it overrules evidence that is only odd.
constexpr double kCertainAgreement = 0.55;

struct Judgement {
  Verdict verdict = Verdict::ok;
  std::vector<std::string> reasons;  ///< The gravest first. Each says what to try; `ok` has none.
  std::optional<Evidence> evidence;  ///< Absent if the run stopped before it had a result.
};

/// What kind of run is judged. It decides which evidence counts, and what is advised.
struct RunKind {
  bool is_preset = false;
  bool deforms = false;  ///< A deformation was tried, whether or not it was kept.
  bool may_mirror = false;
};

Judgement weigh_evidence(const Evidence& evidence, const RunKind& run = {});

const char* name_of(Verdict verdict);

}  // namespace voxwarp
