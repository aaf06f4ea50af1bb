// Registration and warping, on whichever back end suits each operation.
#pragma once

#include <string_view>

#include "registration/dense.h"
#include "registration/preset.h"
#include "registration/summary.h"
#include "registration/timers.h"

namespace voxwarp {

struct FrameMotion;
struct SectionOptions;
struct SeriesInput;
struct SeriesStage;
struct Stack;

/// Both count from 0.
struct LevelId {
  int stage = 0, level = 0;
};

/// One iteration of an optimiser.
struct IterationRow {
  int number = 0;
  double value = 0;
  double time = 0;            ///< The t of a gain; 0 for a search.
  double step = 0;            ///< The gain, or the length of a search's step.
  double gradient_norm = 0;   ///< In scaled space.
  double seconds = 0;         ///< The mean of those that ran together.
  std::vector<double> terms;  ///< Each metric's value, before its weight; 0 for one that is not in use.
  double convergence = 0;     ///< Of an ANTs stage: what is compared with its threshold.
};

/// How much an observer wants to hear of a level. Links make a device wait at every iteration.
enum class Detail { none, rows, rows_and_links };

/// Hears of a run as it goes, on the thread that started it.
class EngineObserver {
 public:
  virtual ~EngineObserver() = default;
  /// Comes about twice a second or more. It may throw Cancelled to stop the run.
  virtual void progress(std::string_view /*operation*/, double /*fraction*/) {}
  virtual void warning(const std::string& /*text*/) {}

  virtual Detail level_started(LevelId /*level*/) { return Detail::none; }
  /// Each iteration comes once, in order. `reached` is the stage's link after the last of them, if wanted.
  virtual void iterated(LevelId /*level*/, std::span<const IterationRow> /*rows*/, const Link* /*reached*/) {}
  virtual void level_ended(LevelId /*level*/, const Link& /*reached*/, const LevelSummary& /*summary*/) {}
  /// In place of level_ended(). The rows of a series come without links.
  virtual void series_level_ended(LevelId /*level*/, const Stack& /*reached*/,
                                  const LevelSummary& /*summary*/) {}
};

struct EngineOptions {
  DeviceRequest device;
  bool allow_fallback = true;      ///< If not, any move from OpenCL to the CPU is a DeviceError.
  std::int64_t device_memory = 0;  ///< A cap on what plans may use; 0 for none.
  opencl::DeviceOptions opencl;
  std::int64_t kept_bytes = 0;  ///< For filtered images that a later run may need again.
};

struct ImagePair {
  std::shared_ptr<const Image> fixed;
  std::shared_ptr<const Image> moving;
  std::shared_ptr<const Mask> fixed_mask;
  std::shared_ptr<const Mask> moving_mask;

  PairGrids grids() const;
};

std::vector<PairGrids> grids_of(std::span<const ImagePair> pairs);

/// How the channels of an image make up a vector or a symmetric tensor.
struct DirectedValues {
  /// These take components to LPS.
  Mat3 moving_frame = Mat3::Identity();
  Mat3 result_frame = Mat3::Identity();
  std::vector<std::array<int, 2>> tensor_layout;  ///< The row and column of each channel; none for a vector.
  /// The channels are those of tensor_logarithms(). The result has the tensors, and then one more to discard.
  bool is_logarithmic = false;
};

struct WarpJob {
  std::string name;
  Grid grid;
  Chain chain;
  ResampleOutput output = ResampleOutput::image;
  std::shared_ptr<const Image> moving;  ///< For an image.
  WarpOptions options;                  ///< Likewise.
  /// The caller is done with `moving`, and did not create it const. That saves a copy of it.
  bool may_overwrite_moving = false;
  /// The channels after `moving`, on its grid. The result has them side by side.
  std::vector<std::shared_ptr<const Image>> other_channels;
  /// If not empty, a table of pixels of the result's type, and the voxels of `moving` are positions in it.
  /// The nearest is taken, unless `options` asks for a vote.
  std::span<const std::byte> labels;
  bool inverse = false;  ///< The inverse of the chain takes its place.

