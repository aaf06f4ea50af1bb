// What a registration does, one stage after another.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "voxwarp/base.h"

namespace voxwarp {

/// The keys of an elastix parameter or transform file, each with its values.
using ParameterMap = std::map<std::string, std::vector<std::string>>;

enum class Model { translation, rigid, affine, bspline };

enum class Measure {
  mutual_information,  ///< For any two contrasts.
  correlation,         ///< For intensities that differ by a scale and an offset.
  mean_squares,        ///< For equal intensities.
};

/// The usual settings. Their defaults, and all that they leave open, are those of elastix's default maps.
struct StageSettings {
  Model model = Model::affine;
  Measure measure = Measure::mutual_information;
  int levels = 4;        ///< Of the pyramid.
  int iterations = 256;  ///< At each level.
  int samples = 2048;    ///< At each iteration.
  /// A linear first stage starts with the images' centres aligned, unless there is an initial transform. A
  /// translation always does.
  bool align_centres = false;
  double grid_spacing = 10;   ///< Of a B-spline at its last level, in physical units.
  double bending_weight = 1;  ///< Of a B-spline's bending energy, beside 1 for the measure.
};

/// One parameter file's worth of registration. Its keys are checked when it runs, since their meaning depends
/// on the images' dimension. Those that name output files count only in a job with a folder.
class VOXWARP_EXPORT Stage {
 public:
  explicit Stage(Model model);
  explicit Stage(const StageSettings& settings);
  explicit Stage(ParameterMap keys);
  /// Reads elastix's text or TOML form. Throws InputError.
  static Stage read(const std::filesystem::path& file);
  /// The same, but it refuses at once a file that is too large to hold only parameters, such as an image.
  static Stage read_parameters(const std::filesystem::path& file);
  /// One of elastix's default maps: translation, rigid, affine, bspline, spline or groupwise.
  static Stage elastix_default(const std::string& name, int levels = 4, double grid_spacing = 10);

  const ParameterMap& keys() const;
  /// A copy in which one key has these values, or is absent if there are none.
  Stage with(const std::string& key, std::vector<std::string> values) const;

 private:
  friend struct Internals;
  struct Contents;
  explicit Stage(std::shared_ptr<const Contents> contents);
  std::shared_ptr<const Contents> contents_;
};

}  // namespace voxwarp
