#include "xray/ray_level.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/mapping.h"
#include "cpu/cpu_backend.h"
#include "xray/comparison.h"
#include "xray/ray_scene.h"

namespace voxwarp {
namespace {

const Grid& volume_grid(const LevelShape& shape, int view) {
  return shape.views.all[view].moving[shape.number].filter.grid;
}

bool needs_gradient(const LevelShape& shape) {
  return !shape.options.descent.is_direct() || shape.options.relative_weights;
}

/// Views share a caster if their volumes have one size. They nearly always have one volume, too.
std::map<Index3, CasterShape> caster_shapes(const LevelShape& shape) {
  std::map<Index3, CasterShape> casters;
  for (const int view : shape.used_views) {
    const Grid& volume = volume_grid(shape, view);
    CasterShape& caster =
        casters.try_emplace(volume.size, CasterShape{volume, 1, needs_gradient(shape)}).first->second;
    caster.pixels = std::max(caster.pixels, shape.fixed_grid(view).count());
  }
  return casters;
}

RayScene scene_of(const LevelJob& job, const TermGroup& group) {
  return {group.term->projection->rays, job.shape.fixed_grid(group.view), 0,
          volume_grid(job.shape, group.view), job.images[group.view].moving->grid};
}

Affine whole_transform(Chain initial, const Link& active) {
  initial.push_back(active);
  return linear_part(initial);
}

}  // namespace

void check_ray_level(const LevelShape& shape, std::span<const PairGrids> pairs, const Chain& initial,
                     const Link& active) {
  if (!is_a<LinearLink>(active) || !is_linear(initial)) {
    throw SettingError(
        "Interpolator",
        "\"RayCastInterpolator\" needs straight rays, so this transform and all before it must be linear");
  }
  for (const TermGroup& group : shape.groups) {
    const PairGrids& grids = pairs[shape.views.all[group.view].pair];
    if (grids.fixed.size[2] > 1) {
      throw SettingError("Interpolator",
                         fmt::format("\"RayCastInterpolator\" takes an X-ray image of one slice as the fixed "
                                     "image, and this has {}; the volume is the moving image",
                                     grids.fixed.size[2]));
    }
    CasterShape{grids.moving}.check();
    RayCamera::facing(group.term->projection->rays.source, grids.fixed).check();
  }
}

Footprint ray_footprint(const LevelShape& shape, int group_size) {
  Footprint footprint;
  Buffers scratch;
  for (const int view : shape.used_views) {
    shape.views.all[view].fixed.allow_for(shape.number, footprint.untiled, scratch, footprint);
    shape.views.all[view].moving.allow_for(shape.number, footprint.untiled, scratch, footprint);
  }
  footprint.untiled.add(scratch);
  const auto casters = caster_shapes(shape);
  for (const auto& each : casters)
    each.second.add_to(footprint, group_size, static_cast<int>(casters.size()));
  return footprint;
}

Operation outline_ray_level(const LevelShape& shape, const std::string& name) {
  constexpr double kCastOnGpu = 0.5e-3;
  const DescentOptions& descent = shape.options.descent;
  const double casts = descent.kind == OptimizerKind::powell      ? 100.0 * std::min(descent.iterations, 10)
                       : descent.kind == OptimizerKind::evolution ? 10.0 * std::min(descent.iterations, 200)
                       : descent.kind == OptimizerKind::lbfgs     ? std::min(descent.iterations, 50)
                                                                  : descent.iterations;
  Operation operation{.name = name, .host_bytes = ray_footprint(shape, 1).untiled.total};
  for (const auto& each : caster_shapes(shape)) operation.host_bytes += each.second.host_bytes();
  for (const TermGroup& group : shape.groups) {
    const std::int64_t pixels = shape.fixed_grid(group.view).count();
    operation.host_bytes += pixels * Comparison::kBytesPerPixel;
    operation.core_seconds += casts * CasterShape{volume_grid(shape, group.view), pixels}.core_seconds();
    operation.gpu_seconds += casts * kCastOnGpu;
  }
  return operation;
}

void check_ray_start(const LevelJob& job, RunContext& context) {
  for (const TermGroup& group : job.shape.groups) {
    const RayScene scene = scene_of(job, group);
    scene.check(whole_transform(job.initial, job.start));
    scene.warn_if_moved(context);
    if (job.images[group.view].moving_mask)
      context.log.warn("the moving mask has no effect on rays, as in elastix");
  }
}

struct RayCosts::SharedCaster {
  std::unique_ptr<RayCaster> caster;
  std::shared_ptr<const Image> volume;  ///< The one that it has.
};

class RayCosts::Term {
 public:
  Term(const LevelJob& job, const TermGroup& group, const Image& xray, std::shared_ptr<const Image> volume,
       std::shared_ptr<SharedCaster> shared)
      : job_(job),
        scene_(scene_of(job, group)),
        comparison_(group.term->projection->comparison, xray, job.images[group.view].fixed_mask.get()),
        volume_(std::move(volume)),
        shared_(std::move(shared)),
        image_(xray.grid.count()),
        by_pixel_(needs_gradient(job.shape) ? xray.grid.count() : 0) {
    if (!comparison_.has_contrast())
      throw InputError(job.name +
                       ": the X-ray image is too small or too flat to align, where its mask is not 0");
    cast(scene_.at(whole_transform(job.initial, job.start)), false);
    if (std::all_of(image_.begin(), image_.end(), [](float value) { return value == 0; })) {
      throw SettingError("Threshold",
                         fmt::format("{} is above all that the rays meet, so the simulated image is blank",
                                     group.term->projection->rays.threshold));
    }
    // elastix divides these two sums by the power of ten that brings them to at most 1 as the level starts.
    const ComparisonKind kind = group.term->projection->comparison.kind;
    if (kind != ComparisonKind::gradient_difference && kind != ComparisonKind::pattern_intensity) return;
    scale_ = std::pow(
        10.0, -std::ceil(std::log10(std::max(1.0, std::abs(comparison_.measure(image_.data(), nullptr))))));
  }

