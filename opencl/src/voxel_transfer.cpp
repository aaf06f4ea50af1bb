#include "voxel_transfer.h"

#include <atomic>
#include <mutex>

#include "core/parallel.h"

namespace voxwarp::opencl {
namespace {

constexpr std::int64_t kFewVoxels = 1 << 16;
constexpr std::int64_t kVoxelsAtOnce = 1 << 22;

/// The least and the greatest of some values, if all are whole numbers that float holds exactly.
std::optional<std::array<float, 2>> whole_range(std::span<const float> values) {
  constexpr float kRounder = 0x1.8p23F;  // Adding it drops the fraction of anything below kLargest.
  constexpr float kLargest = 0x1p22F;
  float least = kLargest, most = -kLargest, fraction = 0;
  std::mutex turn;
  parallel_for(std::ssize(values), [&](std::int64_t begin, std::int64_t end) {
    const auto part = Eigen::ArrayXf::Map(values.data() + begin, end - begin);
    const float low = part.minCoeff(), high = part.maxCoeff();
    const float off = (((part + kRounder) - kRounder) - part).abs().maxCoeff();
    const std::scoped_lock lock(turn);
    least = std::min(least, low);
    most = std::max(most, high);
    fraction = std::max(fraction, off);
  });
  if (fraction > 0 || least <= -kLargest || most >= kLargest) return std::nullopt;
  return std::array{least, most};
}

template <class Code>
void send_codes(Device& device, std::span<const float> values, float least, const Buffer& to,
                std::int64_t offset) {
  HostArray<Code> codes(values.size());
  parallel_for(std::ssize(values), [&](std::int64_t begin, std::int64_t end) {
    std::transform(values.data() + begin, values.data() + end, codes.data() + begin,
                   [least](float value) { return static_cast<Code>(value - least); });
  });
  device.write(to, codes.data(), std::ssize(codes) * std::int64_t{sizeof(Code)}, offset);
}

/// Most images were stored as 8 or 16 bits. Each piece of those is sent so, into the part of the buffer that
/// is still empty, and widened from there.
Buffer send_narrowly(Device& device, std::span<const float> voxels) {
  Buffer buffer = device.buffer(std::ssize(voxels) * kFloatBytes);
  std::int64_t done = 0;
  while (is_worth_narrowing(device, std::ssize(voxels) - done)) {
    const std::int64_t count = std::min(kVoxelsAtOnce, (std::ssize(voxels) - done) / 3 * 2);
    const std::span<const float> piece = voxels.subspan(done, count);
    const std::optional<std::array<float, 2>> range = whole_range(piece);
    if (!range || (*range)[1] - (*range)[0] > 65535) break;
    const bool in_bytes = (*range)[1] - (*range)[0] <= 255;
    (in_bytes ? send_codes<std::uint8_t> : send_codes<std::uint16_t>)(device, piece, (*range)[0], buffer,
                                                                      (done + count) * kFloatBytes);
    Kernel widen = device.kernel(basic_program(device.target()), "widen");
    widen.bind(2, done, done + count, in_bytes, (*range)[0], buffer);
    widen.run(count, 0.125);
    done += count;
  }
  device.write(buffer, voxels.data() + done, (std::ssize(voxels) - done) * kFloatBytes, done * kFloatBytes);
  return buffer;
}

/// Reads `field` in pieces of three Numbers a voxel, and makes each vector by `convert`.
template <class Number, class Convert>
void receive_triples(Device& device, const Buffer& triples, Field& field, Convert convert) {
  constexpr std::int64_t kEach = kVoxelsAtOnce / 4, kTripleBytes = 3 * sizeof(Number);
  HostArray<std::array<Number, 3>> piece(std::min(kEach, field.grid.count()));
  for (std::int64_t done = 0; done < field.grid.count(); done += kEach) {
    const std::int64_t count = std::min(kEach, field.grid.count() - done);
    device.read(triples, piece.data(), count * kTripleBytes, done * kTripleBytes);
    parallel_for(count, [&](std::int64_t begin, std::int64_t end) {
      std::transform(piece.data() + begin, piece.data() + end, &field.vectors[done + begin], convert);
    });
  }
}

}  // namespace

bool is_worth_narrowing(const Device& device, std::int64_t voxels) {
  return !device.info().limits.unified_memory && voxels >= kFewVoxels;
}

Buffer send_voxels(Device& device, const ImagePtr& image, std::span<const float> voxels) {
  constexpr std::uintptr_t kPageBytes = 4096;
  const bool whole = voxels.size() == image->voxels.size();
  if (std::optional<Buffer> mirror = whole ? device.memory().mirror_of(image.get()) : std::nullopt)
    return *mirror;
  if (device.info().limits.unified_memory && std::ssize(voxels) >= kFewVoxels &&
      reinterpret_cast<std::uintptr_t>(voxels.data()) % kPageBytes == 0)
    return device.memory().lend(voxels.data(), std::ssize(voxels) * kFloatBytes, image);
  Buffer buffer = send_narrowly(device, voxels);
  if (whole) device.memory().remember(image, buffer);
  return buffer;
}

Buffer send_points(Device& device, const Mapping& mapping) {
  const std::vector<portable::Step>& steps = mapping.steps();
  if (steps.empty()) return device.buffer(0);
  const auto bytes_of = [&](std::size_t step) { return std::ssize(mapping.points(step)) * kFloat4Bytes; };
  if (steps.size() == 1) {
    if (std::optional<Buffer> mirror = device.memory().mirror_of(mapping.owner(0).get())) return *mirror;
  }
  Buffer buffer = device.buffer(steps.back().lattice.first * kFloat4Bytes + bytes_of(steps.size() - 1));
  for (std::size_t step = 0; step < steps.size(); ++step) {
    const std::int64_t offset = steps[step].lattice.first * kFloat4Bytes;
    const std::optional<Buffer> mirror = device.memory().mirror_of(mapping.owner(step).get(), false);
    if (mirror && mirror->bytes() == bytes_of(step)) {
      device.copy(*mirror, buffer, offset);
    } else {
      device.write(buffer, mapping.points(step).data(), bytes_of(step), offset);
    }
  }
  if (steps.size() == 1) device.memory().remember(mapping.owner(0), buffer);
  return buffer;
}

bool receive_vectors(Device& device, const Buffer& triples, float steps, Field& field) {
  if (steps == 0) {
    receive_triples<float>(device, triples, field, [](const auto& mm) {
      return Field::Vector{mm[0], mm[1], mm[2], 0};
    });
    return true;
  }
  const portable::Affine4 to_mm = to_affine4(field.grid.index_to_point());
  std::atomic<bool> all_fit = true;
  receive_triples<std::int16_t>(device, triples, field, [&](const auto& counts) {
    if (std::ranges::min(counts) == std::numeric_limits<std::int16_t>::min()) all_fit = false;
    const portable::float4 mm =
        portable::map_vector(&to_mm, portable::make4(counts[0], counts[1], counts[2], 0) / steps);
    return Field::Vector{mm[0], mm[1], mm[2], 0};
  });
  return all_fit;
}

void amend_mirror(Device& device, const Field& field, std::span<const std::int64_t> offsets) {
  if (offsets.empty()) return;
  const std::optional<Buffer> mirror = device.memory().mirror_of(&field, false);
  const std::optional<Buffer> changes =
      mirror ? device.memory().take_unplanned(std::ssize(offsets) * kFloat4Bytes) : std::nullopt;
  if (!mirror || !changes) return device.memory().forget(&field);
  struct Change {
    std::array<float, 3> vector;
    std::uint32_t offset;
  };
  std::vector<Change> list;
  list.reserve(offsets.size());
  for (const std::int64_t at : offsets) {
    const Field::Vector& vector = field.vectors[at];
    list.push_back({{vector[0], vector[1], vector[2]}, static_cast<std::uint32_t>(at)});
  }
  device.write(*changes, list.data(), std::ssize(list) * kFloat4Bytes);
  Kernel amend = device.kernel(basic_program(device.target()), "amend_field");
  amend.bind(2, *changes, *mirror);
  amend.run(std::ssize(list), 1);
}

}  // namespace voxwarp::opencl
