#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "opencl/opencl_backend.h"
#include "support/builders.h"

namespace voxwarp::testing {

/// Each instruction set of the CPU, and "opencl" if it is built.
std::vector<std::string> backend_names();
/// Those, and "opencl_as_gpu": the same device with the kernels and transfers that a GPU gets.
std::vector<std::string> metric_backend_names();
opencl::DeviceOptions as_discrete_gpu(const opencl::DeviceInfo& device);

inline std::string name_of_backend(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

/// Tests share each back end, and with it the programs that it has built.
class BackendTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  Backend& backend() const { return *backend_; }

 private:
  Backend* backend_ = nullptr;
};

}  // namespace voxwarp::testing
