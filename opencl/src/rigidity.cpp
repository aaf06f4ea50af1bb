#include "core/rigidity.h"

#include "objects.h"

namespace voxwarp::opencl {
namespace {

class DeviceRigidity : public DeviceMetric {
 public:
  DeviceRigidity(Device& device, const RigiditySpec& spec, const DeviceIterate& at)
      : DeviceMetric(device, at.size),
        count_(spec.lattice.count()),
        slot_count_(divide_up(count_, device.target().group)),
        constants_(device.upload_one(rigidity_constants(spec))),
        fixed_(device.upload<float>(spec.fixed)),
        moving_(device.upload(spec.moving ? spec.moving->voxels.span() : std::span<const float>())),
        adjoints_(device.buffer(count_ * portable::rigidity_adjoints(spec.lattice.dimension) * kFloat4Bytes)),
        slots_(device.zeros(slot_count_ * 3 * kFloat4Bytes)),
        measure_(device.kernel(rigidity_program(device.target(), spec.lattice.dimension), "measure_points")),
        weigh_(device.kernel(rigidity_program(device.target(), spec.lattice.dimension), "weigh_points")),
        gather_(device.kernel(rigidity_program(device.target(), spec.lattice.dimension), "gather_points")) {
    measure_.bind(2, count_, constants_, at.buffer, fixed_, moving_, adjoints_, slots_);
    weigh_.bind(0, constants_, slots_, slot_count_, result);
    gather_.bind(2, count_, constants_, adjoints_, result);
  }

  void enqueue() override {
    constexpr double kWorkEach = 8;
    measure_.run(count_, kWorkEach);
    weigh_.run_once();
    gather_.run(size / 4, kWorkEach);
  }

 private:
  std::int64_t count_, slot_count_;
  Buffer constants_, fixed_, moving_, adjoints_, slots_;
  Kernel measure_, weigh_, gather_;
};

}  // namespace

std::unique_ptr<Metric> make_rigidity(Device& device, const RigiditySpec& spec, const DeviceIterate& at) {
  return std::make_unique<DeviceRigidity>(device, spec, at);
}

}  // namespace voxwarp::opencl
