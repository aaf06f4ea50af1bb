// How long some work should take on the CPU and on a GPU. First guesses give way to what runs have measured.
#pragma once

#include "opencl/opencl_backend.h"
#include "registration/measured_costs.h"
#include "registration/outline.h"

namespace voxwarp {

/// The sums of the guesses of some operations.
struct Workload {
  static Workload of(std::span<const Operation> operations);
  Workload& operator+=(const Workload& other);

  double core_seconds = 0;
  double gpu_seconds = 0;  ///< Launches and transfers, which no GPU's size shortens.
};

class CostModel {
 public:
  CostModel(MeasuredCosts measured, int threads) : measured_(std::move(measured)), threads_(threads) {}

  double seconds_on_cpu(const Workload& work) const;
  /// Infinite for an integrated GPU that has never been measured: such a one is often slower than its CPU.
  double seconds_on(const opencl::DeviceInfo& gpu, const Workload& work) const;
  /// Loading the drivers, opening the GPU, and compiling some programs.
  double seconds_to_start(const opencl::DeviceInfo& gpu, int programs) const;
  /// No GPU starts sooner than this.
  static constexpr double kQuickestStart = 0.25;

  /// `gpu` is null for the CPU. Work that is too short to tell anything is ignored.
  void record_work(const opencl::DeviceInfo* gpu, const Workload& work, double seconds);
  void record_opening(const opencl::DeviceInfo& gpu, double seconds);
  void record_compiling(const opencl::DeviceInfo& gpu, double seconds_each);

 private:
  std::string work_key(const opencl::DeviceInfo* gpu) const;
  double guess(const opencl::DeviceInfo* gpu, const Workload& work) const;

  MeasuredCosts measured_;
  int threads_;
};

}  // namespace voxwarp
