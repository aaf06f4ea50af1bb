// Stands in for the back end in a build without OpenCL.
#include "core/error.h"
#include "opencl/opencl_backend.h"

namespace voxwarp::opencl {

DeviceList list_devices() { return {{}, "this build of voxwarp has no OpenCL"}; }

std::vector<std::string> driver_advice() { return {}; }
bool may_have_gpu() { return false; }

int programs_to_compile(const DeviceInfo& /*device*/, const DeviceOptions& /*options*/,
                        std::span<const ProgramVariant> /*programs*/) {
  return 0;
}

std::unique_ptr<DeviceBackend> make_backend(const DeviceInfo& /*device*/, const DeviceOptions& /*options*/) {
  throw DeviceError(list_devices().why_empty);
}

}  // namespace voxwarp::opencl
