#include "driver.h"

#include <fmt/core.h>

#include <atomic>

#include "core/platform/fork.h"
#include "core/platform/module.h"

namespace voxwarp::opencl {
namespace {

// NOLINTNEXTLINE(*-non-const-global-variables): a handler has nowhere else to write.
std::atomic<bool> driver_lost = false;

}  // namespace

void* find_function(const char* name) {
  [[maybe_unused]] static const bool kWatches = platform::call_after_fork([] { driver_lost = true; });
  return is_forked() ? nullptr : platform::library_function(kLoader, name);
}

bool is_forked() { return driver_lost; }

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
