#pragma once

#include "job/image_input.h"

namespace voxwarp::library {

/// The chain that applies at a moment. It is asked for once for each frame, in order.
using ChainSource = std::function<Chain(double)>;

/// The stacks must outlive it.
inline ChainSource chains_of(const StackChain& stacks) {
  return [&stacks](double moment) { return chain_at(stacks, moment); };
}

/// Whether a determinant is given as its logarithm, and whether the linear part counts in that.
enum class Logarithm { none, whole, nonlinear };

/// Throws InputError if a setting is out of range.
Interpolation interpolation_of(Interpolator interpolator, const KernelSettings& kernel = {});

/// An image that a transform gives, frame by frame: a warped image, a displacement field or a Jacobian. It
/// may go to a file or into memory. The calls take a `source` for a warped image, and null for the others.
struct Resampling {
  /// Lets a caller's settings overrule those of the transform.
  void apply(const WarpSettings& settings);

  /// `chain` is that of any one frame. The source need not be loaded.
  Operation outline(const Chain& chain, const WarpSource* source, std::int64_t held_bytes) const;
  WarpJob frame_job(Chain chain, const WarpSource* source, std::int64_t frame) const;
  /// If this is the `last_use` of a source that the job has read, its voxels may be overwritten.
  Warnings make(Engine& engine, const ChainSource& chains, const WarpSource* source, VoxelSink& sink,
                bool last_use = false) const;
  /// The frames of a warped image follow one another in its pixels.
  StoredImage make_in_memory(Engine& engine, const ChainSource& chains, const WarpSource& source,
                             bool last_use) const;

  std::int64_t result_frames() const { return averages ? 1 : layout.time.count; }

  std::string name;
  FrameLayout layout;
  ResampleOutput kind = ResampleOutput::image;
  WarpOptions options;  ///< Their pixel type is that of the result, whatever its kind.
  bool inverse = false;
  bool from_itk = false;  ///< The chain is ITK's, whose B-splines include the faces of their domains.
  std::optional<Box> region;
  Logarithm logarithm = Logarithm::none;
  bool tensors_as_logarithms = false;  ///< As ANTs resamples them.
  bool averages = false;               ///< The frames of a warped image make one, their mean.
};

}  // namespace voxwarp::library
