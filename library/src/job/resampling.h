#pragma once

#include "job/image_input.h"

namespace voxwarp::library {

/// An image that a transform gives, frame by frame: a warped image, a displacement field or a Jacobian. It
/// may go to a file or into memory. The calls take a `source` for a warped image, and null for the others.
struct Resampling {
  /// Lets a caller's settings overrule those of the transform.
  void apply(const WarpSettings& settings);

  /// `chain` is that of any one frame. The source need not be loaded.
  Operation outline(const Chain& chain, const WarpSource* source, std::int64_t held_bytes) const;
  WarpJob frame_job(Chain chain, const WarpSource* source, std::int64_t frame) const;
  /// If this is the `last_use` of a source that the job has read, its voxels may be overwritten.
  void make(Engine& engine, const StackChain& stacks, const WarpSource* source, VoxelSink& sink,
            bool last_use = false) const;

  std::string name;
  FrameLayout layout;
  ResampleOutput kind = ResampleOutput::image;
  WarpOptions options;  ///< Their pixel type is that of the result, whatever its kind.
  bool inverse = false;
  bool from_itk = false;  ///< The chain is ITK's, whose B-splines include the faces of their domains.
  std::optional<Box> region;
};

}  // namespace voxwarp::library
