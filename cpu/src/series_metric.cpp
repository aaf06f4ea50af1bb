// A metric over the frames of a series. Samples pass through in chunks: each frame measures those that read
// it, the frames' intensities are compared, and each frame pulls its weights back. One thread writes a
// frame's gradient and sums are added in the order of the frames, so results do not depend on the thread
// count.
#include <numeric>

#include "core/parallel.h"
#include "core/series_metric.h"
#include "objects.h"

namespace voxwarp::cpu {
namespace {

/// Calls `work(i)` for each i below `count`, on as many threads as `blocks` of samples keep busy.
template <class Work>
void share_out(std::int64_t count, std::int64_t blocks, const Work& work) {
  constexpr std::int64_t kBlocksEach = 8;
  const auto shares =
      static_cast<int>(std::clamp<std::int64_t>(std::min(count, blocks / kBlocksEach), 1, thread_count()));
  parallel_shares(shares, [&](int share) {
    const Share mine(count, share, shares);
    for (std::int64_t i = mine.begin; i < mine.end; ++i) work(i);
  });
}

using FloatRun = Eigen::Map<Eigen::ArrayXf>;
using BlockArray = Eigen::Array<float, kBlock, 1>;

Eigen::Map<BlockArray, Eigen::Aligned64> array_of(Floats& column) {
  return Eigen::Map<BlockArray, Eigen::Aligned64>(column.at);
}

class SeriesMetric : public HostMetric {
 public:
  SeriesMetric(const Kernels& kernels, const SeriesMetricSpec& spec, const HostIterate& at)
      : HostMetric(at.parameters.size()),
        kernels_(kernels),
        at_(at),
        stacked_(spec.stacked),
        masks_(spec.moving_masks),
        fixed_mask_(spec.fixed_mask),
        layout_(spec),
        s_(layout_.constants),
        drawing_{.layout = &layout_.shared,
                 .fixed_mask = fixed_mask_ ? fixed_mask_->words().data() : nullptr},
        samples_(layout_.shared.constants.sampling.count),
        chunk_(series_chunk(samples_, s_.slots)),
        drawn_(chunk_ / kBlock),
        blocks_(drawn_.size() * s_.slots + (s_.random != 0 ? s_.frames : 0)),
        sample_of_(s_.random != 0 ? blocks_.size() : 0),
        starts_(s_.frames + 1),
        means_(drawn_.size()),
        shares_(drawn_.size()),
        columns_(s_.measure == portable::kComponents ? drawn_.size() * (s_.frames + 1) : 0),
        costs_(s_.frames),
        blended_(s_.blended != 0 ? s_.frames * layout_.frame_floats() : 0),
        own_gradients_(blended_.size()) {
    const float* voxels = image_of(stacked_)->voxels.data();
    for (int frame = 0; frame < s_.frames; ++frame) {
      jobs_.push_back(
          {.layout = &layout_.frames[frame],
           .moving = VolumeView(Image(spec.moving, voxels + frame * spec.moving.count())),
           .moving_mask = masks_.empty() ? nullptr : masks_[frame % masks_.size()]->words().data(),
           .points =
               (s_.blended != 0 ? blended_.data() : at.parameters.data()) + frame * layout_.frame_floats(),
           .fit = {.by_fixed = 1}});
    }
  }

  void enqueue() override {
    start_frames();
    const std::int64_t chunks = std::max<std::int64_t>(1, divide_up(samples_, chunk_));
    const bool components = s_.measure == portable::kComponents;
    drawn_count_ = valid_count_ = 0;
    if (components) {
      gram_.assign(columns_.size() / drawn_.size() * (s_.frames + 1), 0);
      for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
        measure(chunk);
        add_to_gram();
      }
      fit_ = fit_components(gram_, s_.frames);
    }
    std::fill(costs_.begin(), costs_.end(), 0);
    for (std::int64_t chunk = chunks - 1; chunk >= 0; --chunk) {
      const bool first = chunk == chunks - 1;
      if (!components || !first) measure(chunk);
      count_samples();
      share_out(s_.frames, starts_.back(), [&](std::int64_t frame) { pull_back(frame, first); });
    }
    const double each = components ? 1 : 1 / std::max(valid_count_, 1.0);
    conclude(static_cast<float>(each));
    const double cost = components ? fit_.cost : each * std::accumulate(costs_.begin(), costs_.end(), 0.0);
    outcome = portable::series_outcome(&layout_.shared.constants.sampling, drawn_count_, valid_count_, cost);
  }

