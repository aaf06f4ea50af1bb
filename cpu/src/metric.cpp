// One evaluation is two passes over the samples: measure, and pull back. Results do not depend on the thread
// count: sums are kept per block and added in order, histogram counts are exact, and each lattice plane is
// written by one thread, in the order of the samples.
#include "core/parallel.h"
#include "objects.h"

namespace voxwarp::cpu {
namespace {

using Totals = std::array<double, portable::kTotalCount>;

/// Below this, waking another thread costs more than it saves.
constexpr std::int64_t kBlocksPerShare = 2;

int shares_for(std::int64_t blocks) {
  return static_cast<int>(std::clamp<std::int64_t>(blocks / kBlocksPerShare, 1, thread_count()));
}

/// Keeps samples drawn. Small sets are drawn several ahead, one for each thread at a time, since they do not
/// depend on the parameters. A set too large to keep is passed through in windows.
class SampleStore {
 public:
  SampleStore(const Kernels& kernels, const MetricJob& job)
      : kernels_(kernels),
        job_(job),
        random_(portable::is_random(&job.layout->constants.sampling)),
        samples_(job.layout->constants.sampling.count),
        window_blocks_(std::clamp<std::int64_t>(divide_up(samples_, kBlock), 1, kSamplesPerWindow / kBlock)),
        capacity_(random_ && windows() == 1 ? std::max<std::int64_t>(1, sets_ahead(samples_)) : 1),
        blocks_(window_blocks_ * capacity_) {}

  std::int64_t windows() const { return divide_up(samples_, kSamplesPerWindow); }
  std::int64_t window_blocks() const { return window_blocks_; }

  std::span<SampleBlock> get(std::uint32_t set, std::int64_t window) {
    if (!random_) set = 0;
    const std::int64_t first = window * kSamplesPerWindow;
    const std::int64_t count = std::min(kSamplesPerWindow, samples_ - first);
    if (window != window_ || set - first_set_ >= sets_) {
      sets_ =
          sets_ > 0 && set == first_set_ + sets_ ? capacity_ : 1;  // Only a run of sets is worth following.
      first_set_ = set;
      window_ = window;
      const std::int64_t batches = divide_up(count, kBatch);
      parallel_for(sets_ * batches, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t task = begin; task < end; ++task) {
          const std::int64_t ahead = task / batches;
          const std::int64_t done = task % batches * kBatch;
          kernels_.draw(job_, set + ahead, first + done,
                        static_cast<int>(std::min<std::int64_t>(kBatch, count - done)),
                        &blocks_[ahead * window_blocks_ + done / kBlock]);
        }
      });
    }
    return blocks_.span().subspan((set - first_set_) * window_blocks_, divide_up(count, kBlock));
  }

 private:
  static constexpr std::int64_t kSamplesPerWindow = std::int64_t{1} << 19;
  static std::int64_t sets_ahead(std::int64_t samples) {
    return 2 * std::int64_t{thread_count()} / divide_up(samples, kBatch);
  }

  const Kernels& kernels_;
  const MetricJob& job_;
  bool random_;
  std::int64_t samples_;
  std::int64_t window_blocks_;
  std::int64_t capacity_;
  HostArray<SampleBlock> blocks_;
  std::int64_t window_ = 0;
  std::uint32_t first_set_ = 0;
  std::int64_t sets_ = 0;
};

/// The joint histogram: a copy for each share, and the table of weights that comes of their sum.
class JointHistogram {
 public:
  explicit JointHistogram(const portable::Similarity& similarity)
      : similarity_(similarity),
        cells_(portable::has_histogram(similarity.kind) ? portable::histogram_cells(&similarity) : 0),
        table_(cells_ + kApart) {}

  void prepare(int shares) {
    while (std::ssize(counts_) < shares) copies_.push_back(counts_.emplace_back(cells_ + kApart).data());
  }
  double* counts(int share) { return cells_ > 0 ? copies_[share] : nullptr; }
  const float* table() const { return table_.data(); }

  /// Returns the cost, fills the table, and clears the counts.
  float finish(const Kernels& kernels, double samples, float weight) {
    return kernels.weigh_histogram(similarity_, copies_, samples, weight, table_.data());
  }

