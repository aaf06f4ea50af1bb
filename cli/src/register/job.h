#pragma once

#include "run.h"
#include "transform_input.h"

namespace voxwarp::cli {

/// All that can be known of a registration before any voxel is read.
struct RegistrationJob {
  RegistrationJob(const RegisterArguments& given, Run& run);

  /// The images are loaded once, so the first file decides how.
  const params::ResultSettings& first() const { return files.front().result; }
  const fs::path& folder() const { return arguments.compute.out; }
  /// The part of a whole chain that ends with `stage`.
  Chain up_to(std::size_t stage, const Chain& chain) const;
  /// Whether any level of `stage` asks for this.
  bool wants(std::size_t stage, bool params::LevelOutputs::*output) const;
  bool is_preset() const { return arguments.parameters.empty(); }
  /// How the result image of `stage` is written.
  params::ResultSettings result_of(std::size_t stage) const;

  RegistrationOutline outline() const;
  std::vector<ImagePair> load_pairs(Run& run) const;
  Chain align(const std::vector<ImagePair>& pairs, Context& context) const;

  const RegisterArguments& arguments;
  io::ImageHeader fixed, moving;  ///< Number 0, as the files state them.
  /// One for each link of the result. Those of a preset only say what to write.
  std::vector<params::ParameterFile> files;
  std::vector<StageOptions> stages;  ///< Empty for a preset.
  TransformInput initial;
  std::vector<PairGrids> grids;
};

}  // namespace voxwarp::cli
