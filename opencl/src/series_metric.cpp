// A metric over the frames of a series, with its arguments bound once. For components, the host reads the
// frames' sums of products between the passes, because their eigenvectors take double precision.
#include "core/series_metric.h"

#include "objects.h"

namespace voxwarp::opencl {
namespace {

/// The same part of each frame, one after the other.
template <class Part>
Buffer upload_each(Device& device, std::int64_t frames, const Part& part) {
  std::vector<std::remove_const_t<typename decltype(part(0))::element_type>> all;
  for (std::int64_t frame = 0; frame < frames; ++frame)
    all.insert(all.end(), part(frame).begin(), part(frame).end());
  return device.upload(std::span(std::as_const(all)));
}

Buffer upload_frame_points(Device& device, const SeriesLayout& layout) {
  const std::int64_t each = layout.constants.points_each;
  Buffer buffer = device.buffer(layout.constants.frames * each * kFloat4Bytes);
  for (std::int64_t frame = 0; frame < layout.constants.frames; ++frame) {
    const Mapping& mapping = layout.frames[frame].initial;
    for (std::size_t step = 0; step < mapping.steps().size(); ++step) {
      device.write(buffer, mapping.points(step).data(), std::ssize(mapping.points(step)) * kFloat4Bytes,
                   (frame * each + mapping.steps()[step].lattice.first) * kFloat4Bytes);
    }
  }
  return buffer;
}

class SeriesMetric : public DeviceMetric {
 public:
  SeriesMetric(Device& device, const SeriesMetricSpec& spec, const SeriesLayout& layout,
               const DeviceIterate& at)
      : DeviceMetric(device, at.size),
        owner_(device),
        stacked_(spec.stacked),
        s_(layout.constants),
        spline_(layout.shared.spline),
        components_(s_.measure == portable::kComponents),
        samples_(layout.shared.constants.sampling.count),
        chunk_(series_chunk(samples_, s_.slots)),
        cells_(components_ ? (s_.frames + 1) * std::int64_t{s_.frames + 1} : 0),
        work_each_(8.0 * (1 + layout.frames.front().initial.work())),
        program_(series_program(device.target(),
                                {.dimension = layout.shared.dimension,
                                 .spline = spline_,
                                 .rare_linear = layout.shared.constants.linear.kind >= portable::kAffineLog,
                                 .chained = layout.frames.front().constants.step_count > 0,
                                 .interpolation = layout.shared.moving_interpolation,
                                 .split = on(stacked_).is_split()})),
        common_{device.upload_one(s_),
                upload_each(device, s_.frames,
                            [&](std::int64_t t) { return std::span(&layout.frames[t].constants, 1); }),
                device.buffer(chunk_ * s_.slots * kFloat4Bytes),
                device.buffer(chunk_ * s_.slots * kFloat4Bytes),
                device.buffer(chunk_ * s_.slots * kFloatBytes)},
        gram_(device.buffer(cells_ * kFloatBytes)),
        table_(device.buffer(cells_ * kFloatBytes)),
        start_(ranged("start_frames")),
        measure_(ranged("measure_frames")),
        compare_(ranged("compare_frames")),
        add_to_gram_(ranged("add_to_gram")),
        weigh_(ranged("weigh_components")),
        pull_(ranged("pull_frames")),
        conclude_(ranged("conclude_frames")),
        take_stock_(device.kernel(program_, "take_stock")) {
    const auto keep = [&](Buffer buffer) { return buffers_.emplace_back(std::move(buffer)); };
    const std::int64_t group = device.target().group;
    const std::int64_t own_bytes = s_.frames * layout.frame_floats() * kFloatBytes;
    const std::int64_t slot_count = divide_up(chunk_ * (components_ ? s_.slots : 1), group);
    const Buffer shared = keep(device.upload_one(layout.shared.constants));
    const Buffer blends = keep(device.upload<portable::Blend>(layout.blends));
    const Buffer own = keep(device.buffer(!spline_ ? s_.frames * std::int64_t{sizeof(portable::Affine4)}
                                                   : s_.blended * own_bytes));
    const Buffer own_gradients = keep(device.buffer(own_bytes));
    const Buffer slots = keep(device.zeros(slot_count * 3 * kFloat4Bytes));
    const Buffer stock = keep(device.buffer(kFloat4Bytes));

    start_.bind(kOwn, blends, at.buffer, own);
    const cl_uint next = measure_.bind(
        kOwn + 1, shared, at.buffer, own,
        keep(upload_each(device, s_.frames,
                         [&](std::int64_t t) { return std::span(layout.frames[t].initial.steps()); })),
        keep(upload_frame_points(device, layout)),
        keep(device.upload<portable::float4>(layout.shared.sampler.cells)),
        keep(upload_mask(device, spec.fixed_mask.get())),
        keep(upload_each(device, std::ssize(spec.moving_masks),
                         [&](std::int64_t t) { return spec.moving_masks[t]->words(); })),
        spec.moving.size[2]);
    on(stacked_).bind(measure_, next, on(stacked_).is_split());
    compare_.bind(kOwn + 1, slots);
    add_to_gram_.bind(kOwn + 1, gram_);
    add_to_gram_.items_each = group;
    weigh_.bind(kOwn, table_, slots);
    take_stock_.bind(1, slot_count, slots, stock);
    conclude_.bind(kOwn, shared, blends, stock, table_, own_gradients, result);
    if (!spline_) {
      pull_.bind(kOwn + 1, at.buffer, own_gradients);
      pull_.items_each = group;
      return;
    }
    const Buffer low = keep(device.zeros(own_bytes));
    const Buffer high = keep(device.zeros(own_bytes));
    pull_.bind(kOwn, stock, low, high);
    pull_.items_each = 4;
    if (device.target().cpu) pull_.lone_items = s_.frames;
    take_quanta_.emplace(device.kernel(program_, "take_quanta")).bind(3, stock, low, high, own_gradients);
  }

