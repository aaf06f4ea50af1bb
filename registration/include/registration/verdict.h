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
  int patches = 0;
  double width = 0;    ///< Of the part of the object that was compared, in voxels.
  double overlap = 0;  ///< The share of the smaller image, or mask, that lies on the other.
  double folded = 0;   ///< The share of the object where the transform turns space inside out.
  /// The range of the Jacobian's determinant on the object, with the sign of a mirror taken out.
  double least_jacobian = 1, greatest_jacobian = 1;
  double least_scale = 1, greatest_scale = 1;  ///< The singular values of the mean Jacobian.
  bool mirrored = false;                       ///< Against the transform that the run started from.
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

Judgement weigh_evidence(const Evidence& evidence);

const char* name_of(Verdict verdict);

}  // namespace voxwarp
