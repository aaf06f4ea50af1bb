#include "parts.h"

#include <cmath>
#include <cstring>

#include "console.h"
#include "ray_rows.h"
#include "results/record.h"
#include "testdata/phantom.h"

namespace voxwarp::cli {
namespace {

class PartObserver : public EngineObserver {
  void progress(std::string_view /*operation*/, double /*fraction*/) override {
    console_.stop_if_interrupted();
  }
  void warning(const std::string& text) override { console_.warning(text); }

  Console console_;
};

/// One timed part. run() returns seconds, and leaves the error against the known answer.
class Part {
 public:
  virtual ~Part() = default;
  virtual double run(Engine& engine, const Timers& timers) = 0;

  double error = 0;
  const char* unit = "% of range";
  double repeats = 1;  ///< What one run's time is divided by.
};

/// A product of cosines, whose blur and whose value between voxels are known exactly.
struct Ripples {
  static constexpr double kRadiansPerVoxel = 0.2;

  explicit Ripples(const Index3& size) : image(std::make_shared<Image>(testdata::centred_grid(size))) {
    std::vector<float> wave(*std::max_element(size.begin(), size.end()));
    for (std::size_t i = 0; i < wave.size(); ++i)
      wave[i] = static_cast<float>(std::cos(kRadiansPerVoxel * static_cast<double>(i)));
    for (std::int64_t z = 0; z < size[2]; ++z) {
      for (std::int64_t y = 0; y < size[1]; ++y) {
        for (std::int64_t x = 0; x < size[0]; ++x) image->at(x, y, z) = wave[x] * wave[y] * wave[z];
      }
    }
    for (std::int64_t i = 0; i < 1000; ++i) {  // In storage order, and well clear of the edges.
      probes.push_back({size[0] * (45 + i % 10) / 100, size[1] * (45 + i / 10 % 10) / 100,
                        size[2] * (45 + i / 100) / 100});
    }
  }

  static double at(const Vec3& index) { return (kRadiansPerVoxel * index).array().cos().prod(); }
  static double percent_of_range(double difference) { return 50 * std::abs(difference); }

  std::shared_ptr<Image> image;
  std::vector<Index3> probes;
};

/// elastix's default: four Gaussians of the whole image, each brought back to the host.
class PyramidPart : public Part {
 public:
  explicit PyramidPart(const Index3& size) : ripples_(size) {}

  double run(Engine& engine, const Timers& /*timers*/) override {
    const PyramidOptions options{.factors = {{8, 8, 8}, {4, 4, 4}, {2, 2, 2}, {1, 1, 1}}};
    const Stopwatch clock;
    engine.make_pyramid(ripples_.image, options, [&](int level, const Image& image) {
      const AxisFilter blur = deriche_gaussian(static_cast<double>(options.factors[level][0]) / 2);
      double gain = 0;
      for (int k = 0; k < std::ssize(blur.taps); ++k)
        gain += blur.taps[k] * std::cos(Ripples::kRadiansPerVoxel * (blur.first + k));
      for (const Index3& voxel : ripples_.probes) {
        const double expected = gain * gain * gain * Ripples::at(to_vector(voxel));
        error = std::max(error, Ripples::percent_of_range(image.at(voxel[0], voxel[1], voxel[2]) - expected));
      }
    });
    return clock.seconds();
  }

 private:
  Ripples ripples_;
};

/// Cubic interpolation, prefilter included, through a rigid transform and a B-spline.
class ResamplerPart : public Part, VoxelSink {
 public:
  explicit ResamplerPart(const Index3& size) : ripples_(size) {
    const Grid& grid = ripples_.image->grid;
    SplineLink spline{
        .lattice = {.size = {24, 24, 24}, .spacing = Vec3::Constant(12), .origin = {Vec3::Constant(-138)}}};
    for (int i = 0; i < 3 * spline.lattice.count(); ++i) spline.parameters.push_back(2 * std::sin(0.37 * i));
    chain_ = {{LinearLink{.kind = LinearKind::euler, .parameters = {0.05, -0.04, 0.06, 2, -3, 1}}}, {spline}};
    for (const Index3& voxel : ripples_.probes) {
      expected_[(voxel[2] * size[1] + voxel[1]) * size[0] + voxel[0]] =
          Ripples::at(grid.to_index(map_point(chain_, grid.to_point({to_vector(voxel)}))).voxels);
    }
  }

  double run(Engine& engine, const Timers& /*timers*/) override {
    received_ = 0;
    const Stopwatch clock;
    engine.warp({.name = "resampler",
                 .grid = ripples_.image->grid,
                 .chain = chain_,
                 .moving = ripples_.image,
                 .options = {.pixel_type = PixelType::float32}},
                *this);
    return clock.seconds();
  }

