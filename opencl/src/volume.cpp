#include "core/error.h"
#include "core/sampler.h"
#include "objects.h"

namespace voxwarp::opencl {

DeviceVolume::DeviceVolume(Device& device, std::shared_ptr<const Image> image)
    : device_(device),
      grid_(image->grid),
      image_(std::move(image)),
      rows_each_(rows_per_buffer(grid_.size[0], device.info().limits)) {}

DeviceVolume::DeviceVolume(Device& device, Grid grid, Buffer voxels)
    : device_(device),
      grid_(std::move(grid)),
      parts_{std::move(voxels)},
      rows_each_(grid_.size[1] * grid_.size[2]) {}

const std::vector<Buffer>& DeviceVolume::on_device() {
  if (!parts_.empty()) return parts_;
  const std::int64_t each = rows_each_ * grid_.size[0];
  if (each * kMaxImageParts < grid_.count())
    throw DeviceMemoryError("an image does not fit in the device's buffers", 0);
  std::vector<Buffer> parts;
  for (std::int64_t done = 0; done < grid_.count(); done += each) {
    parts.push_back(send_voxels(device_, image_,
                                image_->voxels.span().subspan(done, std::min(each, grid_.count() - done))));
  }
  return parts_ = std::move(parts);
}

std::shared_ptr<const Image> DeviceVolume::on_host() {
  if (image_) return image_;
  auto image = std::make_shared<Image>(grid_);
  device_.read_box(parts_.front(), image->voxels.data(), grid_.size, grid_.box());
  device_.memory().remember(image, parts_.front());
  return image;
}

cl_uint DeviceVolume::bind(Kernel& kernel, cl_uint index, bool split) {
  const std::vector<Buffer>& parts = on_device();
  index = kernel.bind(index, to_int4(grid_.size), to_int4({0, 0, 0}), to_int4(grid_.size, rows_each_));
  for (std::size_t part = 0; part < (split ? kMaxImageParts : 1); ++part) {
    index = kernel.bind(index, parts[std::min(part, parts.size() - 1)]);
  }
  return index;
}

IntensityRange measure_range(Device& device, DeviceVolume& volume, const Mask* mask) {
  const std::int64_t voxels_each = device.target().cpu ? 1 << 16 : 1 << 14;
  IntensityRange range;
  const Box region = sampled_region(volume.grid(), mask);
  if (region.empty()) return range;
  const std::int64_t rows_each = divide_up(voxels_each, region.size[0]);
  const std::int64_t groups = divide_up(region.size[1] * region.size[2], rows_each);

  Kernel kernel = device.kernel(basic_program(device.target(), {volume.is_split()}), "range");
  kernel.items_each = device.target().group;
  std::vector<portable::float4> results(std::min(groups, kRangeGroups));
  const Buffer shape = device.upload_one(mask_shape(volume.grid(), mask));
  const Buffer words = upload_mask(device, mask);
  const Buffer buffer = device.buffer(std::ssize(results) * kFloat4Bytes);
  volume.bind(kernel,
              kernel.bind(3, rows_each, to_int4(region.start), to_int4(region.size), shape, words, buffer),
              volume.is_split());
  for (std::int64_t done = 0; done < groups; done += kRangeGroups) {
    results.resize(std::min(kRangeGroups, groups - done));
    kernel.bind(2, done * rows_each);
    kernel.run(std::ssize(results), static_cast<double>(rows_each * region.size[0]) / 4);
    device.read(buffer, results.data(), std::ssize(results) * kFloat4Bytes);
    for (const portable::float4 part : results)
      range.add(part[0], part[1], part[2], static_cast<std::int64_t>(part[3]));
  }
  return range;
}

}  // namespace voxwarp::opencl
