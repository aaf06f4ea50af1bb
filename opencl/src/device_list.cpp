// Which OpenCL devices there are, and which of them can run the kernels.
#include <fmt/core.h>

#include "driver.h"
#include "opencl/opencl_backend.h"

namespace voxwarp::opencl {
namespace {

std::vector<cl::Platform> all_platforms() {
  std::vector<cl::Platform> platforms;
  if (cl::Platform::get(&platforms) != CL_SUCCESS) platforms.clear();
  for (const cl::Platform& further : unregistered_platforms()) {
    if (std::ranges::none_of(platforms, [&](const cl::Platform& known) { return known() == further(); }))
      platforms.push_back(further);
  }
  return platforms;
}

std::vector<cl::Device> offered_devices() {
  std::vector<cl::Device> devices;
  for (const cl::Platform& platform : all_platforms()) {
    std::vector<cl::Device> own;
    if (platform.getDevices(CL_DEVICE_TYPE_ALL, &own) == CL_SUCCESS)
      devices.insert(devices.end(), own.begin(), own.end());
  }
  return devices;
}

/// Empty for a device that will do.
std::string why_unusable(const cl::Device& device) {
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) return "its driver says that it is not available";
  if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) return "its driver has no compiler";
  const std::string version = device.getInfo<CL_DEVICE_OPENCL_C_VERSION>();
  if (version.empty() || version.starts_with("OpenCL C 1.0") || version.starts_with("OpenCL C 1.1"))
    return "its driver is older than OpenCL C 1.2";
  return "";
}

DeviceInfo describe(const cl::Device& device, int index) {
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  cl_bool unified = CL_FALSE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  return {
      .index = index,
      .name = device.getInfo<CL_DEVICE_NAME>(),
      .platform = cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>(),
      .driver = device.getInfo<CL_DRIVER_VERSION>(),
      .kind = (type & CL_DEVICE_TYPE_GPU) != 0   ? DeviceKind::gpu
              : (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceKind::cpu
                                                 : DeviceKind::accelerator,
      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .limits = {.memory = static_cast<std::int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()),
                 .largest_buffer = static_cast<std::int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
                 .local_memory = static_cast<std::int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
                 .work_group = static_cast<std::int64_t>(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
                 .unified_memory = unified == CL_TRUE},
      .wide_atomics =
          device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_khr_int64_base_atomics") != std::string::npos};
}

}  // namespace

std::vector<cl::Device> all_devices() {
  std::vector<cl::Device> devices = offered_devices();
  std::erase_if(devices, [](const cl::Device& device) { return !why_unusable(device).empty(); });
  return devices;
}

DeviceList list_devices() {
  if (is_forked()) return {{}, "this process was forked after its parent had started OpenCL"};
  DeviceList list;
  for (const cl::Device& device : all_devices())
    list.devices.push_back(describe(device, static_cast<int>(list.devices.size())));
  if (!list.devices.empty()) return list;
  if (find_function("clGetPlatformIDs") == nullptr) {
    list.why_empty = fmt::format("the OpenCL loader, {}, is not installed", kLoader);
  } else if (!offered_devices().empty()) {
    list.why_empty = "no OpenCL device is usable; `voxwarp devices` says why";
  } else {
    list.why_empty =
        all_platforms().empty() ? "no OpenCL platform is installed" : "no OpenCL platform has a device";
  }
  return list;
}

std::vector<std::string> driver_advice() {
  if (is_forked()) return {};
  std::vector<std::string> advice;
  for (const cl::Device& device : offered_devices()) {
    if (const std::string why = why_unusable(device); !why.empty())
      advice.push_back(fmt::format("{} is left out, because {}.", device.getInfo<CL_DEVICE_NAME>(), why));
  }
  std::ranges::move(advice_on_hidden_drivers(), std::back_inserter(advice));
  return advice;
}

}  // namespace voxwarp::opencl