  std::optional<Box> region;                  ///< The part of the grid to make; by default all.
  PixelType field_type = PixelType::float32;  ///< Of displacements and Jacobians.
  std::optional<DirectedValues> directed;     ///< If the values turn with the image.
  std::optional<IntensityWindow> window;      ///< As in ResampleSpec.

  ResampleShape shape() const;
};

struct RunContext;

class Engine {
 public:
  /// Chooses the device for the work ahead, and opens it.
  Engine(const EngineOptions& options, std::span<const Operation> ahead, EngineObserver& observer,
         Timers& timers);
  ~Engine();

  /// Starts another run, with an empty summary. A device that is open stays; otherwise `device` is looked
  /// for.
  void restart(const DeviceRequest& device, std::span<const Operation> ahead, EngineObserver& observer,
               Timers& timers);

  /// Ends a run. Its summary stays.
  void end_run();

  /// Returns `initial` followed by one link for each stage. Term i of a stage reads pair i, or else the
  /// first.
  Chain align(std::span<const ImagePair> pairs, const Chain& initial, std::span<const StageOptions> stages);
  /// Returns `initial`, one linear link and, if deformable, a field. With an initial chain there is no
  /// search.
  PresetResult align(std::span<const ImagePair> pairs, const Guidance& guidance, const Chain& initial,
                     const PresetOptions& preset);
  Chain align(const ImagePair& pair, const Chain& initial, const PresetOptions& preset) {
    return align({&pair, 1}, {}, initial, preset).chain;
  }
  /// Gives a chain that was put together from a preset's results the form that the preset would.
  Chain adopt(const ImagePair& pair, const Chain& found, const PresetOptions& preset);
  /// Returns `initial` and a field on the first pair's fixed grid, which is added to it and does not fold.
  Chain align(std::span<const ImagePair> pairs, const Chain& initial, const DenseOptions& dense);
  /// Gives the summary its verdict on the `result` of a run that began at `initial`. It works on the host.
  void judge(const ImagePair& images, const Chain& initial, const Chain& result);
  /// The same after a stage that cast rays, by how well the X-ray image matches its simulation.
  void judge(const ImagePair& images, const RayOptions& rays, const Chain& result);
  /// Registers a series to its own mean. Returns `initial` followed by a stack for each stage that is kept.
  std::vector<Stack> align_series(const SeriesInput& series, const std::vector<Stack>& initial,
                                  std::span<const SeriesStage> stages);
  /// judge() for a series, whose `last` stage says what it was after. Returns each frame's motion.
  std::vector<FrameMotion> judge_series(const SeriesInput& series, const std::vector<Stack>& chain,
                                        const SeriesStage& last);
  /// Gives each of a series of 2D sections the turn and shift that lays it on its neighbours, and judges the
  /// result. `motions` gets each one's.
  Stack stack_sections(const SeriesInput& series, const SectionOptions& options,
                       std::vector<FrameMotion>& motions);
  /// Warns if an image falls wholly outside the moving one.
  void warp(const WarpJob& job, VoxelSink& sink);
  /// Maps points backward, on the host. Like an inverse warp, it adds its residual to the summary.
  std::vector<Point> invert(const Chain& chain, int dimension, const std::vector<Point>& points);

  // The algebra of displacement fields. Beyond its grid, a field is taken to hold the vectors of its edge.
  /// T(x) - x at each voxel of a grid, where T is the chain or its inverse.
  FieldPtr field_of(const Chain& chain, const Grid& grid, bool inverse = false);
  /// The field that moves a point by `first` and then by `second`, on the grid of `first`.
  FieldPtr compose(const FieldPtr& first, const FieldPtr& second);
  /// The field that undoes `field`, on the same grid.
  FieldPtr invert(const FieldPtr& field);
  FieldPtr scale(const FieldPtr& field, double factor);
  /// Throws InputError unless the fields share one grid.
  FieldPtr average(std::span<const FieldPtr> fields);

  /// Makes each level of a pyramid, coarsest first, and lends it to `take`.
  void make_pyramid(const std::shared_ptr<const Image>& image, const PyramidOptions& options,
                    const std::function<void(int, const Image&)>& take);

  Summary summary() const;
  /// For operations that keep state of their own between calls.
  RunContext& context() { return *context_; }

 private:
  std::unique_ptr<RunContext> context_;
};

}  // namespace voxwarp
