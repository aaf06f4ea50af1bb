#include "core/algebra.h"

#include <numeric>

#include "filter_pass.h"
#include "objects.h"

namespace voxwarp::opencl {
namespace {

class DeviceLayers : public Layers {
 public:
  DeviceLayers(int count, Buffer voxels) : Layers(count), buffer(std::move(voxels)) {}
  Buffer buffer;
};

const Buffer& buffer_of(const Layers& layers) { return static_cast<const DeviceLayers&>(layers).buffer; }

class DeviceAlgebra : public Algebra {
 public:
  DeviceAlgebra(Device& device, int dimension, const Index3& size)
      : device_(device),
        program_(dense_program(device.target(), dimension)),
        size_(size),
        count_(product(size)),
        add_up_(device.kernel(program_, "add_up")),
        sums_(device, kSummedParts * kFloatBytes) {
    add_up_.items_each = device.target().group;
  }

  LayersPtr make(int channels) override {
    return std::make_unique<DeviceLayers>(channels, device_.zeros(channels * bytes()));
  }

  void write(Layers& layers, int channel, const float* voxels) override {
    device_.write(buffer_of(layers), voxels, bytes(), channel * bytes());
  }

  void read(const Layers& layers, int channel, float* voxels) override {
    device_.read(buffer_of(layers), voxels, bytes(), channel * bytes());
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
    Buffer& voxels = static_cast<DeviceLayers&>(layers).buffer;
    Buffer& spare = spares_.try_emplace(layers.channels, device_, voxels.bytes()).first->second;
    for (int axis = size_[2] > 1 ? 2 : 1; axis >= 0; --axis) {
      Index3 shape = seen_along(size_, axis);
      shape[2] *= channels;
      passes_.try_emplace({filter.taps, axis}, device_, filter, size_[axis])
          .first->second.run(voxels, shape, spare);
      std::swap(voxels, spare);
    }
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
    for (std::size_t i = 0; i < kMaxOperands; ++i) {
      const Layers& layers = *operands.begin()[std::min(i, operands.size() - 1)];
      index = kernel.bind(index, buffer_of(layers));
      channels = std::max(channels, layers.channels);
    }
    kernel.run(count_, channels);
  }

 private:
  std::int64_t bytes() const { return count_ * kFloatBytes; }

  Device& device_;
  Program program_;
  Index3 size_;
  std::int64_t count_;
  Kernel add_up_;
  Buffer sums_;
  std::map<Operator, Kernel> kernels_;
  std::map<int, Buffer> spares_;  ///< By their number of channels. A filter's passes go back and forth.
  std::map<std::pair<std::vector<float>, int>, Pass> passes_;
};

}  // namespace

std::unique_ptr<Algebra> make_algebra(Device& device, int dimension, const Index3& size) {
  return std::make_unique<DeviceAlgebra>(device, dimension, size);
}

}  // namespace voxwarp::opencl
