#include "sweeper.h"

namespace voxwarp::opencl {
namespace {

class DeviceSweepArray : public Layers {
 public:
  DeviceSweepArray(int count, std::int64_t each, Buffer values)
      : Layers(count), pitch(each), buffer(std::move(values)) {}
  std::int64_t pitch;
  Buffer buffer;
};

class DeviceSweeper : public Sweeper {
 public:
  DeviceSweeper(Device& device, int dimension, const Index3& size, BufferFinder find_buffer)
      : device_(device),
        program_(sweep_program(device.target(), dimension)),
        size_(size),
        count_(product(size)),
        each_(divide_up(std::max(kLeastEach, divide_up(count_, kSweepParts)), device.target().group) *
              device.target().group),
        find_buffer_(std::move(find_buffer)),
        totals_(device.buffer(kSweepParts * portable::kMostSweepSums * kFloatBytes)),
        counts_(device.buffer(0)) {}

  LayersPtr borrow(std::span<const float> values) override {
    return std::make_unique<DeviceSweepArray>(1, std::ssize(values), device_.upload(values));
  }

  LayersPtr make_array(int channels, std::int64_t each) override {
    return std::make_unique<DeviceSweepArray>(channels, each, device_.buffer(channels * each * kFloatBytes));
  }

  void write_array(Layers& array, std::span<const float> values) override {
    device_.write(buffer(&array), values.data(), std::ssize(values) * kFloatBytes);
  }

  SweepTotals run(Sweep what, const SweepOperands& operands,
                  const portable::SweepSettings& settings) override {
    const SweepShape shape = shape_of(what);
    SweepTotals totals;
    totals.counts.resize(static_cast<std::size_t>(shape.histograms) * settings.bins * settings.bins);
    std::vector<std::array<std::uint32_t, 2>> copies(kHistogramCopies * totals.counts.size());
    const std::int64_t count_bytes = std::ssize(copies) * 2 * kFloatBytes;
    if (!copies.empty()) {
      if (counts_.bytes() < count_bytes) counts_ = device_.buffer(count_bytes);
      kernel("clear_counts").bind(2, counts_);
      kernel("clear_counts").run(2 * std::ssize(copies), 1);
    }
    launch(what, operands, settings);
    if (!copies.empty()) device_.read(counts_, copies.data(), count_bytes);
    for (std::size_t i = 0; i < copies.size(); ++i)
      totals.counts[i % totals.counts.size()] += copies[i][0] + (std::uint64_t{copies[i][1]} << 32);
    std::vector<float> parts(divide_up(count_, each_) * shape.totals());
    if (!parts.empty()) device_.read(totals_, parts.data(), std::ssize(parts) * kFloatBytes);
    for (std::size_t at = 0; at < parts.size(); at += shape.totals()) totals.add(shape, &parts[at]);
    return totals;
  }

  void revise(Sweep what, const SweepOperands& operands, const portable::SweepSettings& settings,
              float /*threshold*/) override {
    launch(what, operands, settings);
  }

  void hold_edges(Layers& layers, int channels, const Box& inner) override {
    Index3 last = inner.start;
    for (int axis = 0; axis < 3; ++axis) last[axis] += inner.size[axis] - 1;
    Kernel& hold = kernel("hold_edges");
    hold.bind(2, to_int4(size_, count_), to_int4(inner.start), to_int4(last), channels, buffer(&layers));
    hold.run(count_, 1);
  }

  void apply(const Band& band, const Layers& from, Layers& to, int channels, const Layers* divisor) override {
    Kernel& apply_band = kernel("apply_band");
    apply_band.bind(2, to_int4({band.inner, band.inputs, band.outputs}, band.taps),
                    to_int4({pitch(from), pitch(to), channels}, divisor != nullptr ? 1 : 0),
                    buffer(band.rows), buffer(&from), buffer(&to), buffer(divisor));
    apply_band.run(band.inner * band.outputs * band.outer, band.taps * channels);
  }

 private:
  static constexpr std::int64_t kLeastEach = 1024;

  /// An operand that is not read needs some buffer all the same.
  const Buffer& buffer(const Layers* layers) const {
    if (layers == nullptr) return totals_;
    const auto* array = dynamic_cast<const DeviceSweepArray*>(layers);
    return array != nullptr ? array->buffer : find_buffer_(*layers);
  }

  std::int64_t pitch(const Layers& layers) const {
    const auto* array = dynamic_cast<const DeviceSweepArray*>(&layers);
    return array != nullptr ? array->pitch : count_;
  }

  Kernel& kernel(const char* name) {
    if (!kernels_.contains(name)) kernels_.emplace(name, device_.kernel(program_, name));
    return kernels_.at(name);
  }

  void launch(Sweep what, const SweepOperands& operands, const portable::SweepSettings& settings) {
    constexpr double kWorkPerVoxel = 8;
    Kernel& sweep = kernel(shape_of(what).name);
    cl_uint index = sweep.bind(2, to_int4(size_, count_), each_, ByValue{&settings, sizeof settings});
    for (const Layers* layers : operands) index = sweep.bind(index, buffer(layers));
    sweep.bind(index, totals_, counts_);
    sweep.items_each = device_.target().group;
    sweep.run(divide_up(count_, each_), kWorkPerVoxel * static_cast<double>(each_));
  }

  Device& device_;
  Program program_;
  Index3 size_;
  std::int64_t count_;
  std::int64_t each_;  ///< The voxels of a part.
  BufferFinder find_buffer_;
  Buffer totals_, counts_;
  std::map<std::string_view, Kernel> kernels_;
};

}  // namespace

std::unique_ptr<Sweeper> make_sweeper(Device& device, int dimension, const Index3& size,
                                      BufferFinder find_buffer) {
  return std::make_unique<DeviceSweeper>(device, dimension, size, std::move(find_buffer));
}

}  // namespace voxwarp::opencl
