#include <mutex>
#include <numeric>

#include "core/parallel.h"
#include "sweep_kernels.h"

namespace voxwarp::cpu {
namespace {

class HostSweepArray : public Layers {
 public:
  HostSweepArray(int count, HostArray<float> memory) : Layers(count), values(std::move(memory)) {}
  mutable HostArray<float> values;
};

/// Adds one range's counts, four words to a cell, to the histograms.
void add_counts(const std::uint32_t* cells, std::vector<std::uint64_t>& counts) {
  // No sample lies in the first or the last two cells.
  for (std::size_t bin = 2; bin + 1 < counts.size(); ++bin) {
    counts[bin] +=
        std::uint64_t{cells[4 * bin + 4]} + cells[4 * bin + 1] + cells[4 * bin - 2] + cells[4 * bin - 5];
  }
  counts[1] += cells[8];
  counts.back() += cells[4 * counts.size() - 9];
}

class HostSweeper : public Sweeper {
 public:
  HostSweeper(const SweepKernels& kernels, int dimension, const Index3& size, std::int64_t pitch,
              ChannelFinder find_channel)
      : kernels_(kernels),
        grid_{dimension, size},
        pitch_(pitch),
        find_channel_(std::move(find_channel)),
        row_totals_(rows() * portable::kMostSweepSums) {}

  LayersPtr borrow(std::span<const float> values) override {
    return std::make_unique<HostSweepArray>(1, HostArray(const_cast<float*>(values.data()), values.size()));
  }

  LayersPtr make_array(int channels, std::int64_t each) override {
    return std::make_unique<HostSweepArray>(channels, HostArray<float>(channels * each));
  }

  void write_array(Layers& array, std::span<const float> values) override {
    std::ranges::copy(values, channel(array, 0));
  }

  SweepTotals run(Sweep what, const SweepOperands& operands,
                  const portable::SweepSettings& settings) override {
    const SweepShape shape = shape_of(what);
    const SweepJob job = job_for(what, operands, settings);
    SweepTotals totals;
    totals.counts.resize(static_cast<std::size_t>(shape.histograms) * settings.bins * settings.bins);
    std::mutex turn;
    in_pieces(shape.histograms > 0, [&](std::int64_t begin, std::int64_t end) {
      if (shape.histograms == 0) return kernels_.sweep(job, begin, end, nullptr);
      HostArray<std::uint32_t> cells(4 * totals.counts.size());
      std::ranges::fill(cells.span(), 0);
      kernels_.sweep(job, begin, end, cells.data());
      const std::scoped_lock lock(turn);
      add_counts(cells.data(), totals.counts);
    });
    for (std::int64_t row = 0; shape.totals() > 0 && row < rows(); ++row)
      totals.add(shape, &row_totals_[row * shape.totals()]);
    return totals;
  }

  void revise(Sweep what, const SweepOperands& operands, const portable::SweepSettings& settings,
              float threshold) override {
    SweepJob job = job_for(what, operands, settings);
    job.threshold = threshold;
    in_pieces(false, [&](std::int64_t begin, std::int64_t end) { kernels_.sweep(job, begin, end, nullptr); });
  }

  void hold_edges(Layers& layers, int channels, const Box& inner) override {
    const Index3& size = grid_.size;
    const std::int64_t left = inner.start[0], right = left + inner.size[0];
    const auto held = [&](int axis, std::int64_t index) {
      return std::clamp(index, inner.start[axis], inner.start[axis] + inner.size[axis] - 1);
    };
    in_pieces(false, [&](std::int64_t begin, std::int64_t end) {
      for (int number = 0; number < channels; ++number) {
        float* voxels = channel(layers, number);
        for (std::int64_t row = begin, y = row % size[1], z = row / size[1]; row < end; ++row) {
          const float* from = voxels + (held(2, z) * size[1] + held(1, y)) * size[0];
          float* to = voxels + row * size[0];
          if (from != to) std::copy(from + left, from + right, to + left);
          std::fill(to, to + left, from[left]);
          std::fill(to + right, to + size[0], from[right - 1]);
          if (++y == size[1]) y = 0, ++z;
        }
      }
    });
  }

  void apply(const Band& band, const Layers& from, Layers& to, int channels, const Layers* divisor) override {
    const float* weights = channel(*band.rows, 0);
    const float* divisors = divisor != nullptr ? channel(*divisor, 0) : nullptr;
    for (int number = 0; number < channels; ++number) {
      const float* in = channel(from, number);
      float* out = channel(to, number);
      parallel_for(band.outer * band.outputs, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t line = begin; line < end; ++line) {
          const float* row = weights + line % band.outputs * (band.taps + 1);
          const float* first =
              in + (line / band.outputs * band.inputs + static_cast<std::int64_t>(row[0])) * band.inner;
          if (band.inner > 1) {
            kernels_.weigh_rows(first, band.inner, row + 1, band.taps, band.inner, out + line * band.inner);
          } else {
            out[line] = std::inner_product(first, first + band.taps, row + 1, 0.0F);
          }
        }
        for (std::int64_t at = begin * band.inner; divisors != nullptr && at < end * band.inner; ++at)
          out[at] = divisors[at] > 0 ? out[at] / divisors[at] : 0;
      });
    }
  }

 private:
  std::int64_t rows() const { return grid_.size[1] * grid_.size[2]; }

  float* channel(const Layers& layers, int number) const {
    const auto* array = dynamic_cast<const HostSweepArray*>(&layers);
    if (array == nullptr) return find_channel_(layers, number);
    return array->values.data() + number * (array->values.size() / array->channels);
  }

  SweepJob job_for(Sweep what, const SweepOperands& operands, const portable::SweepSettings& settings) {
    SweepJob job{what,      grid_.dimension,   VolumeView(Image(grid_, nullptr)), pitch_, {},
                 &settings, row_totals_.data()};
    std::ranges::transform(operands, job.operands.begin(), [&](const Layers* layers) {
      return layers != nullptr ? channel(*layers, 0) : nullptr;
    });
    return job;
  }

  /// Shares the rows among the threads, if they repay it. Each piece that `counts` has a histogram to clear
  /// and to add up, so those are few, but small enough for 32 bits.
  void in_pieces(bool counts, const std::function<void(std::int64_t, std::int64_t)>& work) const {
    constexpr std::int64_t kLeastVoxels = 4096;
    const std::int64_t voxels = counts
                                    ? std::clamp(divide_up(grid_.count(), 2 * std::int64_t{thread_count()}),
                                                 kLeastVoxels, kLongestSweepRow)
                                    : kLeastVoxels;
    const std::int64_t each =
        divide_up(rows(), divide_up(rows(), std::max<std::int64_t>(1, voxels / grid_.size[0])));
    if (each == rows()) return parallel_shares(1, [&](int) { work(0, rows()); });
    parallel_for(divide_up(rows(), each), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t piece = begin; piece < end; ++piece)
        work(piece * each, std::min(rows(), (piece + 1) * each));
    });
  }

  const SweepKernels& kernels_;
  Grid grid_;
  std::int64_t pitch_;
  ChannelFinder find_channel_;
  HostArray<float> row_totals_;
};

}  // namespace

std::unique_ptr<Sweeper> make_sweeper(const std::string& instruction_set, int dimension, const Index3& size,
                                      std::int64_t pitch, ChannelFinder find_channel) {
  return std::make_unique<HostSweeper>(sweep_kernels_for(instruction_set), dimension, size, pitch,
                                       std::move(find_channel));
}

}  // namespace voxwarp::cpu
