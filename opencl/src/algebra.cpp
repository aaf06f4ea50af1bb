#include "core/algebra.h"

#include <numeric>

#include "filter_pass.h"
#include "objects.h"
#include "sweeper.h"

namespace voxwarp::opencl {
namespace {

/// On a GPU, the last pass of a smoothing is put off, in the hope that the next operator can do it.
class DeviceLayers : public Layers {
 public:
  struct Smoothing {
    Pass* pass;
    int channels;
  };

  DeviceLayers(int count, Buffer voxels) : Layers(count), buffer(std::move(voxels)) {}

  mutable Buffer buffer;
  mutable std::optional<Smoothing> due;
};

const DeviceLayers& on_device(const Layers& layers) { return static_cast<const DeviceLayers&>(layers); }

class DeviceAlgebra : public Algebra {
 public:
  DeviceAlgebra(Device& device, int dimension, const Index3& size)
      : device_(device),
        program_(dense_program(device.target(), dimension)),
        dimension_(dimension),
        size_(size),
        count_(product(size)),
        add_up_(device.kernel(program_, "add_up")),
        sums_(device.buffer(kSummedParts * kFloatBytes)) {
    add_up_.items_each = device.target().group;
  }

  LayersPtr make(int channels) override {
    return std::make_unique<DeviceLayers>(channels, device_.zeros(channels * bytes()));
  }

  LayersPtr scratch(int channels) override {
    return std::make_unique<DeviceLayers>(channels, device_.buffer(channels * bytes()));
  }

  LayersPtr hold(ImagePtr image) override {
    return std::make_unique<DeviceLayers>(1, send_voxels(device_, image, image->voxels.span()));
  }

  void write(Layers& layers, int channel, const float* voxels) override {
    device_.write(buffer_of(layers), voxels, bytes(), channel * bytes());
  }

  void read(const Layers& layers, int channel, float* voxels) override {
    device_.read(buffer_of(layers), voxels, bytes(), channel * bytes());
  }

  void write_field(Layers& layers, const FieldPtr& field, const Grid& grid) override {
    const Mapping mapping(grid, {{with_held_edge(field)}});
    const std::array inputs{device_.upload_one(mapping.steps().front()), send_points(device_, mapping),
                            device_.upload_one(to_affine4(grid.point_to_index()))};
    Kernel kernel = device_.kernel(program_, "write_field");
    kernel.bind(2, to_int4(size_, count_), inputs[0], inputs[1], inputs[2], buffer_of(layers));
    kernel.run(count_, 4);
  }

  FieldPtr read_field(const Layers& layers, const Grid& grid) override {
    const Buffer& voxels = buffer_of(layers);
    const Buffer& triples = spare_for(layers);
    const Buffer to_mm = device_.upload_one(to_affine4(grid.index_to_point()));
    const Buffer vectors = device_.buffer(count_ * kFloat4Bytes);
    Kernel kernel = device_.kernel(program_, "read_field_out");
    kernel.bind(3, to_int4(size_, count_), voxels, to_mm, vectors, triples);
    const auto field = std::make_shared<Field>(grid);
    const auto comes_home = [&](float steps) {
      kernel.bind(2, steps);
      kernel.run(count_, 2);
      return receive_vectors(device_, triples, steps, *field);
    };
    if (!is_worth_narrowing(device_, count_) || !comes_home(kFieldSteps)) comes_home(0);
    device_.memory().remember(field, vectors);
    return field;
  }