 private:
  static constexpr int kApart = 16;  // Keeps the copies off each other's cache lines.

  const portable::Similarity& similarity_;
  int cells_;
  std::vector<std::vector<double>> counts_;
  std::vector<double*> copies_;
  std::vector<float> table_;
};

class SampledMetric : public HostMetric {
 public:
  SampledMetric(const Kernels& kernels, const MetricSpec& spec, const HostIterate& at)
      : HostMetric(at.parameters.size()),
        kernels_(kernels),
        at_(at),
        fixed_(spec.fixed),
        moving_(spec.moving),
        foreground_(spec.foreground),
        layout_(spec),
        job_{.layout = &layout_,
             .fixed = VolumeView(*image_of(fixed_.volume)),
             .moving = VolumeView(*image_of(moving_.volume)),
             .fixed_mask = fixed_.mask ? fixed_.mask->words().data() : nullptr,
             .moving_mask = moving_.mask ? moving_.mask->words().data() : nullptr,
             .foreground = foreground_ ? foreground_->words().data() : nullptr,
             .points = at.parameters.data()},
        samples_(kernels, job_),
        histogram_(layout_.constants.similarity),
        adjoints_per_block_(std::int64_t{kBlock} *
                            portable::adjoint_count(layout_.constants.bending, layout_.dimension)),
        adjoints_(samples_.window_blocks() * adjoints_per_block_) {
    job_.table = histogram_.table();
    histogram_.prepare(1);
  }

  void enqueue() override {
    const portable::MetricConstants& c = layout_.constants;
    if (layout_.kernel) {
      start_kernel();
    } else if (!layout_.spline) {
      job_.change = portable::linear_change(&c.linear, layout_.dimension, at_.parameters.data());
    }

    Totals totals{};
    for (std::int64_t window = 0; window < samples_.windows(); ++window) {
      const std::span<SampleBlock> blocks = samples_.get(at_.state.draw, window);
      measure(blocks, true);
      for (const SampleBlock& block : blocks) {
        for (std::size_t n = 0; n < totals.size(); ++n) totals[n] += block.totals[n];
      }
    }
    weigh(totals);

    Eigen::Matrix4d by_entry = Eigen::Matrix4d::Zero();
    for (std::int64_t window = samples_.windows() - 1; window >= 0; --window) {
      const std::span<SampleBlock> blocks = samples_.get(at_.state.draw, window);
      const bool still_measured = window == samples_.windows() - 1;
      if (!still_measured) measure(blocks, false);
      if (layout_.spline) {
        scatter(blocks, still_measured);
      } else {
        by_entry += pull_linear(blocks);
        if (layout_.kernel) pull_landmarks(blocks);
      }
    }
    if (layout_.spline) return;
    if (layout_.kernel) {
      for (int column = 0; column < 4; ++column) by_weight_.emplace_back(by_entry.col(column).head<3>());
      const std::vector<double> slopes = layout_.kernel->pull_back(by_weight_);
      std::transform(slopes.begin(), slopes.end(), gradient.data(),
                     [](double slope) { return static_cast<float>(slope); });
      return;
    }
    portable::Affine4 entries{};
    for (int column = 0; column < 4; ++column)
      entries.column[column] = to_float4(by_entry.col(column).head<3>());
    for (int p = 0; p < portable::kMaxLinearParameters; ++p) {
      gradient.data()[p] =
          portable::linear_gradient(&c.linear, layout_.dimension, at_.parameters.data(), &entries, p);
    }
  }

 private:
  void start_kernel() {
    const std::size_t landmarks = layout_.kernel->landmarks().size();
    const float* first = at_.parameters.data();
    kernel_points_ =
        kernel_points(*layout_.kernel, std::vector<double>(first, first + landmarks * layout_.dimension));
    job_.points = reinterpret_cast<const float*>(kernel_points_.data());
    by_weight_.assign(landmarks, Vec3::Zero());
  }

