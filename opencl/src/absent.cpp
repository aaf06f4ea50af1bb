// Stands in for the back end in a build without OpenCL.
#include "core/error.h"
#include "opencl/opencl_backend.h"

namespace voxwarp::opencl {

DeviceList list_devices() { return {{}, "this build of voxwarp has no OpenCL"}; }

std::unique_ptr<DeviceBackend> make_backend(const DeviceInfo& /*device*/, const DeviceOptions& /*options*/) {
  throw DeviceError(list_devices().why_empty);
}

}  // namespace voxwarp::opencl