  Evaluation evaluate(std::span<const float> resident, double weight) {
    const Link link = resident_result(job_.start, resident);
    const RayLayout layout = scene_.at(whole_transform(job_.initial, link));
    if (!layout.meets_volume()) return {};
    const bool pulls = !by_pixel_.empty();
    cast(layout, pulls);
    const double value = scale_ * comparison_.measure(image_.data(), pulls ? by_pixel_.data() : nullptr);
    Evaluation evaluation{{static_cast<float>(weight * value), 1, static_cast<float>(value), 0}};
    if (!pulls) return evaluation;

    const Affine by_pose = layout.pose_gradient(shared_->caster->pull_pose(by_pixel_.data()));
    const auto& linear = std::get<LinearLink>(link.shape);
    Affine input =
        link.combination == Combination::compose ? linear_part(job_.initial) * scene_.view() : scene_.view();
    input.offset -= linear.centre.mm;
    std::vector<double> gradient;
    for (int parameter = 0; parameter < std::ssize(linear.parameters); ++parameter) {
      const Affine change = linear.derivative(parameter) * input;
      gradient.push_back(
          weight * scale_ *
          (by_pose.matrix.cwiseProduct(change.matrix).sum() + by_pose.offset.dot(change.offset)));
    }
    evaluation.gradient = to_resident(link, gradient);
    return evaluation;
  }

 private:
  void cast(const RayLayout& layout, bool for_pose) {
    if (std::exchange(shared_->volume, volume_) != volume_) shared_->caster->replace(volume_);
    shared_->caster->cast(layout.rays(), for_pose, image_.data());
  }

  const LevelJob& job_;
  RayScene scene_;
  Comparison comparison_;
  std::shared_ptr<const Image> volume_;
  std::shared_ptr<SharedCaster> shared_;
  std::vector<float> image_, by_pixel_;
  double scale_ = 1;
};

RayCosts::RayCosts(const LevelJob& job, const Executor& executor) : host_(cpu::make_backend()) {
  const LevelShape& shape = job.shape;
  const auto level_of = [&](const Pyramid& pyramid, const std::shared_ptr<const Image>& image) {
    std::shared_ptr<const Image> level = executor.backend.fetch(pyramid.make(shape.number, image, executor));
    executor.cache.clear();  // The plan has no room for what the filters would keep.
    return level;
  };
  std::map<int, ImagePair> levels;
  for (const int view : shape.used_views) {
    const Pyramid& pyramid = shape.views.all[view].moving;
    const auto alike = std::find_if(levels.begin(), levels.end(), [&](const auto& other) {
      return job.images[other.first].moving == job.images[view].moving &&
             shape.views.all[other.first].moving.options() == pyramid.options();
    });
    levels.emplace(view, ImagePair{level_of(shape.views.all[view].fixed, job.images[view].fixed),
                                   alike != levels.end() ? alike->second.moving
                                                         : level_of(pyramid, job.images[view].moving)});
  }

  const std::map<Index3, CasterShape> shapes = caster_shapes(shape);
  Plan share = executor.plan;
  share.tile_bytes /= std::ssize(shapes);
  std::map<Index3, std::shared_ptr<SharedCaster>> casters;
  for (const TermGroup& group : shape.groups) {
    const ImagePair& level = levels.at(group.view);
    std::shared_ptr<SharedCaster>& shared = casters[level.moving->grid.size];
    if (!shared) {
      shared = std::make_shared<SharedCaster>(
          SharedCaster{executor.backend.ray_caster(shapes.at(level.moving->grid.size), level.moving, share),
                       level.moving});
    }
    terms_[&group] = std::make_unique<Term>(job, group, *level.fixed, level.moving, shared);
  }
}

RayCosts::~RayCosts() = default;

std::unique_ptr<Metric> RayCosts::make(const TermGroup& group, double weight, Iterate& at) const {
  Term* term = terms_.at(&group).get();
  return cpu::metric_of(
      [term, weight](std::span<const float> resident) { return term->evaluate(resident, weight); }, at);
}

}  // namespace voxwarp
