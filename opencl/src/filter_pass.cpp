#include "filter_pass.h"

namespace voxwarp::opencl {
namespace {

/// Where a kernel's own argument follows PASS_ARGUMENTS.
constexpr cl_uint kOwnArgument = 9;

Buffer upload_padded(Device& device, const std::vector<float>& taps) {
  const std::size_t zeros = device.target().filter_run() - 1;
  std::vector<float> padded(taps.size() + 2 * zeros);
  std::ranges::copy(taps, padded.data() + zeros);
  return device.upload<float>(padded);
}

/// The size of the fewest equal parts of `whole` that are no larger than `most`.
std::int64_t equal_part(std::int64_t whole, std::int64_t most) {
  return divide_up(whole, divide_up(whole, most));
}

}  // namespace

Pass::Pass(Device& device, const AxisFilter& filter)
    : device_(device), filter_(filter), taps_(upload_padded(device, filter.taps)) {}

cl_int4 Pass::fields() const {
  return to_int4({filter_.first, filter_.stride, std::ssize(filter_.taps)},
                 filter_.edge == Edge::mirror ? 1 : 0);
}

Kernel& Pass::bound(const char* name, const Buffer& in, const Index3& shape, std::int64_t outputs,
                    const Buffer& out) {
  if (!kernels_.contains(name)) kernels_.emplace(name, device_.kernel(basic_program(device_.target()), name));
  Kernel& kernel = kernels_.at(name);
  kernel.bind(2, fields(), taps_, shape[1], outputs, shape[0], in, out);
  return kernel;
}

void Pass::run(const Buffer& in, const Index3& shape, std::int64_t outputs, const Buffer& out) {
  constexpr std::int64_t kFewestStaged = 16;
  const Target target = device_.target();
  const auto taps = std::ssize(filter_.taps);
  const double work = static_cast<double>(taps + 4) / 64;  // Of one value, if its inputs are shared.
  if (shape[0] > 1 && shape[0] >= target.filter_width()) {
    const std::int64_t spans = divide_up(shape[0], target.filter_width());
    const std::int64_t strip =
        target.cpu ? equal_part(spans, 16) : std::min<std::int64_t>(spans, target.group);
    Kernel& kernel = bound("filter_across", in, shape, outputs, out);
    kernel.bind(kOwnArgument, strip);
    return kernel.run(divide_up(spans, strip) * strip * divide_up(outputs, target.filter_run()) * shape[2],
                      work * target.filter_width() * target.filter_run() * (filter_.stride > 1 ? 2 : 1));
  }
  if (const std::int64_t most = (target.filter_stage() - taps) / filter_.stride + 1;
      shape[0] == 1 && most >= kFewestStaged) {
    const std::int64_t each = equal_part(outputs, most);
    Kernel& kernel = bound("filter_along", in, shape, outputs, out);
    kernel.items_each = target.cpu ? 1 : target.group;
    kernel.bind(kOwnArgument, each);
    return kernel.run(divide_up(outputs, each) * shape[2],
                      work * static_cast<double>(each + taps) * (filter_.stride > 1 ? 8 : 1));
  }
  bound("filter_singly", in, shape, outputs, out).run(shape[0] * outputs * shape[2], 8 * work);
}

bool Pass::suits_planes() const {
  const Target target = device_.target();
  return !target.cpu && filter_.stride == 1 &&
         std::ssize(filter_.taps) <= target.filter_stage() / target.filter_run() / 2;
}

void Pass::run_on_planes(const Buffer& in, const Index3& size, const Buffer& out) {
  const Target target = device_.target();
  const auto taps = std::ssize(filter_.taps);
  const std::int64_t each = equal_part(size[0], target.filter_stage() / target.filter_run() - taps + 1);
  Kernel& kernel = bound("filter_planes", in, size, size[1], out);
  kernel.items_each = target.group;
  kernel.bind(kOwnArgument, each);
  kernel.run(divide_up(size[0], each) * divide_up(size[1], target.filter_run()) * size[2],
             static_cast<double>((taps + 4) * (each + taps) * target.filter_run()) / 32);
}

}  // namespace voxwarp::opencl
