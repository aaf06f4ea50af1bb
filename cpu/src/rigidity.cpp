#include "core/parallel.h"
#include "objects.h"

namespace voxwarp::cpu {
namespace {

class HostRigidity : public HostMetric {
 public:
  HostRigidity(const Kernels& kernels, const RigiditySpec& spec, const HostIterate& at)
      : HostMetric(at.parameters.size()),
        kernels_(kernels),
        spec_(spec),
        adjoints_(spec.lattice.count() * portable::rigidity_adjoints(spec.lattice.dimension)),
        sums_(divide_up(spec.lattice.count(), kPointsEach)),
        job_{.constants = rigidity_constants(spec),
             .dimension = spec.lattice.dimension,
             .count = static_cast<int>(spec.lattice.count()),
             .points = reinterpret_cast<const portable::float4*>(at.parameters.data()),
             .fixed = spec_.fixed.data(),
             .moving = spec.moving ? spec.moving->voxels.data() : nullptr,
             .adjoints = adjoints_.data()} {}

  void enqueue() override {
    parallel_for(std::ssize(sums_), [&](std::int64_t begin, std::int64_t end) {
      for (auto piece = static_cast<int>(begin); piece < end; ++piece) {
        sums_[piece] = kernels_.measure_rigidity(job_, piece * kPointsEach,
                                                 std::min(job_.count, (piece + 1) * kPointsEach));
      }
    });
    double rigid = 0;
    double energy = 0;
    for (const portable::float4 sum : sums_) {
      rigid += sum[0];
      energy += sum[1];
    }
    outcome = portable::rigidity_outcome(&job_.constants, rigid, energy);
    parallel_for(std::ssize(gradient) / 4, [&](std::int64_t begin, std::int64_t end) {
      kernels_.gather_rigidity(job_, static_cast<int>(begin), static_cast<int>(end),
                               portable::rigidity_scale(&job_.constants, rigid),
                               reinterpret_cast<portable::float4*>(gradient.data()));
    });
  }

 private:
  static constexpr int kPointsEach = 128;  // Fixed, so that the sums do not depend on the threads.

  const Kernels& kernels_;
  RigiditySpec spec_;
  HostArray<portable::float4> adjoints_;
  std::vector<portable::float4> sums_;
  RigidityJob job_;
};

}  // namespace

std::unique_ptr<Metric> make_rigidity(const Kernels& kernels, const RigiditySpec& spec,
                                      const HostIterate& at) {
  return std::make_unique<HostRigidity>(kernels, spec, at);
}

}  // namespace voxwarp::cpu
