// Registration and warping.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "voxwarp/ants_job.h"
#include "voxwarp/errors.h"
#include "voxwarp/job.h"
#include "voxwarp/observer.h"
#include "voxwarp/result.h"

namespace voxwarp {

enum class Device {
  automatic,  ///< What a stage's OpenCLDevice keys ask for; else a GPU if there is one and a job repays
              ///< starting it.
  cpu,
  opencl,  ///< Any OpenCL device.
};

struct ContextSettings {
  Device device = Device::automatic;
  /// Its number in `voxwarp devices`; with `automatic`, that of the GPU to consider. Default: the most
  /// capable.
  std::optional<int> device_index;
  bool allow_fallback = true;      ///< If not, any move from OpenCL to the CPU is a DeviceError.
  std::int64_t device_memory = 0;  ///< The most bytes to use there; 0 for no cap.
  int threads = 0;                 ///< The most to use; 0 for one a core. Results do not depend on it.
  /// The host memory in which the last fixed image's pyramids, and the last warped image's coefficients, are
  /// kept.
  std::int64_t kept_bytes = std::int64_t{2} << 30;
  /// A folder in which built OpenCL programs outlast the process, which saves seconds. Default: none.
  std::filesystem::path program_cache;
  bool heeds_device_keys = true;  ///< If not, `automatic` passes over the OpenCLDevice keys of files.
  bool profile = false;  ///< Times each kernel on a device, for Result::profile(). It slows them down.
};

/// The images that a metric compares. A mask may have any geometry, and holds its voxels that are not zero.
struct Pair {
  ImageView fixed, moving;
  std::optional<ImageView> fixed_mask = {}, moving_mask = {};
};

struct AlignSettings {
  std::optional<Transform> initial;  ///< It becomes the start of the result.
  std::vector<Pair> more_pairs;      ///< For a preset, or for the second metric of a stage and so on.
  /// For a preset, or for the metric and the transform that take landmarks.
  std::vector<Coordinates> fixed_points, moving_points;
  ProgressCallback progress;
};

struct Alignment {
  Transform transform;
  RunSummary summary;
};

struct SeriesSettings {
  std::optional<ImageView> mask;  ///< Where the frames are compared, in the space that they are aligned in.
  double frame_spacing = 1;       ///< In time. Only a B-spline that is smooth in time depends on it.
  ProgressCallback progress;
};

struct SeriesAlignment {
  std::vector<Transform> transforms;  ///< From the frames' common space to each frame.
  RunSummary summary;
};

/// What Context::sample gives at each voxel x.
enum class Quantity {
  displacement,               ///< T(x) - x: a channel for each axis.
  determinant,                ///< Of dT/dx.
  jacobian,                   ///< dT/dx, row by row: 4 or 9 channels.
  log_determinant,            ///< The natural logarithm of the determinant. It is NaN where T folds.
  nonlinear_log_determinant,  ///< The same, less that of T's linear part.
};

/// Keeps a device, its programs and the fixed image's pyramids from one call to the next. Calls to one
/// context take turns, so a callback must not use it; separate contexts run side by side. A context stays
/// usable after an error.
class VOXWARP_EXPORT Context {
 public:
  explicit Context(const ContextSettings& settings = {});
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// Settings and headers are checked before any voxel is read. A job with a folder locks it, never
  /// overwrites a file that it reads, and changes the folder all at once when it has succeeded.
  Result run(const Job& job, Observer* observer = nullptr);
  Result run(const TransformJob& job, Observer* observer = nullptr);
  Result run(const TemplateJob& job, Observer* observer = nullptr);
  Result run(const ConversionJob& job, Observer* observer = nullptr);
  Result run(const ProjectionJob& job, Observer* observer = nullptr);
  Result run(const ReportJob& job, Observer* observer = nullptr);
  /// It has no folder to lock, and replaces each of its files in one step.
  Result run_ants(const AntsJob& job, Observer* observer = nullptr);

  /// Checks a job as run() does and plans it, but reads no voxel and writes nothing.
  DryRun dry_run(const Job& job);
  DryRun dry_run(const TransformJob& job);
  DryRun dry_run(const TemplateJob& job);
  DryRun dry_run(const ProjectionJob& job);

  // The calls below are short ways to make a job of images in memory.

  /// Runs the stages in order, each from where the one before ended.
  Alignment align(const Pair& images, const std::vector<Stage>& stages, const AlignSettings& settings = {});

  /// Finds the pose by a global search, unless there is an initial transform, and chooses the rest from the
  /// images.
  Alignment align(const Pair& images, const PresetSettings& preset, const AlignSettings& settings = {});

  /// Aligns frames of one geometry to their own mean. A stage has the keys of a groupwise parameter file, in
  /// which time is the last axis. Without stages, it corrects motion as `voxwarp register --preset motion`
  /// does.
  SeriesAlignment align_series(const std::vector<ImageView>& frames, const std::vector<Stage>& stages = {},
                               const SeriesSettings& settings = {});

  /// Gives each voxel x of the target the moving image's value at T(x), channel by channel.
  RunSummary warp(const Transform& transform, const ImageView& moving, const ImageTarget& target,
                  const WarpSettings& settings = {}, const ProgressCallback& progress = {});

  RunSummary sample(const Transform& transform, Quantity quantity, const ImageTarget& target,
                    const ProgressCallback& progress = {});

 private:
  friend struct Internals;
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

/// Such as "0.1.0".
VOXWARP_EXPORT const char* version();

}  // namespace voxwarp