 private:
  void start_frames() {
    const std::int64_t floats = layout_.frame_floats();
    if (layout_.shared.spline && s_.blended == 0) return;
    share_out(s_.frames, s_.frames * divide_up(floats, kFloatsLikeABlock), [&](std::int64_t frame) {
      MetricJob& job = jobs_[frame];
      if (s_.blended == 0) {
        job.change =
            portable::linear_change(&job.layout->constants.linear, job.layout->dimension, job.points);
        return;
      }
      const portable::Blend& blend = layout_.blends[frame];
      const auto term = [&](int tap) {
        return blend.weight[tap] *
               Eigen::Map<const Eigen::ArrayXf>(at_.parameters.data() + blend.knot[tap] * floats, floats);
      };
      FloatRun(&blended_[frame * floats], floats) = term(0) + term(1) + term(2) + term(3);
    });
  }

  void measure(std::int64_t chunk) {
    const std::int64_t first = chunk * chunk_;
    const std::int64_t count = std::min(chunk_, samples_ - first);
    used_ = divide_up(count, kBlock);
    share_out(divide_up(count, kBatch), used_, [&](std::int64_t batch) {
      const std::int64_t done = batch * kBatch;
      kernels_.draw(drawing_, at_.state.draw, first + done,
                    static_cast<int>(std::min<std::int64_t>(kBatch, count - done)), &drawn_[done / kBlock]);
    });
    if (s_.random != 0) {
      deal();
    } else {
      for (int frame = 0; frame <= s_.frames; ++frame) starts_[frame] = frame * used_;
    }
    share_out(starts_.back(), starts_.back(), [&](std::int64_t b) {
      const auto frame = std::upper_bound(starts_.begin(), starts_.end(), b) - starts_.begin() - 1;
      SampleBlock& block = blocks_[b];
      const SampleBlock& source = s_.random != 0 ? block : drawn_[b - starts_[frame]];
      block.count = source.count;
      block.first_plane = 0;
      block.last_plane = kEveryPlane;
      if (block.count > 0) {
        kernels_.measure_frame(jobs_[frame], s_.measure == portable::kSeriesDisplacement, source.index,
                               block);
      } else {
        block.moving = block.bent = {};
      }
    });
    s_.measure == portable::kComponents ? gather_columns() : find_means();
  }

  /// Gives each frame blocks of the samples that have picked it.
  void deal() {
    picks_.clear();
    std::vector<std::int64_t> next(s_.frames);
    for (const SampleBlock& block : drawn_.span().first(used_)) {
      for (int i = 0; i < block.count; ++i) {
        const portable::Random4 key =
            portable::pick_key(&layout_.shared.constants.sampling, at_.state.draw, at_.state.iteration,
                               portable::make4(block.index[0][i], block.index[1][i], block.index[2][i], 0));
        for (int slot = 0; slot < s_.slots; ++slot)
          ++next[picks_.emplace_back(portable::picked_frame(&s_, key, slot))];
      }
    }
    for (int frame = 0; frame < s_.frames; ++frame) {
      starts_[frame + 1] = starts_[frame] + divide_up(next[frame], kBlock);
      for (std::int64_t b = starts_[frame]; b < starts_[frame + 1]; ++b, next[frame] -= kBlock)
        blocks_[b].count = static_cast<int>(std::min<std::int64_t>(kBlock, next[frame]));
      if (starts_[frame + 1] > starts_[frame]) {
        blocks_[starts_[frame + 1] - 1].index = {};
        sample_of_[starts_[frame + 1] - 1] = {};
      }
      next[frame] = starts_[frame] * kBlock;
    }
    const int* pick = picks_.data();
    for (int b = 0; b < used_; ++b) {
      for (int i = 0; i < drawn_[b].count; ++i) {
        for (int slot = 0; slot < s_.slots; ++slot) {
          const auto to = static_cast<std::size_t>(next[*pick++]++);
          for (int axis = 0; axis < 3; ++axis)
            blocks_[to / kBlock].index[axis].at[to % kBlock] = drawn_[b].index[axis][i];
          sample_of_[to / kBlock].at[to % kBlock] = b * kBlock + i;
        }
      }
    }
  }

