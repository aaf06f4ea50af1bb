// Resident vectors: the iterate, weighted sums of metrics, and the descent step.
#include <bit>
#include <cstring>

#include "objects.h"

namespace voxwarp::opencl {
namespace {

/// The last word of an iterate's header names the samples of the next evaluation: see kernels/step.cl.
constexpr std::int64_t kNextDraw = kHeaderFloats - 1;
static_assert(sizeof(portable::DescentState) <= kNextDraw * kFloatBytes);

/// A vector, as the kernels of vectors.cl cut it up, with room for two sums from each piece.
class Pieces {
 public:
  Pieces(Device& device, std::int64_t floats)
      : quads(floats / 4),
        count(divide_up(quads, device.target().piece())),
        sums(device.buffer(2 * count * kFloatBytes)),
        device_(device) {}

  Kernel kernel(const char* name) const {
    Kernel made = device_.kernel(basic_program(device_.target()), name);
    made.items_each = device_.target().group;
    return made;
  }
  void run(Kernel& kernel) const { kernel.run(count, device_.target().piece() / 4.0); }

  const std::int64_t quads;
  const std::int64_t count;
  const Buffer sums;

 private:
  Device& device_;
};

const DeviceMetric& metric_of(const WeightedMetric& term) {
  return dynamic_cast<const DeviceMetric&>(*term.metric);
}

class DeviceSum : public DeviceMetric {
 public:
  DeviceSum(Device& device, std::vector<WeightedMetric> metrics, bool relative)
      : DeviceMetric(device, metric_of(metrics.front()).size, std::ssize(metrics)),
        relative_(relative),
        pieces_(device, size) {
    for (WeightedMetric& given : metrics) {
      const Buffer own = metric_of(given).result;
      Term term{std::move(given.metric), pieces_.kernel("square"), pieces_.kernel("weigh_term"),
                pieces_.kernel("add_term")};
      term.square.bind(2, pieces_.quads, own, pieces_.sums);
      term.weigh.bind(0, terms_.size(), given.use, given.weight, pieces_.sums, relative ? pieces_.count : 0,
                      own, terms, result);
      term.add.bind(2, pieces_.quads, terms_.empty(), own, result);
      terms_.push_back(std::move(term));
    }
  }

  void enqueue() override {
    for (Term& term : terms_) {
      term.metric->enqueue();
      if (relative_) pieces_.run(term.square);
      term.weigh.run_once();
      pieces_.run(term.add);
    }
  }

 private:
  struct Term {
    std::unique_ptr<Metric> metric;
    Kernel square, weigh, add;
  };

  bool relative_;
  Pieces pieces_;
  std::vector<Term> terms_;
};

class DeviceDescent : public Descent {
 public:
  DeviceDescent(Device& device, const portable::DescentRule& rule, std::span<const float> inverse_scales,
                const DeviceMetric& metric, const DeviceIterate& iterate)
      : device_(device),
        row_(1 + metric.term_count),
        pieces_(device, iterate.size),
        arguments_{device.upload_one(rule), !inverse_scales.empty(), device.upload(inverse_scales),
                   pieces_.sums, device.zeros(portable::kRememberedSteps * row_ * kFloat4Bytes)},
        descend_(pieces_.kernel("descend")),
        advance_(pieces_.kernel("advance_state")) {
    arguments_.bind(descend_, descend_.bind(2, pieces_.quads, metric.result, iterate.buffer));
    arguments_.bind(advance_, advance_.bind(0, pieces_.quads, metric.result, iterate.buffer, metric.terms,
                                            metric.term_count));
  }

  void enqueue() override {
    pieces_.run(descend_);
    advance_.run_once();
  }

  void enqueue_iterations(Metric& metric, int count) override {
    if (count > 0 && dynamic_cast<DeviceMetric&>(metric).enqueue_with_steps(arguments_, count))
      return advance_.run_once();
    Descent::enqueue_iterations(metric, count);
  }

  std::vector<StepRecord> history(int first, int end) override {
    std::vector<portable::Outcome> rows(portable::kRememberedSteps * row_);
    device_.read(arguments_.history, rows.data(), std::ssize(rows) * kFloat4Bytes);
    std::vector<StepRecord> records;
    for (; first < end; ++first) {
      const auto row = rows.begin() + first % portable::kRememberedSteps * row_;
      records.push_back({std::bit_cast<portable::StepNote>(*row), {row + 1, row + row_}});
    }
    return records;
  }

 private:
  Device& device_;
  std::int64_t row_;
  Pieces pieces_;
  StepArguments arguments_;
  Kernel descend_, advance_;
};

std::vector<float> read_floats(Device& device, const Buffer& buffer, std::int64_t count) {
  std::vector<float> floats(count);
  device.read(buffer, floats.data(), count * kFloatBytes);
  return floats;
}

}  // namespace

DeviceIterate::DeviceIterate(Device& device, std::int64_t floats)
    : size(floats), buffer(device.buffer((kHeaderFloats + 2 * floats) * kFloatBytes)), device_(device) {}

void DeviceIterate::write(const Checkpoint& checkpoint) {
  std::vector<float> floats(kHeaderFloats + 2 * size);
  std::memcpy(floats.data(), &checkpoint.state, sizeof checkpoint.state);
  std::memcpy(&floats[kNextDraw], &checkpoint.state.draw, sizeof checkpoint.state.draw);
  std::copy(checkpoint.parameters.begin(), checkpoint.parameters.end(), floats.begin() + kHeaderFloats);
  std::copy(checkpoint.last_gradient.begin(), checkpoint.last_gradient.end(),
            floats.begin() + kHeaderFloats + size);
  device_.write(buffer, floats.data(), std::ssize(floats) * kFloatBytes);
}

Checkpoint DeviceIterate::read() {
  const std::vector<float> floats = read_floats(device_, buffer, kHeaderFloats + 2 * size);
  const auto parameters = floats.begin() + kHeaderFloats;
  Checkpoint checkpoint{{}, {parameters, parameters + size}, {parameters + size, floats.end()}};
  std::memcpy(&checkpoint.state, floats.data(), sizeof checkpoint.state);
  return checkpoint;
}

DeviceMetric::DeviceMetric(Device& device, std::int64_t floats, std::int64_t summed)
    : size(floats),
      result(device.buffer((kHeaderFloats + floats) * kFloatBytes)),
      term_count(std::max<std::int64_t>(summed, 1)),
      terms(summed > 0 ? device.buffer(summed * kFloat4Bytes) : result),
      device_(device) {}

Evaluation DeviceMetric::read() {
  const std::vector<float> floats = read_floats(device_, result, kHeaderFloats + size);
  Evaluation evaluation{{floats[0], floats[1], floats[2], floats[3]},
                        {floats.begin() + kHeaderFloats, floats.end()}};
  evaluation.terms.assign(term_count, evaluation.outcome);
  if (&terms.handle() != &result.handle())
    device_.read(terms, evaluation.terms.data(), term_count * kFloat4Bytes);
  return evaluation;
}

std::unique_ptr<Metric> make_sum(Device& device, std::vector<WeightedMetric> terms, bool relative) {
  return std::make_unique<DeviceSum>(device, std::move(terms), relative);
}

std::unique_ptr<Descent> make_descent(Device& device, const portable::DescentRule& rule,
                                      std::span<const float> inverse_scales, const DeviceMetric& metric,
                                      const DeviceIterate& iterate) {
  return std::make_unique<DeviceDescent>(device, rule, inverse_scales, metric, iterate);
}

}  // namespace voxwarp::opencl
