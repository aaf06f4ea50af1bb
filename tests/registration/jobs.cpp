#include "jobs.h"

#include "reference/raster.h"

namespace voxwarp::testing {
namespace {

struct Listener : EngineObserver {
  void progress(std::string_view name, double /*fraction*/) override { operation = name; }
  void warning(const std::string& text) override { record.observed_warnings.push_back(text); }
  Detail level_started(LevelId /*level*/) override { return Detail::rows; }
  void iterated(LevelId /*level*/, std::span<const IterationRow> rows, const Link* /*reached*/) override {
    record.rows.insert(record.rows.end(), rows.begin(), rows.end());
  }

  EngineOptions watching(EngineOptions options) {
    options.opencl.inject = [this, inject = options.opencl.inject](opencl::Command command,
                                                                   std::int64_t bytes) {
      record.peak_bytes[operation] = std::max(record.peak_bytes[operation], bytes);
      return inject ? inject(command, bytes) : 0;
    };
    return options;
  }
  Record close(const Engine& engine) {
    record.summary = engine.summary();
    return record;
  }

  std::string operation;
  Record record;
};

struct Collector : VoxelSink {
  void append(std::span<const std::byte> rows) override {
    bytes.insert(bytes.end(), rows.begin(), rows.end());
  }
  std::vector<std::byte> bytes;
};

StageOptions two_levels(SimilarityKind similarity, int iterations) {
  const PyramidOptions pyramid{.factors = {{2, 2, 2}, {1, 1, 1}}};
  const LevelOptions level{
      .terms = {similarity_term(similarity)},
      .descent = {.iterations = iterations, .new_samples = true, .exact_gradient_samples = 4000}};
  return {.fixed_pyramids = {pyramid}, .moving_pyramids = {pyramid}, .levels = {level, level}};
}

}  // namespace

TermOptions similarity_term(SimilarityKind kind) {
  return {.similarity = SimilarityOptions{.kind = kind}, .sampler = {.count = 2000}};
}

TermOptions bending_term(double weight) { return {.weight = weight, .sampler = {.count = 2000}}; }

StageOptions linear_stage(LinearKind kind, SimilarityKind similarity, int iterations) {
  StageOptions stage = two_levels(similarity, iterations);
  stage.transform = LinearOptions{.kind = kind, .automatic_scales = true};
  return stage;
}

StageOptions spline_stage(SimilarityKind similarity, int iterations) {
  StageOptions stage = two_levels(similarity, iterations);
  stage.transform = SplineOptions{.final_spacing = Vec3::Constant(30)};
  stage.levels[0].grid_spacing_factor = Vec3::Constant(2);
  return stage;
}

double error_mm(const testdata::Phantom& phantom, const Chain& chain) {
  return testdata::mean_distance(map_points(chain, phantom.fixed_points), phantom.moving_points);
}

std::shared_ptr<Mask> box_mask(const Grid& grid, const Box& box) {
  const std::shared_ptr<Image> image = constant_image(grid, 0);
  reference::for_each_voxel(box, [&](const Index3& voxel) { image->at(voxel[0], voxel[1], voxel[2]) = 1; });
  return std::make_shared<Mask>(*image);
}

Aligned align(const ImagePair& images, const std::vector<StageOptions>& stages, const EngineOptions& options,
              const Chain& initial) {
  return align_pairs({&images, 1}, stages, options, initial);
}

Aligned align(const ImagePair& images, const PresetOptions& preset, const EngineOptions& options,
              const Chain& initial) {
  Listener listener;
  Timers timers;
  Engine engine(listener.watching(options), {}, listener, timers);
  Chain chain = engine.align(images, initial, preset);
  engine.judge(images, initial, chain);
  return {listener.close(engine), std::move(chain)};
}

Aligned align_pairs(std::span<const ImagePair> pairs, const std::vector<StageOptions>& stages,
                    const EngineOptions& options, const Chain& initial) {
  Listener listener;
  Timers timers;
  Engine engine(listener.watching(options), {}, listener, timers);
  Chain chain = engine.align(pairs, initial, stages);
  return {listener.close(engine), std::move(chain)};
}

Warped warp(const WarpJob& job, const EngineOptions& options) {
  Listener listener;
  listener.operation = job.name;
  Timers timers;
  Collector collector;
  Engine engine(listener.watching(options), {}, listener, timers);
  engine.warp(job, collector);
  return {listener.close(engine), std::move(collector.bytes)};
}

WarpJob bent_warp(const Index3& size, ResampleOutput output) {
  Random random(5);
  const Grid grid = oblique_grid(3, size, random);
  return {.name = "result",
          .grid = grid,
          .chain = {random_linear(LinearKind::affine, grid, random),
                    random_spline(3, grid, random, Combination::compose, 16)},
          .output = output,
          .moving = noise_image(grid_over(grid, 1, random), random),
          .options = {.default_value = -7, .pixel_type = PixelType::float32}};
}

void OnDevice::SetUp() {
  const opencl::DeviceList list = opencl::list_devices();
  if (list.devices.empty()) GTEST_SKIP() << "no OpenCL device: " << list.why_empty;
}

EngineOptions OnDevice::roomy() { return with_largest_buffer(128 << 20); }

EngineOptions OnDevice::with_largest_buffer(std::int64_t bytes) {
  Limits limits = opencl::list_devices().devices.front().limits;
  limits.memory = 512 << 20;
  limits.largest_buffer = bytes;
  return {.device = {DeviceRequest::Kind::opencl, DeviceType::any, 0},
          .opencl = {.cache_folder = opencl::default_cache_folder(), .limits = limits}};
}

}  // namespace voxwarp::testing