  static float& of_sample(HostArray<Floats>& values, unsigned sample) {
    return values[sample / kBlock].at[sample % kBlock];
  }

  /// Of each sample, the mean over its valid frames and the share of one of those, which is 0 if there are
  /// none.
  void find_means() {
    std::fill_n(means_.data(), used_, Floats{});
    std::fill_n(shares_.data(), used_, Floats{});
    for (int frame = 0; frame < s_.frames; ++frame) {
      const float weight = portable::frame_weight(&s_, frame);
      for (std::int64_t b = starts_[frame]; b < starts_[frame + 1]; ++b) {
        SampleBlock& block = blocks_[b];
        if (s_.random == 0) {
          array_of(means_[b - starts_[frame]]) += array_of(block.moving);
          array_of(shares_[b - starts_[frame]]) += array_of(block.bent);
          continue;
        }
        for (int i = 0; i < block.count; ++i) {
          of_sample(means_, sample_of_[b][i]) += weight * block.moving[i];
          of_sample(shares_, sample_of_[b][i]) += weight * block.bent[i];
        }
      }
    }
    for (std::int64_t b = 0; b < used_; ++b) {
      for (float& share : shares_[b].at) share = share > 0 ? 1 / share : 0;
      array_of(means_[b]) *= array_of(shares_[b]);
    }
  }

  /// The intensities of one block of samples in each frame, then a 1. All are 0 unless every frame is valid.
  std::span<Floats> columns_of(std::int64_t b) {
    return columns_.span().subspan(b * (s_.frames + 1), s_.frames + 1);
  }

  void gather_columns() {
    share_out(used_, starts_.back() / 16, [&](std::int64_t b) {
      auto valid = array_of(shares_[b]);
      valid.setOnes();
      for (int frame = 0; frame < s_.frames; ++frame) valid *= array_of(blocks_[starts_[frame] + b].bent);
      for (int frame = 0; frame < s_.frames; ++frame)
        array_of(columns_of(b)[frame]) = array_of(blocks_[starts_[frame] + b].moving) * valid;
      columns_of(b).back() = shares_[b];
    });
  }

  void add_to_gram() {
    const int width = s_.frames + 1;
    share_out(width, starts_.back() * width / 256, [&](std::int64_t turn) {
      const std::int64_t row = turn % 2 == 0 ? turn / 2 : width - 1 - turn / 2;  // Short and long in turn.
      for (std::int64_t b = 0; b < used_; ++b)
        kernels_.add_products(columns_of(b)[row], columns_of(b).first(row + 1), &gram_[row * width]);
    });
  }

  void count_samples() {
    for (std::int64_t b = 0; b < used_; ++b) {
      drawn_count_ += drawn_[b].count;
      valid_count_ += static_cast<double>((array_of(shares_[b]) > 0).count());
    }
  }

  /// Leaves d(cost)/d(intensity) in a block's `fixed`, and returns its share of the cost. Unless the measure
  /// is of components, both still lack the division by the number of valid samples.
  float weigh(std::int64_t frame, std::int64_t b) {
    SampleBlock& block = blocks_[b];
    const std::int64_t own = b - starts_[frame];
    if (s_.measure == portable::kComponents) {
      kernels_.blend_columns(columns_of(own), &fit_.table[frame * (s_.frames + 1)], block.fixed);
      return 0;
    }
    if (s_.measure == portable::kSeriesDisplacement) {
      block.fixed = block.bent;
      return array_of(block.moving).sum();
    }
    Floats means, shares;
    for (int i = 0; s_.random != 0 && i < kBlock; ++i) {
      means[i] = of_sample(means_, sample_of_[b][i]);
      shares[i] = of_sample(shares_, sample_of_[b][i]) * portable::frame_weight(&s_, static_cast<int>(frame));
    }
    const BlockArray deviation =
        (array_of(block.moving) - array_of(s_.random != 0 ? means : means_[own])) * array_of(block.bent);
    array_of(block.fixed) = 2 * deviation * array_of(s_.random != 0 ? shares : shares_[own]);
    return (deviation * array_of(block.fixed)).sum() / 2;
  }