  double sum(const Layers& layers) override {
    constexpr std::int64_t kLeastEach = 4096;
    const std::int64_t each = std::max(kLeastEach, divide_up(count_, kSummedParts));
    std::vector<float> sums(divide_up(count_, each));
    add_up_.bind(2, count_, each, buffer_of(layers), sums_);
    add_up_.run(std::ssize(sums), static_cast<double>(each) / 4);
    device_.read(sums_, sums.data(), std::ssize(sums) * kFloatBytes);
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void smooth(Layers& layers, int channels, const AxisFilter& filter) override {
    const Buffer& voxels = buffer_of(layers);
    Pass& pass = passes_.try_emplace({filter.taps, filter.first, filter.edge}, device_, filter).first->second;
    if (pass.suits_planes()) {
      pass.run_on_planes(voxels, {size_[0], size_[1], size_[2] * channels}, spare_for(layers));
      std::swap(on_device(layers).buffer, spare_for(layers));
    } else {
      for (const int axis : {1, 0}) run_pass(layers, {&pass, channels}, axis);
    }
    if (size_[2] == 1) return;
    on_device(layers).due = {&pass, channels};
    if (!pass.suits_planes() || filter.edge != Edge::repeat) buffer_of(layers);
  }

  void apply(Operator what, std::initializer_list<Layers*> operands, portable::float4 constants) override {
#define VOXWARP_NAME(name) #name,
    static constexpr std::array kNames{VOXWARP_OPERATORS(VOXWARP_NAME)};
#undef VOXWARP_NAME
    if (!kernels_.contains(what))
      kernels_.emplace(what, device_.kernel(program_, kNames[static_cast<int>(what)]));
    Kernel& kernel = kernels_.at(what);
    cl_uint index = kernel.bind(2, to_int4(size_, count_), constants);
    int channels = 0;
    const DeviceLayers& first = on_device(**operands.begin());
    for (const Layers* layers : std::span(operands).subspan(stays_at_own_voxels(what, 0) ? 1 : 0))
      buffer_of(*layers);
    if (const auto due = std::exchange(first.due, std::nullopt)) {
      const cl_int4 fields = due->pass->fields();
      index = kernel.bind(
          index, to_int4({fields.s[0], fields.s[2], device_.target().filter_run() - 1}, due->channels),
          due->pass->padded_taps(), first.buffer);
      std::swap(first.buffer, spare_for(first));
    } else {
      index = kernel.bind(index, to_int4({0, 0, 0}), sums_, sums_);
    }
    for (std::size_t i = 0; i < kMaxOperands; ++i) {
      const Layers& layers = *operands.begin()[std::min(i, operands.size() - 1)];
      index = kernel.bind(index, buffer_of(layers));
      channels = std::max(channels, layers.channels);
    }
    kernel.run(count_, channels);
  }

  std::unique_ptr<Sweeper> sweeper() override {
    return make_sweeper(device_, dimension_, size_,
                        [this](const Layers& layers) -> const Buffer& { return buffer_of(layers); });
  }

 private:
  std::int64_t bytes() const { return count_ * kFloatBytes; }

  Buffer& spare_for(const Layers& layers) {
    if (!spares_.contains(layers.channels))
      spares_.emplace(layers.channels, device_.buffer(layers.channels * bytes()));
    return spares_.at(layers.channels);
  }

  void run_pass(const Layers& layers, DeviceLayers::Smoothing along, int axis) {
    Index3 shape = seen_along(size_, axis);
    shape[2] *= along.channels;
    along.pass->run(on_device(layers).buffer, shape, size_[axis], spare_for(layers));
    std::swap(on_device(layers).buffer, spare_for(layers));
  }

  /// With any smoothing done.
  const Buffer& buffer_of(const Layers& layers) {
    if (const auto due = std::exchange(on_device(layers).due, std::nullopt)) run_pass(layers, *due, 2);
    return on_device(layers).buffer;
  }

  Device& device_;
  Program program_;
  int dimension_;
  Index3 size_;
  std::int64_t count_;
  Kernel add_up_;
  Buffer sums_;
  std::map<Operator, Kernel> kernels_;
  std::map<int, Buffer> spares_;  ///< By their number of channels. A filter's passes go back and forth.
  std::map<std::tuple<std::vector<float>, int, Edge>, Pass> passes_;
};

}  // namespace

std::unique_ptr<Algebra> make_algebra(Device& device, int dimension, const Index3& size) {
  return std::make_unique<DeviceAlgebra>(device, dimension, size);
}

}  // namespace voxwarp::opencl
