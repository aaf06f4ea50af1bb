#include "voxwarp/machine.h"

#include "core/error.h"
#include "core/parallel.h"
#include "opencl/opencl_backend.h"

namespace voxwarp {

std::vector<OpenclDevice> opencl_devices() {
  std::vector<OpenclDevice> devices;
  for (const opencl::DeviceInfo& device : opencl::list_devices().devices)
    devices.push_back({device.index, device.name, device.kind == opencl::DeviceKind::gpu});
  return devices;
}

void with_thread_limit(int threads, const std::function<void()>& work) {
  if (threads < 1) throw InputError("a limit on threads is at least 1");
  threads < core_count() ? with_threads(threads, work) : work();
}

}  // namespace voxwarp
