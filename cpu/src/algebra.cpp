#include <numeric>

#include "core/parallel.h"
#include "dense_kernels.h"
#include "objects.h"

namespace voxwarp::cpu {
namespace {

/// An odd number of cache lines. Channels are staggered by it, or a dozen streams would share one cache set.
constexpr std::int64_t kStagger = 16 * 5;

class HostLayers : public Layers {
 public:
  HostLayers(int count, std::int64_t pitch, std::int64_t lead)
      : Layers(count), memory_(lead + count * pitch), first_(memory_.data() + lead), pitch_(pitch) {
    parallel_for(std::ssize(memory_), [&](std::int64_t begin, std::int64_t end) {
      std::fill(memory_.data() + begin, memory_.data() + end, 0.0F);
    });
  }

  float* channel(int number) const { return first_ + number * pitch_; }

 private:
  HostArray<float> memory_;
  float* first_;
  std::int64_t pitch_;
};

float* channel_of(const Layers& layers, int number) {
  return static_cast<const HostLayers&>(layers).channel(number);
}

class HostAlgebra : public Algebra {
 public:
  HostAlgebra(const Kernels& kernels, Operate operate, int dimension, const Index3& size)
      : kernels_(kernels), operate_(operate), grid_{dimension, size} {}

  LayersPtr make(int channels) override {
    return std::make_unique<HostLayers>(channels, pitch(), std::exchange(made_, made_ + channels) * kStagger);
  }

  void write(Layers& layers, int channel, const float* voxels) override {
    std::copy_n(voxels, grid_.count(), channel_of(layers, channel));
  }

  void read(const Layers& layers, int channel, float* voxels) override {
    std::copy_n(channel_of(layers, channel), grid_.count(), voxels);
  }

  double sum(const Layers& layers) override {
    std::vector<double> sums(rows());
    parallel_for(rows(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        const float* voxels = channel_of(layers, 0) + row * grid_.size[0];
        std::array<float, kAlgebraRow> lanes{};
        for (std::int64_t x = 0; x < grid_.size[0]; x += kAlgebraRow) {
          for (int i = 0; i < kAlgebraRow; ++i) lanes[i] += voxels[x + i];
        }
        sums[row] = std::accumulate(lanes.begin(), lanes.end(), 0.0);
      }
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void smooth(Layers& layers, int channels, const AxisFilter& along) override {
    const Filter filter{{along, along, grid_.size[2] > 1 ? along : AxisFilter{}}, grid_};
    parallel_for(channels, [&](std::int64_t begin, std::int64_t end) {
      for (auto channel = static_cast<int>(begin); channel < end; ++channel) {
        Image image(grid_, channel_of(layers, channel));
        apply_filter(kernels_, image, filter, image);
      }
    });
  }

  void apply(Operator what, std::initializer_list<Layers*> operands, portable::float4 constants) override {
    OperatorJob job{what, grid_.dimension, VolumeView(Image(grid_, nullptr)), pitch(), {}, constants};
    std::transform(operands.begin(), operands.end(), job.operands.begin(),
                   [](const Layers* layers) { return channel_of(*layers, 0); });
    parallel_for(rows(), [&](std::int64_t begin, std::int64_t end) { operate_(job, begin, end); });
  }

 private:
  std::int64_t rows() const { return grid_.size[1] * grid_.size[2]; }
  std::int64_t pitch() const { return grid_.count() + kStagger; }

  const Kernels& kernels_;
  Operate operate_;
  Grid grid_;
  std::int64_t made_ = 0;
};

}  // namespace

std::unique_ptr<Algebra> make_algebra(const std::string& instruction_set, int dimension, const Index3& size) {
  return std::make_unique<HostAlgebra>(kernels_for(instruction_set), operate_for(instruction_set), dimension,
                                       size);
}

}  // namespace voxwarp::cpu
