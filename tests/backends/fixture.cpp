#include "backends/fixture.h"

#include <map>

#include "cpu/cpu_backend.h"

#include "opencl/opencl_backend.h"

namespace voxwarp::testing {
namespace {

/// Closes the back ends before main() returns: a driver may be gone by the time that statics are destroyed.
class OpenBackends : public ::testing::Environment {
 public:
  void TearDown() override { by_name.clear(); }

  std::map<std::string, std::unique_ptr<Backend>> by_name;
};

auto* const open_backends = static_cast<OpenBackends*>(::testing::AddGlobalTestEnvironment(new OpenBackends));

}  // namespace

std::vector<std::string> backend_names() {
  std::vector<std::string> names = cpu::instruction_sets();
  names.emplace_back("opencl");
  return names;
}

std::vector<std::string> metric_backend_names() {
  std::vector<std::string> names = backend_names();
  names.emplace_back("opencl_as_gpu");
  return names;
}

opencl::DeviceOptions as_discrete_gpu(const opencl::DeviceInfo& device) {
  Limits limits = device.limits;
  limits.unified_memory = false;
  return {.cache_folder = opencl::default_cache_folder(), .limits = limits, .kind = opencl::DeviceKind::gpu};
}

void BackendTest::SetUp() {
  std::unique_ptr<Backend>& shared = open_backends->by_name[GetParam()];
  if (!shared && GetParam().starts_with("opencl")) {
    const opencl::DeviceList list = opencl::list_devices();
    if (list.devices.empty()) GTEST_SKIP() << "no OpenCL device: " << list.why_empty;
    opencl::DeviceOptions options{.cache_folder = opencl::default_cache_folder()};
    if (GetParam() == "opencl_as_gpu") options = as_discrete_gpu(list.devices.front());
    shared = opencl::make_backend(list.devices.front(), options);
  }
  if (!shared) shared = cpu::make_backend(GetParam());
  backend_ = shared.get();
}

}  // namespace voxwarp::testing
