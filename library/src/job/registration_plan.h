#pragma once

#include "job/guidance.h"
#include "job/run.h"
#include "job/steps.h"
#include "job/transform_input.h"
#include "registration/series.h"

namespace voxwarp::library {

/// The voxels of a registration: `pairs`, or else `series`.
struct LoadedImages {
  std::vector<ImagePair> pairs;
  Guidance guidance;
  SeriesInput series;
  LoadedFrames moving;  ///< The first pair's, or the series' frames.
};

/// All that can be known of a registration before any voxel is read.
class RegistrationPlan {
 public:
  RegistrationPlan(const Job& given, Run& run);

  /// The levels of every step, and the result's links without their parameters. A series has no such links.
  RegistrationOutline outline() const;
  /// Settles which channel of each image is registered, and says so.
  void choose_channels(Run& run);
  LoadedImages load(Run& run) const;
  /// The part of a whole chain that ends with one of the job's own links.
  StackChain up_to(std::size_t link, const StackChain& stacks) const;

  const bool is_series;
  Job job;  ///< With the reading of each image settled.
  io::ImageHeader fixed_header;
  WarpSource moving;  ///< The first moving image, without its voxels.
  Steps steps;
  FrameLayout fixed;
  LoadedTransform initial;
  std::vector<PairGrids> grids;  ///< For a series, those of a frame.

 private:
  /// The fixed image, moving image, fixed mask and moving mask of each pair: its own, or else number 0.
  std::vector<std::array<const ImageInput*, 4>> pair_inputs() const;
  io::ImageHeader header(const ImageInput& input);
  FrameLayout layout_of(const ImageInput& image);
  void read_initial(Run& run);
  void plan_series();
  void read_landmarks(Run& run);
  Warnings load_pairs(LoadedImages& images) const;
  Warnings load_series(LoadedImages& images) const;

  HeaderCache headers_;
  Landmarks landmarks_;  ///< Those that steer.
  std::optional<GuideLabelFiles> guide_labels_;
  std::optional<FrameLayout> fixed_mask_, moving_mask_;  ///< Of a series.
};

/// Runs `work` on one part of the steps. A SettingError gets the file and line of its key.
void locating_errors(const Steps& steps, const Steps::Part& part, const std::function<void()>& work);

}  // namespace voxwarp::library
