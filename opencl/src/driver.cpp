#include "driver.h"

#include <fmt/core.h>

#include "core/platform/module.h"
#include "core/platform/process.h"
#include "opencl/opencl_backend.h"

namespace voxwarp::opencl {
namespace {

constexpr const char* kLoader = "libOpenCL.so.1";

std::vector<cl::Platform> all_platforms() {
  std::vector<cl::Platform> platforms;
  if (cl::Platform::get(&platforms) != CL_SUCCESS) platforms.clear();
  return platforms;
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
                 .unified_memory = unified == CL_TRUE}};
}

}  // namespace

void* find_function(const char* name) { return platform::library_function(kLoader, name); }

std::vector<cl::Device> all_devices() {
  std::vector<cl::Device> devices;
  for (const cl::Platform& platform : all_platforms()) {
    std::vector<cl::Device> own;
    if (platform.getDevices(CL_DEVICE_TYPE_ALL, &own) == CL_SUCCESS)
      devices.insert(devices.end(), own.begin(), own.end());
  }
  return devices;
}

DeviceList list_devices() {
  // A driver's threads do not survive a fork, and a command would wait for them for ever.
  static const int kFirstUser = platform::process_id();
  if (platform::process_id() != kFirstUser)
    return {{}, "this process was forked after its parent had started OpenCL"};
  DeviceList list;
  for (const cl::Device& device : all_devices())
    list.devices.push_back(describe(device, static_cast<int>(list.devices.size())));
  if (!list.devices.empty()) return list;
  if (find_function("clGetPlatformIDs") == nullptr) {
    list.why_empty = fmt::format("the OpenCL loader, {}, is not installed", kLoader);
  } else {
    list.why_empty =
        all_platforms().empty() ? "no OpenCL platform is installed" : "no OpenCL platform has a device";
  }
  return list;
}

std::string error_name(cl_int error) {
#define VOXWARP_NAME(code) \
  case code: return #code
  switch (error) {
    VOXWARP_NAME(CL_DEVICE_NOT_FOUND);
    VOXWARP_NAME(CL_DEVICE_NOT_AVAILABLE);
    VOXWARP_NAME(CL_COMPILER_NOT_AVAILABLE);
    VOXWARP_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    VOXWARP_NAME(CL_OUT_OF_RESOURCES);
    VOXWARP_NAME(CL_OUT_OF_HOST_MEMORY);
    VOXWARP_NAME(CL_BUILD_PROGRAM_FAILURE);
    VOXWARP_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    VOXWARP_NAME(CL_INVALID_VALUE);
    VOXWARP_NAME(CL_INVALID_PLATFORM);
    VOXWARP_NAME(CL_INVALID_DEVICE);
    VOXWARP_NAME(CL_INVALID_CONTEXT);
    VOXWARP_NAME(CL_INVALID_COMMAND_QUEUE);
    VOXWARP_NAME(CL_INVALID_MEM_OBJECT);
    VOXWARP_NAME(CL_INVALID_BINARY);
    VOXWARP_NAME(CL_INVALID_BUILD_OPTIONS);
    VOXWARP_NAME(CL_INVALID_PROGRAM);
    VOXWARP_NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    VOXWARP_NAME(CL_INVALID_KERNEL_NAME);
    VOXWARP_NAME(CL_INVALID_KERNEL);
    VOXWARP_NAME(CL_INVALID_ARG_INDEX);
    VOXWARP_NAME(CL_INVALID_ARG_VALUE);
    VOXWARP_NAME(CL_INVALID_ARG_SIZE);
    VOXWARP_NAME(CL_INVALID_KERNEL_ARGS);
    VOXWARP_NAME(CL_INVALID_WORK_GROUP_SIZE);
    VOXWARP_NAME(CL_INVALID_WORK_ITEM_SIZE);
    VOXWARP_NAME(CL_INVALID_OPERATION);
    VOXWARP_NAME(CL_INVALID_BUFFER_SIZE);
    VOXWARP_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    default: return fmt::format("OpenCL error {}", error);
  }
#undef VOXWARP_NAME
}

}  // namespace voxwarp::opencl
