#include <map>
#include <numeric>

#include "core/parallel.h"
#include "dense_kernels.h"
#include "objects.h"
#include "sweep_kernels.h"
#include "tiled_filter.h"

namespace voxwarp::cpu {
namespace {

/// An odd number of cache lines. Channels are staggered by it, or a dozen streams would share one cache set.
constexpr std::int64_t kStagger = 16 * 5;
constexpr std::int64_t kStaggeredChannels = 64;

/// The voxels of some channels: memory of their own, or that of an image.
struct ChannelMemory {
  std::shared_ptr<const void> owner;
  float* first = nullptr;
};

/// Smoothing is put off until the layers are next used, in the hope that it can share that pass.
class HostLayers : public Layers {
 public:
  struct Smoothing {
    int channels;
    Filter filter;
  };

  HostLayers(int count, ChannelMemory given) : Layers(count), memory(std::move(given)) {}

  mutable ChannelMemory memory;
  mutable std::optional<Smoothing> due;
};

const HostLayers& on_host(const Layers& layers) { return static_cast<const HostLayers&>(layers); }

class HostAlgebra : public Algebra {
 public:
  HostAlgebra(const std::string& instruction_set, int dimension, const Index3& size)
      : instruction_set_(instruction_set),
        kernels_(kernels_for(instruction_set)),
        operate_(operate_for(instruction_set)),
        grid_{dimension, size} {}

  LayersPtr make(int channels) override {
    LayersPtr layers = scratch(channels);
    float* voxels = channel_of(*layers, 0);
    parallel_for(channels * pitch(), [&](std::int64_t begin, std::int64_t end) {
      std::fill(voxels + begin, voxels + end, 0.0F);
    });
    return layers;
  }

  LayersPtr scratch(int channels) override {
    return std::make_unique<HostLayers>(channels, allocate(channels));
  }

  LayersPtr hold(ImagePtr image) override {
    auto* voxels = const_cast<float*>(image->voxels.data());
    return std::make_unique<HostLayers>(1, ChannelMemory{std::move(image), voxels});
  }

  void write(Layers& layers, int channel, const float* voxels) override {
    std::copy_n(voxels, grid_.count(), channel_of(layers, channel));
  }

  void read(const Layers& layers, int channel, float* voxels) override {
    std::copy_n(channel_of(layers, channel), grid_.count(), voxels);
  }

  void write_field(Layers& layers, const FieldPtr& field, const Grid& grid) override {
    const ResampleLayout layout({grid, {{with_held_edge(field)}}, ResampleOutput::displacement});
    const ResampleJob job{.layout = &layout,
                          .dimension = grid.dimension,
                          .output = ResampleOutput::displacement,
                          .row_length = grid.size[0]};
    const portable::Affine4 to_voxels = to_affine4(grid.point_to_index());
    float* const first = channel_of(layers, 0);
    const std::int64_t width = grid.size[0], dimension = grid.dimension;
    parallel_for(rows(), [&](std::int64_t begin, std::int64_t end) {
      std::vector<float> working(scratch_floats(job)), mm(dimension * width + 1);
      for (std::int64_t row = begin; row < end; ++row) {
        kernels_.resample_row(job, {0, row % grid.size[1], row / grid.size[1]}, width, working.data(),
                              mm.data());
        for (std::int64_t x = 0; x < width; ++x) {
          const float* vector = &mm[dimension * x];
          const portable::float4 voxels = portable::map_vector(
              &to_voxels, portable::make4(vector[0], vector[1], dimension == 3 ? vector[2] : 0, 0));
          for (int axis = 0; axis < 3; ++axis) first[axis * pitch() + row * width + x] = voxels[axis];
        }
      }
    });
  }

