#include "xray/ray_scene.h"

#include "core/error.h"
#include "core/mapping.h"
#include "core/sampler.h"

namespace voxwarp {
namespace {

class RayResampler : public Resampler {
 public:
  RayResampler(const WarpJob& job, const std::shared_ptr<const Image>& volume, const Executor& executor)
      : job_(job), image_(job.grid.size[0] * job.grid.size[1]) {
    Plan share = executor.plan;
    share.tile_bytes /= job.shape().channels;
    caster_ = executor.backend.ray_caster({volume->grid, std::ssize(image_)}, volume, share);
  }

  void read(const Box& region, float* values) override {
    for (std::int64_t z = region.start[2]; z < region.start[2] + region.size[2]; ++z) {
      if (std::exchange(plane_, z) != z) {
        const RayScene scene(*job_.options.rays, job_.grid, z, caster_->grid(), caster_->grid());
        caster_->cast(scene.at(linear_part(job_.chain)).rays(), false, image_.data());
      }
      for (std::int64_t y = region.start[1]; y < region.start[1] + region.size[1]; ++y)
        values = std::copy_n(&image_[y * job_.grid.size[0] + region.start[0]], region.size[0], values);
    }
  }

 private:
  const WarpJob& job_;
  std::unique_ptr<RayCaster> caster_;
  HostArray<float> image_;
  std::int64_t plane_ = -1;  ///< The one in `image_`.
};

}  // namespace

RayScene::RayScene(const RayOptions& options, const Grid& detector, std::int64_t plane, const Grid& volume,
                   const Grid& original)
    : camera_(RayCamera::facing(options.source, detector, plane)),
      view_(options.view.affine()),
      attenuation_{options.threshold},
      volume_(volume) {
  camera_.check();
  if (options.uses_geometry) return;
  Grid centred{3, original.size, original.spacing};
  centred.origin.mm -= centred.centre().mm;
  volume_.origin = centred.to_point(original.to_index(volume.origin));
  volume_.direction = centred.direction;
  moved_ =
      original.centre().mm.norm() > original.spacing.minCoeff() / 100 || !original.direction.isIdentity(1e-5);
}

void RayScene::check(const Affine& transform) const {
  at(transform).check(
      std::string("check FocalPoint, PreParameters and the X-ray image's origin") +
      (moved_ ? R"(, or set (UseVolumeGeometry "true") to put the volume where its header says)" : ""));
}

void RayScene::warn_if_moved(RunContext& context) const {
  if (!moved_) return;
  context.log.warn(
      "rays are cast as in elastix, with the volume upright and centred on the origin, which is not where "
      "its "
      R"(header puts it; (UseVolumeGeometry "true") follows the header)");
}

std::unique_ptr<Resampler> ray_resampler(const WarpJob& job, const std::shared_ptr<const Image>& volume,
                                         const Executor& executor, RunContext& context) {
  if (job.inverse) throw InputError("FinalRayCastInterpolator makes an X-ray image, and has no inverse");
  if (!is_linear(job.chain))
    throw InputError("FinalRayCastInterpolator needs straight rays, and so a linear transform");
  CasterShape{volume->grid}.check();
  const RayScene scene(*job.options.rays, job.grid, job.grid.size[2] / 2, volume->grid, volume->grid);
  scene.check(linear_part(job.chain));
  scene.warn_if_moved(context);
  return std::make_unique<RayResampler>(job, volume, executor);
}

ImagePair simulated_pair(const ImagePair& images, const RayOptions& rays, const Chain& chain,
                         RunContext& context) {
  const Grid& detector = images.fixed->grid;
  const Grid flat{2, detector.size, {detector.spacing[0], detector.spacing[1], 1}};
  const auto xray = std::make_shared<Image>(flat);
  const auto simulated = std::make_shared<Image>(flat);
  std::copy_n(images.fixed->voxels.data(), flat.count(), xray->voxels.data());
  const WarpJob job{.grid = detector, .chain = chain, .moving = images.moving, .options = {.rays = rays}};
  context.dispatcher.run(
      "the verdict's X-ray image", [&](int) { return resample_footprint(job.shape()); },
      [&](const Executor& executor) {
        RayResampler(job, images.moving, executor).read(detector.box(), simulated->voxels.data());
      });
  if (!images.fixed_mask) return {xray, simulated};
  Image inside(flat);
  const portable::MaskShape shape = mask_shape(detector, images.fixed_mask.get());
  for (std::int64_t i = 0; i < flat.count(); ++i) {
    const portable::float4 pixel = to_float4(to_vector({i % flat.size[0], i / flat.size[0], 0}));
    inside.voxels[i] = portable::in_mask(&shape, images.fixed_mask->words().data(), pixel) ? 1 : 0;
  }
  return {xray, simulated, std::make_shared<Mask>(inside)};
}

}  // namespace voxwarp
