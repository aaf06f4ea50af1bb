#include "registration/cost_model.h"

#include <fmt/core.h>

#include <cmath>

#include "registration/device_choice.h"

namespace voxwarp {
namespace {

std::string cost_key(const char* what, const opencl::DeviceInfo& gpu) {
  return fmt::format("{} {}, {}, driver {}", what, gpu.name, format_bytes(gpu.limits.memory), gpu.driver);
}

/// How many of the CPU's cores a GPU is worth. Compute units do not compare across vendors, but the kernels
/// are bound by memory, whose bandwidth grows with its size: from 100 GB/s at 2 GiB to 3,000 at 80.
double cores_worth(const opencl::DeviceInfo& gpu) {
  constexpr double kCoresAtOneGibibyte = 6, kGrowth = 0.8, kIntegratedCores = 4;
  if (gpu.limits.unified_memory) return kIntegratedCores;
  return kCoresAtOneGibibyte * std::pow(std::ldexp(static_cast<double>(gpu.limits.memory), -30), kGrowth);
}

}  // namespace

Workload Workload::of(std::span<const Operation> operations) {
  Workload sum;
  for (const Operation& operation : operations) sum += {operation.core_seconds, operation.gpu_seconds};
  return sum;
}

Workload& Workload::operator+=(const Workload& other) {
  core_seconds += other.core_seconds;
  gpu_seconds += other.gpu_seconds;
  return *this;
}

std::string CostModel::work_key(const opencl::DeviceInfo* gpu) const {
  // The threads count for a GPU too. They do the host's part of the work, and a run with few of them is
  // usually one of a batch's workers, which wait for each other on the GPU.
  const std::string what = fmt::format("times the guess with {} threads on", threads_);
  return gpu != nullptr ? cost_key(what.c_str(), *gpu) : fmt::format("{} {}", what, cpu_instruction_set());
}

double CostModel::guess(const opencl::DeviceInfo* gpu, const Workload& work) const {
  // The share of the CPU's time that more threads do not shorten: waiting for each other, and for memory.
  constexpr double kSerialShare = 0.08;
  if (gpu == nullptr) return work.core_seconds * (kSerialShare + (1 - kSerialShare) / threads_);
  return work.gpu_seconds + work.core_seconds / cores_worth(*gpu);
}

double CostModel::seconds_on_cpu(const Workload& work) const {
  return measured_.find(work_key(nullptr)).value_or(1) * guess(nullptr, work);
}

double CostModel::seconds_on(const opencl::DeviceInfo& gpu, const Workload& work) const {
  const std::optional<double> factor = measured_.find(work_key(&gpu));
  return !factor && gpu.limits.unified_memory ? HUGE_VAL : factor.value_or(1) * guess(&gpu, work);
}

double CostModel::seconds_to_start(const opencl::DeviceInfo& gpu, int programs) const {
  constexpr double kOpening = 0.4, kCompiling = 1;  // As with NVIDIA's driver.
  return std::max(kQuickestStart, measured_.find(cost_key("seconds to open", gpu)).value_or(kOpening)) +
         programs * measured_.find(cost_key("seconds to compile for", gpu)).value_or(kCompiling);
}

void CostModel::record_work(const opencl::DeviceInfo* gpu, const Workload& work, double seconds) {
  constexpr double kLeastCoreSeconds = 0.5;
  if (work.core_seconds >= kLeastCoreSeconds && seconds > 0)
    measured_.record(work_key(gpu), seconds / guess(gpu, work));
}

void CostModel::record_opening(const opencl::DeviceInfo& gpu, double seconds) {
  if (seconds > 0) measured_.record(cost_key("seconds to open", gpu), seconds);
}

void CostModel::record_compiling(const opencl::DeviceInfo& gpu, double seconds_each) {
  if (seconds_each > 0) measured_.record(cost_key("seconds to compile for", gpu), seconds_each);
}

}  // namespace voxwarp
