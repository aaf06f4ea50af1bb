// What a call or a job really did.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "voxwarp/image.h"
#include "voxwarp/verdict.h"

namespace voxwarp {

struct StageOutcome {
  int iterations = 0;            ///< Over all levels.
  std::optional<double> metric;  ///< At the last of them.
  double seconds = 0;
};

struct Distances {
  double mean = 0, median = 0, largest = 0;
};

/// The distances between pairs of landmarks, under the identity and under the result.
struct LandmarkScores {
  std::size_t count = 0;
  Distances before, after;
};

/// From each voxel on either of two surfaces to the nearest on the other.
struct SurfaceDistances {
  double mean = 0, percentile_95 = 0;
};

/// Dice's coefficient, under the identity and under the result.
struct LabelScores {
  struct Label {
    long double value;  ///< This type holds the values of every pixel type exactly.
    double before, after;
    std::optional<SurfaceDistances> surface = {};  ///< Under the result, if both images have a surface.
  };
  double before = 0, after = 0;                  ///< The means.
  std::vector<Label> each;                       ///< The labels of the fixed image, except 0.
  std::optional<SurfaceDistances> surface = {};  ///< The means over the labels that have one.
};

/// The Jacobian's determinant within one label of the fixed image.
struct LabelJacobian {
  long double value = 0;
  double volume = 0;  ///< Of the label. Times `mean`, it is the volume in the moving image.
  double mean = 0, least = 0, greatest = 0;
};

/// How one image of a cohort fits its template.
struct SubjectOutcome {
  std::size_t number = 0;
  std::string file;
  Verdict verdict = Verdict::ok;
  double correlation = 0;            ///< With the template, once it is registered.
  double displacement = 0;           ///< The mean length of its deformation, without the linear part.
  double volume = 1;                 ///< Relative to the template's, by the linear part.
  std::vector<std::string> reasons;  ///< Why it is an outlier. Empty if it is none.
};

/// How one frame of a series has moved. These are the columns of motion.csv, which docs/series.md explains.
struct MotionRow {
  double time = 0;
  Coordinates shift{}, degrees{};
  double mean_displacement = 0, largest_displacement = 0, displacement_from_previous = 0;
  double correlation_before = 0, correlation_after = 0;
};

struct RunSummary {
  std::string device;                  ///< "cpu", or the OpenCL device's name.
  std::vector<std::string> fallbacks;  ///< Each part that ran on the CPU instead, and why.
  std::vector<std::string> warnings;
  std::vector<StageOutcome> stages;
  /// Of a warp through an inverse: the farthest that the forward transform sends a checked voxel from its
  /// place.
  std::optional<double> inverse_residual;
  double seconds = 0;
  std::optional<Verdict> verdict;    ///< Of a registration, on its first pair of images.
  std::vector<std::string> reasons;  ///< Why it is not `ok`, and what to try; the gravest first.
  /// The numbers behind the verdict, under the names that docs/verdict.md gives them. True is 1.
  std::map<std::string, double> evidence = {};
  /// The stiffness of a preset's deformation. As PresetSettings::smoothness, it repeats the result.
  std::optional<double> smoothness = {};
  std::vector<std::string> notes = {};  ///< What a preset decided, in whole sentences.
  std::optional<LandmarkScores> landmarks = {};
  std::optional<LabelScores> labels = {};
  std::vector<LabelJacobian> label_jacobians = {};
  std::vector<SubjectOutcome> subjects = {};  ///< Of a template, with its outliers first.
  std::vector<MotionRow> motion = {};         ///< A row for each frame of a series.
  std::vector<std::string> files = {};  ///< The names of those that were written. A template comes first.
};

}  // namespace voxwarp