  void pull_back(std::int64_t frame, bool clear) {
    const MetricJob& job = jobs_[frame];
    const std::int64_t floats = layout_.frame_floats();
    float* own = (s_.blended != 0 ? own_gradients_.data() : gradient.data()) + frame * floats;
    if (clear) std::fill_n(own, floats, 0.0F);
    portable::Affine4 by_entry{};
    for (std::int64_t b = starts_[frame]; b < starts_[frame + 1]; ++b) {
      SampleBlock& block = blocks_[b];
      if (block.count == 0) continue;
      costs_[frame] += weigh(frame, b);
      if (job.layout->spline) {
        kernels_.scatter(job, block, nullptr, 0, kEveryPlane, own);
        continue;
      }
      kernels_.pull_linear(job, block);
      for (int column = 0; column < 4; ++column) by_entry.column[column] += block.pull.column[column];
    }
    for (int p = 0; !job.layout->spline && p < floats; ++p)
      own[p] += portable::linear_gradient(&job.layout->constants.linear, job.layout->dimension, job.points,
                                          &by_entry, p);
  }

  /// From the frames' gradients to the knots'.
  void conclude(float factor) {
    const std::int64_t floats = layout_.frame_floats();
    const std::int64_t pieces = divide_up(floats, kFloatsLikeABlock);
    share_out(pieces, pieces * s_.frames / 4, [&](std::int64_t piece) {
      const std::int64_t first = piece * kFloatsLikeABlock;
      const std::int64_t length = std::min(kFloatsLikeABlock, floats - first);
      const auto of_knot = [&](int knot) {
        return FloatRun(gradient.data() + knot * floats + first, length);
      };
      for (int knot = 0; s_.blended != 0 && knot < s_.knots; ++knot) of_knot(knot).setZero();
      for (std::int64_t frame = 0; frame < std::ssize(layout_.blends); ++frame) {
        const portable::Blend& blend = layout_.blends[frame];
        for (int tap = 0; tap < 4; ++tap)
          of_knot(blend.knot[tap]) +=
              blend.weight[tap] * FloatRun(&own_gradients_[frame * floats + first], length);
      }
      float storage[kFloatsLikeABlock] = {};
      FloatRun sum(storage, length);
      for (int knot = 0; s_.subtract_mean != 0 && knot < s_.knots; ++knot) sum += of_knot(knot);
      for (int knot = 0; knot < s_.knots; ++knot)
        of_knot(knot) = (of_knot(knot) - sum * (1 / static_cast<float>(s_.knots))) * factor;
    });
  }

  static constexpr int kEveryPlane = 1 << 30;
  static constexpr std::int64_t kFloatsLikeABlock = 1024;  ///< A pass over these takes about as long.

  const Kernels& kernels_;
  const HostIterate& at_;
  VolumePtr stacked_;
  std::vector<std::shared_ptr<const Mask>> masks_;
  std::shared_ptr<const Mask> fixed_mask_;
  SeriesLayout layout_;
  const portable::SeriesConstants& s_;
  MetricJob drawing_;
  std::vector<MetricJob> jobs_;
  std::int64_t samples_, chunk_;

  // Of the chunk in hand.
  HostArray<SampleBlock> drawn_;
  std::int64_t used_ = 0;
  HostArray<SampleBlock> blocks_;
  HostArray<Ints> sample_of_;         ///< Beside `blocks_`, if samples pick their frames.
  std::vector<std::int64_t> starts_;  ///< Of each frame's blocks.
  std::vector<int> picks_;
  HostArray<Floats> means_, shares_, columns_;

  std::vector<double> costs_, gram_;
  ComponentFit fit_;
  double drawn_count_ = 0, valid_count_ = 0;
  HostArray<float> blended_, own_gradients_;
};

}  // namespace

std::unique_ptr<Metric> make_series_metric(const Kernels& kernels, const SeriesMetricSpec& spec,
                                           const HostIterate& at) {
  return std::make_unique<SeriesMetric>(kernels, spec, at);
}

}  // namespace voxwarp::cpu
