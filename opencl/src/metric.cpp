// An evaluation is four launches with their arguments bound once: measure, weigh, pull back, conclude. A set
// of samples too large for the records goes through them in chunks, and all but the last are measured twice.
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

HistogramPlace histogram_place(const MetricSizes& sizes, const Device& device) {
  // Each work-group clears and passes on its whole copy, so a large one costs more than it saves.
  constexpr std::int64_t kLargestLocalBytes = 20 << 10;
  const std::int64_t room =
      device.info().limits.local_memory - kLocalBytesPerGroup - kLocalBytesPerItem * device.target().group;
  if (sizes.histogram == 0) return HistogramPlace::none;
  return sizes.histogram / 2 <= std::min(room, kLargestLocalBytes) ? HistogramPlace::local
                                                                   : HistogramPlace::global;
}

class SampledMetric : public DeviceMetric {
 public:
  SampledMetric(Device& device, const MetricSpec& spec, const MetricLayout& layout, const DeviceIterate& at)
      : DeviceMetric(device, at.size),
        volumes_{spec.fixed.volume, spec.moving.volume},
        samples_(layout.constants.sampling.count),
        sizes_(shape_of(layout), device.target().group),
        variant_{.dimension = layout.dimension,
                 .spline = layout.spline,
                 .rare_linear = layout.constants.linear.kind >= portable::kAffineLog,
                 .chained = layout.constants.step_count > 0,
                 .splines_only = layout.initial.has_only_splines(),
                 .bending = layout.constants.bending,
                 .similarity = spec.similarity.has_value(),
                 .geometric = portable::is_geometric(layout.constants.similarity.kind),
                 .histogram = histogram_place(sizes_, device),
                 .fixed_order = layout.fixed_interpolation.order,
                 .interpolation = layout.moving_interpolation,
                 .split = on(volumes_[0]).is_split() || on(volumes_[1]).is_split()},
        // The same for all variants, as each has a pace of its own. Sets of the usual sizes start in one
        // launch.
        work_each_(8.0 * (1 + layout.initial.work())),
        measure_(kernel(device, "measure")),
        weigh_(kernel(device, "weigh")),
        pull_back_(kernel(device, "pull_back")),
        conclude_(kernel(device, "conclude")) {
    const auto keep = [&](Buffer buffer) { return buffers_.emplace_back(std::move(buffer)); };
    const Buffer constants = keep(device.upload_one(layout.constants));
    const Buffer slots = keep(device.zeros(sizes_.slots));
    const Buffer histogram = keep(device.zeros(sizes_.histogram));
    const Buffer table = keep({device, sizes_.table});
    const Buffer weights = keep({device, kSmallestBuffer});
    const std::array records{
        keep({device, sizes_.chunk * kFloat4Bytes}), keep({device, sizes_.chunk * kFloat4Bytes}),
        keep({device, sizes_.chunk * kFloat4Bytes / 4}), keep({device, sizes_.adjoints})};
    const auto bind_records = [&](Kernel& to, cl_uint index) {
      return to.bind(index, records[0], records[1], records[2], records[3], sizes_.chunk);
    };
    const std::int64_t slot_count = divide_up(sizes_.chunk, device.target().group);
    const LocalBytes tally{
        static_cast<std::size_t>(variant_.histogram == HistogramPlace::local ? sizes_.histogram / 2 : 4)};

    cl_uint next = bind_records(measure_, measure_.bind(4, constants, at.buffer));
    next = measure_.bind(
        next, slots, histogram, tally, keep(device.upload<portable::Step>(layout.initial.steps())),
        keep(upload_points(device, layout.initial)),
        keep(device.upload<portable::float4>(layout.sampler.cells)),
        keep(upload_mask(device, spec.fixed.mask.get())), keep(upload_mask(device, spec.moving.mask.get())),
        keep(upload_mask(device, spec.foreground.get())));
    for (const VolumePtr& volume : volumes_) next = on(volume).bind(measure_, next, variant_.split);
    weigh_.bind(0, constants, slots, slot_count, histogram, table, weights, result);

    next = bind_records(pull_back_, pull_back_.bind(2, constants, weights, table));
    if (!layout.spline) {
      pull_back_.bind(next, slots);
      conclude_.bind(0, constants, at.buffer, slots, slot_count, result);
      return;
    }
    const Buffer low = keep(device.zeros(sizes_.accumulator));
    const Buffer high = keep(device.zeros(sizes_.accumulator));
    pull_back_.bind(next, low, high);
    pull_back_.items_each = 4;
    if (device.target().cpu)
      pull_back_.lone_items = layout.constants.active.lattice.size[layout.dimension - 1];
    conclude_.bind(2, weights, low, high, result);
  }

  void enqueue() override {
    const std::int64_t chunks = divide_up(samples_, sizes_.chunk);
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) measure(chunk, true);
    weigh_.run_once();
    for (std::int64_t chunk = chunks - 1; chunk >= 0; --chunk) {
      if (chunk != chunks - 1) measure(chunk, false);
      pull_back_.run(samples_in(chunk), work_each_);
    }
    if (variant_.spline) {
      conclude_.run(size / 4, 0.25);
    } else {
      conclude_.run_once();
    }
  }

 private:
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
  double work_each_;
  std::vector<Buffer> buffers_;
  Kernel measure_, weigh_, pull_back_, conclude_;
};

}  // namespace

std::unique_ptr<Metric> make_metric(Device& device, const MetricSpec& spec, const DeviceIterate& at) {
  if (is_a<KernelLink>(spec.active)) throw std::logic_error("a spline kernel is optimised on the CPU only");
  return std::make_unique<SampledMetric>(device, spec, MetricLayout(spec), at);
}

}  // namespace voxwarp::opencl
