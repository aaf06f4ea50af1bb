// Passes over whole vectors: weighted sums of metrics, and the descent step.
#include "core/parallel.h"
#include "objects.h"

namespace voxwarp::cpu {
namespace {

HostMetric& host(const WeightedMetric& term) { return dynamic_cast<HostMetric&>(*term.metric); }

double squared_norm(const PaddedVector& vector) {
  return Eigen::Map<const Eigen::VectorXf>(vector.data(), std::ssize(vector)).cast<double>().squaredNorm();
}

class HostSum : public HostMetric {
 public:
  HostSum(std::vector<WeightedMetric> terms, bool relative)
      : HostMetric(host(terms.front()).gradient.size()), terms_(std::move(terms)), relative_(relative) {}

  void enqueue() override {
    for (const WeightedMetric& term : terms_) term.metric->enqueue();
    const double first_square = relative_ ? squared_norm(host(terms_.front()).gradient) : 0;
    gradient.clear();
    outcome = {0, 1};
    for (const WeightedMetric& term : terms_) {
      const HostMetric& part = host(term);
      outcome.valid_share = std::min(outcome.valid_share, part.outcome.valid_share);
      if (!term.use) continue;
      const float weight =
          relative_ ? portable::relative_weight(term.weight, first_square, squared_norm(part.gradient))
                    : term.weight;
      outcome.value += weight * part.outcome.value;
      for (std::size_t i = 0; i < gradient.size(); ++i)
        gradient.data()[i] += weight * part.gradient.data()[i];
    }
  }

  std::vector<portable::Outcome> terms() const override {
    std::vector<portable::Outcome> outcomes;
    outcomes.reserve(terms_.size());
    for (const WeightedMetric& term : terms_) outcomes.push_back(host(term).outcome);
    return outcomes;
  }

 private:
  std::vector<WeightedMetric> terms_;
  bool relative_;
};

class HostDescent : public Descent {
 public:
  HostDescent(const Kernels& kernels, const portable::DescentRule& rule,
              std::span<const float> inverse_scales, const HostMetric& metric, HostIterate& iterate)
      : kernels_(kernels),
        rule_(rule),
        scales_(inverse_scales.size()),
        metric_(metric),
        iterate_(iterate),
        sums_(divide_up(std::ssize(iterate.parameters), kPiece)),
        records_(portable::kRememberedSteps) {
    scales_.assign(inverse_scales);
  }

  void enqueue() override {
    double inner = 0;
    if (portable::takes_step(&rule_, iterate_.state, metric_.outcome)) {
      const float gain = portable::gain_at(&rule_, iterate_.state);
      const auto size = static_cast<std::int64_t>(iterate_.parameters.padded_size());
      const int shares =
          static_cast<int>(std::clamp<std::int64_t>(size / kFloatsPerShare, 1, thread_count()));
      parallel_shares(shares, [&](int share) {
        const Share pieces(std::ssize(sums_), share, shares);
        for (std::int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
          const std::int64_t at = piece * kPiece;
          sums_[piece] =
              kernels_.step(metric_.gradient.data() + at, scales_.size() > 0 ? scales_.data() + at : nullptr,
                            gain, std::min(kPiece, size - at), iterate_.parameters.data() + at,
                            iterate_.last_gradient.data() + at);
        }
      });
      double square = 0;
      for (const StepSums& sums : sums_) {
        inner += sums.inner;
        square += sums.square;
      }
      records_[iterate_.state.iteration % records_.size()] = {
          {metric_.outcome.value, iterate_.state.time, gain, static_cast<float>(std::sqrt(square))},
          metric_.terms()};
    }
    iterate_.state = portable::advance(&rule_, iterate_.state, metric_.outcome, inner);
  }

  std::vector<StepRecord> history(int first, int end) override {
    std::vector<StepRecord> records;
    for (; first < end; ++first) records.push_back(records_[first % records_.size()]);
    return records;
  }

 private:
  /// Fixed, so that the inner product does not depend on the threads.
  static constexpr std::int64_t kPiece = 1024;
  static constexpr std::int64_t kFloatsPerShare = 4096;

  const Kernels& kernels_;
  portable::DescentRule rule_;
  PaddedVector scales_;
  const HostMetric& metric_;
  HostIterate& iterate_;
  std::vector<StepSums> sums_;
  std::vector<StepRecord> records_;
};

}  // namespace

std::unique_ptr<Metric> make_sum(std::vector<WeightedMetric> terms, bool relative) {
  return std::make_unique<HostSum>(std::move(terms), relative);
}

std::unique_ptr<Descent> make_descent(const Kernels& kernels, const portable::DescentRule& rule,
                                      std::span<const float> inverse_scales, const HostMetric& metric,
                                      HostIterate& iterate) {
  return std::make_unique<HostDescent>(kernels, rule, inverse_scales, metric, iterate);
}

}  // namespace voxwarp::cpu