  void pull_landmarks(std::span<const SampleBlock> blocks) {
    parallel_for(std::ssize(by_weight_), [&](std::int64_t begin, std::int64_t end) {
      for (const SampleBlock& block : blocks) {
        for (std::int64_t landmark = begin; block.count > 0 && landmark < end; ++landmark) {
          const portable::float4 part = kernels_.pull_landmark(job_, block, static_cast<int>(landmark));
          by_weight_[landmark] += Vec3(part[0], part[1], part[2]);
        }
      }
    });
  }

  void measure(std::span<SampleBlock> blocks, bool count) {
    const int shares = shares_for(std::ssize(blocks));
    histogram_.prepare(shares);
    parallel_shares(shares, [&](int share) {
      const Share mine(std::ssize(blocks), share, shares);
      for (std::int64_t b = mine.begin; b < mine.end; ++b) {
        kernels_.measure(job_, blocks[b], adjoints_.data() + b * adjoints_per_block_,
                         count ? histogram_.counts(share) : nullptr);
      }
    });
  }

  void weigh(const Totals& totals) {
    const portable::MetricConstants& c = layout_.constants;
    float value = 0;
    if (portable::has_histogram(c.similarity.kind)) {
      value = histogram_.finish(kernels_, totals[portable::kValid], c.similarity_weight);
    } else {
      job_.fit = portable::fit_moments(&c.similarity, totals.data(), c.similarity_weight);
      value = job_.fit.value;
    }
    job_.bending_factor = portable::bending_factor(&c, totals.data());
    outcome = portable::outcome_of(&c, totals.data(), value);
  }

  Eigen::Matrix4d pull_linear(std::span<SampleBlock> blocks) {
    // These are the shares that measured the blocks, so each thread still has its own in its cache.
    const int shares = shares_for(std::ssize(blocks));
    parallel_shares(shares, [&](int share) {
      const Share mine(std::ssize(blocks), share, shares);
      for (std::int64_t b = mine.begin; b < mine.end; ++b) kernels_.pull_linear(job_, blocks[b]);
    });
    Eigen::Matrix4d sum = Eigen::Matrix4d::Zero();
    for (const SampleBlock& block : blocks) {
      sum += Eigen::Map<const Eigen::Matrix4f>(reinterpret_cast<const float*>(&block.pull)).cast<double>();
    }
    return sum;
  }

  /// Gives each share the lattice planes under an equal number of blocks.
  void scatter(std::span<SampleBlock> blocks, bool clear) {
    const int planes = layout_.constants.active.lattice.size[layout_.dimension - 1];
    middles_.clear();
    for (const SampleBlock& block : blocks) {
      if (block.count > 0)
        middles_.push_back(std::min(planes, (block.first_plane + block.last_plane) / 2 + 2));
    }
    std::sort(middles_.begin(), middles_.end());
    const int shares = shares_for(std::ssize(middles_));
    const auto border = [&](int share) {
      return share == 0 ? 0 : share == shares ? planes : middles_[middles_.size() * share / shares];
    };
    const std::int64_t plane_floats = layout_.parameter_count / planes;
    parallel_shares(shares, [&](int share) {
      const int first = border(share);
      const int end = border(share + 1);
      if (clear)
        std::fill(gradient.data() + first * plane_floats, gradient.data() + end * plane_floats, 0.0F);
      for (std::int64_t b = 0; b < std::ssize(blocks); ++b) {
        kernels_.scatter(job_, blocks[b], adjoints_.data() + b * adjoints_per_block_, first, end,
                         gradient.data());
      }
    });
  }

  const Kernels& kernels_;
  const HostIterate& at_;
  MetricImage fixed_, moving_;
  std::shared_ptr<const Mask> foreground_;
  MetricLayout layout_;
  MetricJob job_;
  SampleStore samples_;
  JointHistogram histogram_;
  std::int64_t adjoints_per_block_;
  HostArray<portable::float4> adjoints_;
  std::vector<int> middles_;
  std::vector<portable::float4> kernel_points_;
  std::vector<Vec3> by_weight_;
};

}  // namespace

std::unique_ptr<Metric> make_metric(const Kernels& kernels, const MetricSpec& spec, const HostIterate& at) {
  return std::make_unique<SampledMetric>(kernels, spec, at);
}

}  // namespace voxwarp::cpu