 private:
  void append(std::span<const std::byte> rows) override {
    const std::int64_t end = received_ + std::ssize(rows) / kFloatBytes;
    for (auto probe = expected_.lower_bound(received_); probe != expected_.end() && probe->first < end;
         ++probe) {
      float value = 0;
      std::memcpy(&value, &rows[(probe->first - received_) * kFloatBytes], sizeof value);
      error = std::max(error, Ripples::percent_of_range(value - probe->second));
    }
    received_ = end;
  }

  Ripples ripples_;
  Chain chain_;
  std::map<std::int64_t, double> expected_;
  std::int64_t received_ = 0;
};

/// Mutual information and bending energy on 2,048 new samples, and the step of a 10 mm B-spline.
class IterationPart : public Part {
 public:
  explicit IterationPart(const Index3& size)
      : phantom_(testdata::make_phantom({.size = size, .motion = testdata::Motion::none, .bend_mm = 0.7})) {
    unit = "mm";
    repeats = kIterations;
    const TermOptions bending{.sampler = {.count = 2048}};
    TermOptions similarity = bending;
    similarity.similarity = {.kind = SimilarityKind::mutual_information};
    const PyramidOptions untouched{.kind = PyramidKind::shrinking, .factors = {{1, 1, 1}}};
    stage_ = {.transform = SplineOptions{.final_spacing = Vec3::Constant(10)},
              .fixed_pyramids = {untouched},
              .moving_pyramids = {untouched},
              .levels = {{.terms = {similarity, bending},
                          .descent = {.iterations = kIterations,
                                      .new_samples = true,
                                      .max_step_mm = 1,
                                      .exact_gradient_samples = 4096}}}};
  }

  double run(Engine& engine, const Timers& timers) override {
    const auto optimising = [&] {
      for (const Timers::Entry& phase : timers.phases()) {
        if (phase.name == "optimisation") return phase.seconds;
      }
      return 0.0;
    };
    const double before = optimising();
    const Chain chain =
        engine.align(std::array{ImagePair{phantom_.fixed, phantom_.moving}}, {}, {&stage_, 1});
    error = testdata::mean_distance(map_points(chain, phantom_.fixed_points), phantom_.moving_points);
    return optimising() - before;
  }

 private:
  static constexpr int kIterations = 256;
  testdata::Phantom phantom_;
  StageOptions stage_;
};

/// One image, or the gradient by its pose, of a volume that is on the device already.
class RayPart : public Part {
 public:
  RayPart(const Index3& size, bool backward) : scenes_(size), backward_(backward) {
    repeats = RayScenes::kViews + 1;
    if (backward) unit = "% of gradient";
  }

  double run(Engine& engine, const Timers& /*timers*/) override {
    return repeats * scenes_.time(engine, backward_, error);
  }

 private:
  RayScenes scenes_;
  bool backward_;
};

std::unique_ptr<Part> make_part(const std::string& part, const Index3& size) {
  if (part == "forward" || part == "backward") return std::make_unique<RayPart>(size, part == "backward");
  if (part == "pyramid") return std::make_unique<PyramidPart>(size);
  if (part == "resampler") return std::make_unique<ResamplerPart>(size);
  return std::make_unique<IterationPart>(size);
}

}  // namespace

std::vector<double> repeat_timing(int runs, const std::function<double()>& once) {
  constexpr double kPatienceSeconds = 20;
  const Stopwatch clock;
  std::vector<double> seconds{once()};
  while (std::ssize(seconds) < runs && clock.seconds() < kPatienceSeconds) seconds.push_back(once());
  return seconds;
}

Row time_part(const std::string& name, const Index3& size, int runs, const ComputeArguments& compute) {
  PartObserver observer;
  const std::unique_ptr<Part> part = make_part(name, size);
  EngineOptions options = engine_options_of(context_settings(compute));
  Row row;
  library::Record record;
  {
    options.opencl.profile =
        true;  // Events slow short kernels down, so this run is not among the timed ones.
    Engine engine(options, {}, observer, record.timers);
    part->run(engine, record.timers);
    record.summary = engine.summary();
  }
  take_device_figures(library::summary_json(record), row);
  row.transfer_seconds /= part->repeats;
  row.compute_seconds /= part->repeats;

  options.opencl.profile = false;
  Engine engine(options, {}, observer, record.timers);
  if (record.summary.device) part->run(engine, record.timers);  // Loads the programs, and learns the pace.
  row.seconds = repeat_timing(runs, [&] { return part->run(engine, record.timers) / part->repeats; });
  row.error = part->error;
  row.error_unit = part->unit;
  return row;
}

}  // namespace voxwarp::cli
