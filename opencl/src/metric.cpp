// An evaluation is four launches with their arguments bound once: measure, weigh, pull back, conclude. A set
// of samples too large for the records goes through them in chunks, and all but the last are measured twice.
// A descent adds none: `conclude` moves the parameters, and the next `weigh` advances the state.
#include "core/metric_layout.h"
#include "objects.h"

namespace voxwarp::opencl {
namespace {

MetricShape shape_of(const MetricLayout& layout) {
  const portable::MetricConstants& c = layout.constants;
  const bool histogram = portable::has_histogram(c.similarity.kind);
  return {.dimension = layout.dimension,
          .samples = c.sampling.count,
          .parameters = layout.parameter_count,
          .spline = layout.spline,
          .bending = c.bending,
          .fixed_bins = histogram ? c.similarity.fixed.bins : 0,
          .moving_bins = histogram ? c.similarity.moving.bins : 0};
}

MetricVariant variant_of(const MetricSpec& spec) {
  MetricVariant variant = metric_variant(spec.fixed.volume->grid().dimension, spec);
  variant.split = on(spec.fixed.volume).is_split() || on(spec.moving.volume).is_split();
  return variant;
}

class SampledMetric : public DeviceMetric {
 public:
  SampledMetric(Device& device, const MetricSpec& spec, const MetricLayout& layout, const DeviceIterate& at)
      : DeviceMetric(device, at.size),
        volumes_{spec.fixed.volume, spec.moving.volume},
        samples_(layout.constants.sampling.count),
        sizes_(shape_of(layout), device.target().group),
        variant_(variant_of(spec)),
        pieces_(divide_up(size / 4, device.target().piece())),
        // The same for all variants, as each has a pace of its own. Sets of the usual sizes start in one
        // launch.
        work_each_(8.0 * (1 + layout.initial.work())),
        piece_work_(device.target().piece() / 2.0),
        measure_(kernel(device, "measure")),
        weigh_(kernel(device, "weigh")),
        pull_back_(kernel(device, "pull_back")),
        conclude_(kernel(device, "conclude")) {
    const auto keep = [&](Buffer buffer) { return buffers_.emplace_back(std::move(buffer)); };
    const Buffer constants = keep(device.upload_one(layout.constants));
    const Buffer slots = keep(device.zeros(sizes_.slots));
    const Buffer histogram = keep(device.zeros(sizes_.histogram));
    const Buffer table = keep(device.buffer(sizes_.table));
    const Buffer weights = keep(device.buffer(kSmallestBuffer));
    const std::array records{
        keep(device.buffer(sizes_.chunk * kFloat4Bytes)), keep(device.buffer(sizes_.chunk * kFloat4Bytes)),
        keep(device.buffer(sizes_.chunk * kFloat4Bytes / 4)), keep(device.buffer(sizes_.adjoints))};
    const auto bind_records = [&](Kernel& to, cl_uint index) {
      return to.bind(index, records[0], records[1], records[2], records[3], sizes_.chunk);
    };
    const std::int64_t slot_count = divide_up(sizes_.chunk, device.target().group);
    const LocalBytes tally{static_cast<std::size_t>(
        histogram_place(device.target(), variant_.histogram_cells) == HistogramPlace::local
            ? sizes_.histogram / 2
            : 4)};

    cl_uint next = bind_records(measure_, measure_.bind(4, constants, at.buffer));
    next = measure_.bind(
        next, slots, histogram, tally, keep(device.upload<portable::Step>(layout.initial.steps())),
        keep(send_points(device, layout.initial)),
        keep(device.upload<portable::float4>(layout.sampler.cells)),
        keep(upload_mask(device, spec.fixed.mask.get())), keep(upload_mask(device, spec.moving.mask.get())),
        keep(upload_mask(device, spec.foreground.get())));
    for (const VolumePtr& volume : volumes_) next = on(volume).bind(measure_, next, variant_.split);
    weigh_steps_ =
        weigh_.bind(1, constants, slots, slot_count, histogram, table, weights, result, size / 4, at.buffer);

    next = bind_records(pull_back_, pull_back_.bind(2, constants, weights, table));
    if (layout.spline) {
      const Buffer low = keep(device.zeros(sizes_.accumulator));
      const Buffer high = keep(device.zeros(sizes_.accumulator));
      pull_back_.bind(next, low, high);
      pull_back_.items_each = 4;
      if (device.target().cpu)
        pull_back_.lone_items = layout.constants.active.lattice.size[layout.dimension - 1];
      next = conclude_.bind(3, weights, low, high);
    } else {
      pull_back_.bind(next, slots);
      next = conclude_.bind(3, constants, slots, slot_count);
    }
    conclude_.items_each = device.target().group;
    conclude_steps_ = conclude_.bind(next, result, size / 4, at.buffer);
    unused_.emplace(StepArguments{weights, false, weights, weights, weights});
    bind_steps(*unused_);
  }

  void enqueue() override { evaluate(false, false); }

  bool enqueue_with_steps(const StepArguments& arguments, int count) override {
    bind_steps(arguments);
    for (int i = 0; i < count; ++i) evaluate(i > 0, true);
    bind_steps(*unused_);
    return true;
  }

 private:
  void bind_steps(const StepArguments& arguments) {
    arguments.bind(weigh_, weigh_steps_);
    arguments.bind(conclude_, conclude_steps_);
  }

  void evaluate(bool after_step, bool steps) {
    const std::int64_t chunks = divide_up(samples_, sizes_.chunk);
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) measure(chunk, true);
    weigh_.bind(0, after_step);
    weigh_.run_once();
    for (std::int64_t chunk = chunks - 1; chunk >= 0; --chunk) {
      if (chunk != chunks - 1) measure(chunk, false);
      pull_back_.run(samples_in(chunk), work_each_);
    }
    conclude_.bind(2, steps);
    conclude_.run(pieces_, piece_work_);
  }

  Kernel kernel(Device& device, const char* name) const {
    return device.kernel(metric_program(device.target(), variant_), name);
  }
  std::int64_t samples_in(std::int64_t chunk) const {
    return std::min(sizes_.chunk, samples_ - chunk * sizes_.chunk);
  }
  void measure(std::int64_t chunk, bool counting) {
    measure_.bind(2, chunk * sizes_.chunk, counting);
    measure_.run(samples_in(chunk), work_each_);
  }

  std::array<VolumePtr, 2> volumes_;
  std::int64_t samples_;
  MetricSizes sizes_;
  MetricVariant variant_;
  std::int64_t pieces_;
  double work_each_, piece_work_;
  std::vector<Buffer> buffers_;
  Kernel measure_, weigh_, pull_back_, conclude_;
  cl_uint weigh_steps_ = 0, conclude_steps_ = 0;  ///< Where their StepArguments start.
  std::optional<StepArguments>
      unused_;  ///< Stands in where no step is taken, since every argument needs a value.
};

}  // namespace

std::unique_ptr<Metric> make_metric(Device& device, const MetricSpec& spec, const DeviceIterate& at) {
  if (is_a<KernelLink>(spec.active)) throw std::logic_error("a spline kernel is optimised on the CPU only");
  return std::make_unique<SampledMetric>(device, spec, MetricLayout(spec), at);
}

}  // namespace voxwarp::opencl
