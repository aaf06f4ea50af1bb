#include "core/ray_caster.h"

#include "objects.h"

namespace voxwarp::opencl {
namespace {

/// Slabs stay on the device if the plan has room for them all. Else they pass through one buffer on each
/// cast.
class DeviceCaster : public RayCaster {
 public:
  DeviceCaster(Device& device, const CasterShape& shape, std::shared_ptr<const Image> volume,
               const Plan& plan)
      : device_(device),
        shape_(shape),
        volume_(std::move(volume)),
        gradient_planes_(!shape.pulls_volume ? 0
                         : plan.placement == Placement::whole
                             ? shape.gradient_planes()
                             : std::min(shape.gradient_planes(),
                                        planes_in(plan.tile_bytes, CasterShape::kGradientBytesPerVoxel))),
        constants_(device.buffer(sizeof(portable::Rays))),
        sums_(device.buffer(shape.pixels * kFloatBytes)),
        image_(device.buffer(shape.pixels * kFloatBytes)),
        slopes_(device.buffer(shape.pulls_pose ? shape.pixels * kFloat4Bytes : 0)),
        pulls_(shape.pulls_pose
                   ? std::min(CasterShape::kPullGroups, divide_up(shape.pixels, device.target().group))
                   : 0),
        slots_(device.buffer(std::ssize(pulls_) * 3 * kFloat4Bytes)),
        totals_(device.zeros(gradient_planes_ * shape.plane_voxels() * 2 * kFloatBytes)),
        by_voxel_(device.buffer(gradient_planes_ * shape.plane_voxels() * kFloatBytes)),
        cast_(kernel("cast")),
        pull_pose_(kernel("pull_pose")),
        spread_(kernel("spread")),
        settle_(kernel("settle")) {
    allocate_slabs(plan);
    cast_.bind(5, constants_, sums_, slopes_, image_);
    pull_pose_.bind(3, constants_, sums_, slopes_, image_, slots_);
    spread_.bind(5, constants_, sums_, image_, totals_);
    settle_.bind(3, totals_, by_voxel_);
  }

  const Grid& grid() const override { return shape_.volume; }

  void replace(std::shared_ptr<const Image> volume) override {
    volume_ = std::move(volume);
    std::fill(loaded_.begin(), loaded_.end(), std::nullopt);
  }

  void cast(const portable::Rays& rays, bool for_pose, float* image) override {
    rays_ = rays;
    device_.write(constants_, &rays, sizeof rays);
    bool first = true;
    for (const std::size_t number : front_to_back(rays, slabs_.size())) {
      cast_.bind(2, bounds_of(slabs_[number], number, std::exchange(first, false) ? 1 : 0), voxels_of(number),
                 for_pose);
      run_rays(cast_, 1);
    }
    if (image != nullptr) device_.read(image_, image, pixels() * kFloatBytes);
    holds_image_ = true;
  }

  PoseSums pull_pose(const float* by_pixel) override {
    write_gradient(by_pixel);
    const std::int64_t group = device_.target().group;
    PoseSums sums;
    for (std::int64_t done = 0; done < pixels(); done += std::ssize(pulls_) * group) {
      const std::int64_t count = std::min(std::ssize(pulls_) * group, pixels() - done);
      const std::span<portable::RayPull> pulls(pulls_.data(), divide_up(count, group));
      pull_pose_.bind(2, done);
      pull_pose_.run(count, 4);
      device_.read(slots_, pulls.data(), static_cast<std::int64_t>(pulls.size_bytes()));
      for (const portable::RayPull& pull : pulls) sums.add(pull);
    }
    return sums;
  }

  void pull_volume(const float* by_pixel, float* by_voxel) override {
    constexpr double kQuanta = 1 << 28;  // Of the largest weight. Even 2^28 rays cannot fill 64 bits.
    constexpr double kSpreadWork = 8;
    const double quantum = std::max(1e-37, largest_weight(by_pixel) / kQuanta);
    write_gradient(by_pixel);
    settle_.bind(2, static_cast<float>(quantum));
    const std::int64_t plane = shape_.plane_voxels();
    shared_plane_.assign(plane, 0);
    for (std::size_t number = 0; number < slabs_.size(); ++number) {
      for (const portable::Slab part : cut_slab(slabs_[number], grid().size[2], gradient_planes_)) {
        spread_.bind(2, bounds_of(part, number, portable::first_plane(part)), voxels_of(number),
                     static_cast<float>(1 / quantum));
        run_rays(spread_, kSpreadWork);
        const std::int64_t count = voxel_count(part);
        float* const target = by_voxel + portable::first_plane(part) * plane;
        settle_.run(count, 0.25);
        device_.read(by_voxel_, target, count * kFloatBytes);
        std::transform(target, target + plane, shared_plane_.begin(), target, std::plus());
        std::copy_n(target + count - plane, plane, shared_plane_.begin());
      }
    }
  }