  FieldPtr read_field(const Layers& layers, const Grid& grid) override {
    const float* const first = channel_of(layers, 0);
    spares_.clear();  // The field takes their place.
    const auto field = std::make_shared<Field>(grid);
    auto* const vectors = reinterpret_cast<portable::float4*>(field->vectors.data());
    const portable::Affine4 to_mm = to_affine4(grid.index_to_point());
    const std::int64_t apart = pitch();
    parallel_for(grid.count(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t at = begin; at < end; ++at) {
        const float z = grid.dimension == 3 ? first[2 * apart + at] : 0;
        vectors[at] = portable::map_vector(&to_mm, portable::make4(first[at], first[apart + at], z, 0));
      }
    });
    return field;
  }

  double sum(const Layers& layers) override {
    const float* const first = channel_of(layers, 0);
    std::vector<double> sums(rows());
    parallel_for(rows(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        const float* voxels = first + row * grid_.size[0];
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
    float* const first = channel_of(layers, 0);
    if (TiledFilter::suits(filter)) {
      on_host(layers).due = {channels, filter};
      return;
    }
    parallel_for(channels, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t channel = begin; channel < end; ++channel) {
        Image image(grid_, first + channel * pitch());
        apply_filter(kernels_, image, filter, image);
      }
    });
  }

  void apply(Operator what, std::initializer_list<Layers*> operands, portable::float4 constants) override {
    OperatorJob job{what, grid_.dimension, VolumeView(Image(grid_, nullptr)), pitch(), {}, constants};
    const HostLayers* fused = nullptr;
    for (int i = 0; i < std::ssize(operands); ++i) {
      Layers* operand = operands.begin()[i];
      if (fused == nullptr && on_host(*operand).due && stays_at_own_voxels(what, i) &&
          std::ranges::count(operands, operand) == 1) {
        fused = &on_host(*operand);
      } else {
        job.operands[i] = channel_of(*operand, 0);
      }
    }
    const auto operate = [&](std::int64_t begin, std::int64_t end) { operate_(job, begin, end); };
    if (fused == nullptr) return parallel_for(rows(), operate);
    job.operands[std::ranges::find(operands, fused) - operands.begin()] = spare_for(*fused).first;
    smooth_now(*fused, operate);
  }

  std::unique_ptr<Sweeper> sweeper() override {
    return make_sweeper(instruction_set_, grid_.dimension, grid_.size, pitch(),
                        [this](const Layers& layers, int number) { return channel_of(layers, number); });
  }

 private:
  std::int64_t rows() const { return grid_.size[1] * grid_.size[2]; }
  std::int64_t pitch() const { return grid_.count() + kStagger; }

  ChannelMemory allocate(int channels) {
    const std::int64_t lead = std::exchange(made_, made_ + channels) % kStaggeredChannels * kStagger;
    const auto memory = std::make_shared<HostArray<float>>(lead + channels * pitch());
    return {memory, memory->data() + lead};
  }

  ChannelMemory& spare_for(const HostLayers& layers) {
    ChannelMemory& spare = spares_[layers.channels];
    if (spare.first == nullptr) spare = allocate(layers.channels);
    return spare;
  }

  /// Filters into the spare memory, which then changes places with the layers' own.
  void smooth_now(const HostLayers& layers, const TiledFilter::UseRows& use) {
    ChannelMemory& spare = spare_for(layers);
    const HostLayers::Smoothing smoothing = *std::exchange(layers.due, std::nullopt);
    TiledFilter(kernels_, smoothing.filter)
        .run(layers.memory.first, spare.first, smoothing.channels, pitch(), use);
    std::swap(layers.memory, spare);
  }

  /// With any smoothing done.
  float* channel_of(const Layers& layers, int number) {
    if (on_host(layers).due) smooth_now(on_host(layers), nullptr);
    return on_host(layers).memory.first + number * pitch();
  }

  std::string instruction_set_;
  const Kernels& kernels_;
  Operate operate_;
  Grid grid_;
  std::int64_t made_ = 0;
  std::map<int, ChannelMemory> spares_;  ///< By their number of channels.
};

}  // namespace

std::unique_ptr<Algebra> make_algebra(const std::string& instruction_set, int dimension, const Index3& size) {
  return std::make_unique<HostAlgebra>(instruction_set, dimension, size);
}

}  // namespace voxwarp::cpu