  void enqueue() override {
    if (!spline_) start_.run(s_.frames, 16);
    if (s_.blended != 0) start_.run(std::int64_t{s_.frames} * s_.quads, 1);
    const std::int64_t chunks = std::max<std::int64_t>(1, divide_up(samples_, chunk_));
    if (components_) fit(chunks);
    for (std::int64_t chunk = chunks - 1; chunk >= 0; --chunk) {
      const bool fresh = chunk == chunks - 1;
      if (!components_ || !fresh) measure(chunk);
      compare(true);
      if (components_) weigh_.run(in_hand_ * s_.slots, 1 + s_.frames / 8.0);
      take_stock_.bind(0, fresh);
      take_stock_.run_once();
      pull_back(fresh);
    }
    conclude_.run(s_.quads, s_.frames * (s_.blended != 0 ? 2 : 0.5));
  }

 private:
  /// Where a kernel's arguments go on after SERIES_ARGUMENTS.
  static constexpr cl_uint kOwn = 8;

  Kernel ranged(const char* name) const {
    Kernel kernel = owner_.kernel(program_, name);
    kernel.bind(2, in_hand_, common_[0], common_[1], common_[2], common_[3], common_[4]);
    return kernel;
  }

  void measure(std::int64_t chunk) {
    const std::int64_t count = std::min(chunk_, samples_ - chunk * chunk_);
    if (std::exchange(in_hand_, count) != count) {
      for (Kernel* kernel : {&measure_, &compare_, &add_to_gram_, &weigh_, &pull_}) kernel->bind(2, count);
    }
    measure_.bind(kOwn, chunk * chunk_);
    measure_.run(count * s_.slots, work_each_);
  }

  void compare(bool counting) {
    compare_.bind(kOwn, counting);
    compare_.run(in_hand_, s_.slots);
  }

  void fit(std::int64_t chunks) {
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
      measure(chunk);
      compare(false);
      add_to_gram_.bind(kOwn, chunk == 0);
      add_to_gram_.run(cells_, 16 + static_cast<double>(in_hand_) / 8);
    }
    std::vector<float> sums(cells_);
    owner_.read(gram_, sums.data(), cells_ * kFloatBytes);
    ComponentFit found = fit_components(std::vector<double>(sums.begin(), sums.end()), s_.frames);
    found.table.push_back(static_cast<float>(found.cost));
    owner_.write(table_, found.table.data(), std::ssize(found.table) * kFloatBytes);
  }

  void pull_back(bool fresh) {
    if (!spline_) {
      pull_.bind(kOwn, fresh);
      pull_.run(s_.frames, 64 + static_cast<double>(in_hand_ * (s_.random != 0 ? s_.slots : 1)));
      return;
    }
    if (pull_.lone_items > 0) {
      pull_.run(in_hand_, s_.slots * (8 + s_.random * s_.frames / 16.0));
    } else {
      pull_.run(in_hand_ * s_.slots, 8);
    }
    take_quanta_->bind(2, fresh);
    take_quanta_->run(std::int64_t{s_.frames} * s_.quads, 0.25);
  }

  Device& owner_;
  VolumePtr stacked_;
  portable::SeriesConstants s_;
  bool spline_, components_;
  std::int64_t samples_, chunk_, cells_;
  std::int64_t in_hand_ = 0;  ///< The samples of the chunk that was last measured.
  double work_each_;
  Program program_;
  std::array<Buffer, 5> common_;
  Buffer gram_, table_;
  std::vector<Buffer> buffers_;
  Kernel start_, measure_, compare_, add_to_gram_, weigh_, pull_, conclude_, take_stock_;
  std::optional<Kernel> take_quanta_;
};

}  // namespace

std::unique_ptr<Metric> make_series_metric(Device& device, const SeriesMetricSpec& spec,
                                           const DeviceIterate& at) {
  return std::make_unique<SeriesMetric>(device, spec, SeriesLayout(spec), at);
}

}  // namespace voxwarp::opencl
