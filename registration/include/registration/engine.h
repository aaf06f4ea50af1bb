// Registration and warping, on whichever back end suits each operation.
#pragma once

#include <string_view>

#include "registration/outline.h"
#include "registration/summary.h"
#include "registration/timers.h"

namespace voxwarp {

/// Hears of a run as it goes, on the thread that started it.
class Observer {
 public:
  virtual ~Observer() = default;
  /// Comes about twice a second or more. It may throw Cancelled to stop the run.
  virtual void progress(std::string_view /*operation*/, double /*fraction*/) {}
  virtual void warning(const std::string& /*text*/) {}
};

struct EngineOptions {
  DeviceRequest device;
  bool allow_fallback = true;      ///< If not, any move from OpenCL to the CPU is a DeviceError.
  std::int64_t device_memory = 0;  ///< A cap on what plans may use; 0 for none.
  opencl::DeviceOptions opencl;
};

struct ImagePair {
  std::shared_ptr<const Image> fixed;
  std::shared_ptr<const Image> moving;
  std::shared_ptr<const Mask> fixed_mask;
  std::shared_ptr<const Mask> moving_mask;

  PairGrids grids() const;
};

struct WarpJob {
  std::string name;
  Grid grid;
  Chain chain;
  ResampleOutput output = ResampleOutput::image;
  std::shared_ptr<const Image> moving;  ///< For an image.
  WarpOptions options;                  ///< Likewise. Fields and Jacobians are always float.
  /// The caller is done with `moving`, and did not create it const. That saves a copy of it.
  bool may_overwrite_moving = false;
};

class Dispatcher;

class Engine {
 public:
  /// Chooses the device for the work ahead, and opens it.
  Engine(const EngineOptions& options, std::span<const Operation> ahead, Observer& observer, Timers& timers);
  ~Engine();

  /// Returns `initial` followed by one link for each stage.
  Chain align(const ImagePair& images, const Chain& initial, std::span<const StageOptions> stages);
  void warp(const WarpJob& job, VoxelSink& sink);

  /// Makes each level of a pyramid, coarsest first, and lends it to `take`.
  void make_pyramid(const std::shared_ptr<const Image>& image, const PyramidOptions& options,
                    const std::function<void(int, const Image&)>& take);

  Summary summary() const;

 private:
  std::unique_ptr<Dispatcher> dispatcher_;
};

}  // namespace voxwarp
