#include "core/ray_caster.h"

#include "core/parallel.h"
#include "objects.h"

namespace voxwarp::cpu {
namespace {

class HostCaster : public RayCaster {
 public:
  HostCaster(const Kernels& kernels, const CasterShape& shape, std::shared_ptr<const Image> volume)
      : kernels_(kernels),
        shape_(shape),
        volume_(std::move(volume)),
        sums_(shape.pixels),
        slopes_(shape.pulls_pose ? shape.pixels : 0) {}

  const Grid& grid() const override { return shape_.volume; }
  void replace(std::shared_ptr<const Image> volume) override { volume_ = std::move(volume); }

  void cast(const portable::Rays& rays, bool for_pose, float* image) override {
    rays_ = rays;
    const std::vector<portable::Slab> slabs = slabs_holding(grid().size[2]);
    const std::vector<std::size_t> order = front_to_back(rays, slabs.size());
    parallel_for(tile_count(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t tile = begin; tile < end; ++tile) {
        for_each_pixel(tile, [&](int, int, int pixel) {
          sums_[pixel] = 0;
          if (for_pose) slopes_[pixel] = portable::zero4();
        });
        for (const std::size_t slab : order)
          kernels_.trace_tile(job_for(slabs[slab], for_pose), left_of(tile), top_of(tile));
        if (image == nullptr) continue;
        for_each_pixel(tile, [&](int column, int row, int pixel) {
          if (sums_[pixel] == 0) {  // Most often a ray that missed, which need not be set up.
            image[pixel] = rays_.transmits != 0 ? 1 : 0;
            return;
          }
          const portable::Ray ray = portable::ray_at(&rays_, column, row);
          image[pixel] = portable::signal_of(&rays_, &ray, sums_[pixel]);
        });
      }
    });
  }

  PoseSums pull_pose(const float* by_pixel) override {
    std::vector<PoseSums> parts(tile_count());
    parallel_for(tile_count(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t tile = begin; tile < end; ++tile) {
        PoseSums part;
        for_each_pixel(tile, [&](int column, int row, int pixel) {
          const portable::Ray ray = portable::ray_at(&rays_, column, row);
          part.add(portable::pull_ray(&rays_, &ray, sums_[pixel], slopes_[pixel], by_pixel[pixel]));
        });
        parts[tile] = part;
      }
    });
    PoseSums sums;
    for (const PoseSums& part : parts) {
      for (int i = 0; i < 12; ++i) sums.of[i / 4][i % 4] += part.of[i / 4][i % 4];
    }
    return sums;
  }

  /// A thread takes all rays through a slab. Neighbours share a plane, so even and odd slabs take turns.
  void pull_volume(const float* by_pixel, float* by_voxel) override {
    constexpr std::int64_t kSlabs = 16;  // Each sets up every ray again.
    const std::int64_t plane = shape_.plane_voxels();
    parallel_for(grid().size[2], [&](std::int64_t begin, std::int64_t end) {
      std::fill(by_voxel + begin * plane, by_voxel + end * plane, 0.0F);
    });
    const std::vector<portable::Slab> slabs = slabs_holding(divide_up(grid().size[2], 16 * kSlabs) * 16 + 1);
    for (const std::int64_t turn : {0, 1}) {
      parallel_for((std::ssize(slabs) + 1 - turn) / 2, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t number = begin; number < end; ++number) {
          RayJob job = job_for(slabs[2 * number + turn], false);
          job.by_pixel = by_pixel;
          job.by_voxel = by_voxel + portable::first_plane(job.slab) * plane;
          for (std::int64_t tile = 0; tile < tile_count(); ++tile)
            kernels_.trace_tile(job, left_of(tile), top_of(tile));
        }
      });
    }
  }

 private:
  std::vector<portable::Slab> slabs_holding(std::int64_t planes) const {
    return cut_slab(whole_slab(grid()), grid().size[2],
                    std::clamp<std::int64_t>(planes, 2, kMaxSlabVoxels / shape_.plane_voxels()));
  }

  RayJob job_for(portable::Slab slab, bool for_pose) {
    return {rays_, slab, &volume_->voxels[portable::first_plane(slab) * shape_.plane_voxels()], sums_.data(),
            for_pose ? slopes_.data() : nullptr};
  }

  std::int64_t tiles_across() const { return divide_up(rays_.width, kRayTileWidth); }
  std::int64_t tile_count() const { return tiles_across() * divide_up(rays_.height, kRayTileHeight); }
  int left_of(std::int64_t tile) const { return static_cast<int>(tile % tiles_across()) * kRayTileWidth; }
  int top_of(std::int64_t tile) const { return static_cast<int>(tile / tiles_across()) * kRayTileHeight; }

  template <class Work>
  void for_each_pixel(std::int64_t tile, Work work) const {
    const int left = left_of(tile);
    const int top = top_of(tile);
    for (int row = top; row < std::min(top + kRayTileHeight, rays_.height); ++row) {
      for (int column = left; column < std::min(left + kRayTileWidth, rays_.width); ++column)
        work(column, row, row * rays_.width + column);
    }
  }

  const Kernels& kernels_;
  CasterShape shape_;
  std::shared_ptr<const Image> volume_;
  portable::Rays rays_{};
  HostArray<float> sums_;
  HostArray<portable::float4> slopes_;
};

}  // namespace

std::unique_ptr<RayCaster> make_ray_caster(const Kernels& kernels, const CasterShape& shape,
                                           std::shared_ptr<const Image> volume) {
  return std::make_unique<HostCaster>(kernels, shape, std::move(volume));
}

}  // namespace voxwarp::cpu