 private:
  Kernel kernel(const char* name) { return device_.kernel(cast_program(device_.target()), name); }
  std::int64_t pixels() const { return std::int64_t{rays_.width} * rays_.height; }
  std::int64_t planes_in(std::int64_t bytes, std::int64_t each = kFloatBytes) const {
    return std::max<std::int64_t>(2, bytes / (shape_.plane_voxels() * each));
  }
  std::int64_t voxel_count(portable::Slab slab) const {
    return (portable::last_plane(slab, static_cast<int>(grid().size[2])) - portable::first_plane(slab) + 1) *
           shape_.plane_voxels();
  }
  /// `part` is slab `number`, or lies within it.
  cl_int4 bounds_of(portable::Slab part, std::size_t number, int last) const {
    return to_int4({part.lower, part.upper, portable::first_plane(slabs_[number])}, last);
  }

  void allocate_slabs(const Plan& plan) {
    const auto cut = [&](std::int64_t held) { return cut_slab(whole_slab(grid()), grid().size[2], held); };
    slabs_ = cut(planes_in(device_.info().limits.buffer_limit()));
    // In a split plan, the planes that slabs share take the place of a tile.
    const bool stays = plan.placement == Placement::whole ||
                       (plan.placement == Placement::split &&
                        (std::ssize(slabs_) - 1) * shape_.plane_voxels() * kFloatBytes <= plan.tile_bytes);
    if (!stays) slabs_ = cut(planes_in(plan.tile_bytes));
    loaded_.resize(stays ? slabs_.size() : 1);
    for (std::size_t number = 0; number < loaded_.size(); ++number)
      voxels_.emplace_back(device_.buffer(voxel_count(slabs_[number]) * kFloatBytes));
  }

  const Buffer& voxels_of(std::size_t number) {
    const std::size_t place = number % voxels_.size();
    if (loaded_[place] != number) {
      device_.write(voxels_[place],
                    &volume_->voxels[portable::first_plane(slabs_[number]) * shape_.plane_voxels()],
                    voxel_count(slabs_[number]) * kFloatBytes);
      loaded_[place] = number;
    }
    return voxels_[place];
  }

  void run_rays(Kernel& kernel, double work_a_sample) const {
    const Index3& size = grid().size;
    kernel.run(divide_up(rays_.width, 8) * divide_up(rays_.height, 8) * 64,
               work_a_sample * static_cast<double>(8 + *std::max_element(size.begin(), size.end())) / 2);
  }

  /// It takes the image's place. A transmission is first saved, since it sets the size of the weights.
  void write_gradient(const float* by_pixel) {
    save_transmission();
    device_.write(image_, by_pixel, pixels() * kFloatBytes);
  }

  void save_transmission() {
    if (!std::exchange(holds_image_, false) || !shape_.pulls_volume || rays_.transmits == 0) return;
    transmission_.resize(pixels());
    device_.read(image_, transmission_.data(), pixels() * kFloatBytes);
  }

  /// A bound on what one sample can give a voxel.
  double largest_weight(const float* by_pixel) {
    save_transmission();
    float largest = 0;
    for (std::int64_t i = 0; i < pixels(); ++i)
      largest = std::max(largest, std::abs(by_pixel[i]) * (rays_.transmits != 0 ? transmission_[i] : 1));
    return static_cast<double>(largest) * rays_.scale * grid().spacing.sum();
  }

  Device& device_;
  CasterShape shape_;
  std::shared_ptr<const Image> volume_;
  std::int64_t gradient_planes_;
  portable::Rays rays_{};
  Buffer constants_, sums_, image_, slopes_;
  std::vector<portable::RayPull> pulls_;
  Buffer slots_, totals_, by_voxel_;
  Kernel cast_, pull_pose_, spread_, settle_;
  std::vector<portable::Slab> slabs_;
  std::vector<Buffer> voxels_;
  std::vector<std::optional<std::size_t>> loaded_;  ///< The slab in each of those.
  bool holds_image_ = false;
  std::vector<float> transmission_, shared_plane_;
};

}  // namespace

std::unique_ptr<RayCaster> make_ray_caster(Device& device, const CasterShape& shape,
                                           std::shared_ptr<const Image> volume, const Plan& plan) {
  return std::make_unique<DeviceCaster>(device, shape, std::move(volume), plan);
}

}  // namespace voxwarp::opencl
