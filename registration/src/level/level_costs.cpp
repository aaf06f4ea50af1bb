#include "level/level_costs.h"

#include "core/limits.h"
#include "core/metric_layout.h"
#include "core/rigidity.h"

namespace voxwarp {

std::map<const TermGroup*, RigiditySpec> rigidity_specs(const LevelJob& job) {
  std::map<const TermGroup*, RigiditySpec> specs;
  for (const TermGroup& group : job.shape.groups) {
    if (!group.term->rigidity) continue;
    const RigidityOptions& options = *group.term->rigidity;
    const auto& spline = std::get<SplineLink>(job.start.shape);
    const Grid& lattice = spline.lattice;
    // elastix takes the lattice's physical spacing for a number of voxels.
    Index3 radius{0, 0, 0};
    for (int axis = 0; axis < lattice.dimension; ++axis) {
      radius[axis] = static_cast<std::int64_t>(
          std::min<double>(options.dilation * lattice.spacing[axis], kMaxAxisVoxels));
    }
    specs[&group] = {.lattice = lattice,
                     .order = spline.order,
                     .conditions = options.conditions,
                     .fixed = options.fixed ? dilated_at(lattice, *options.fixed, radius)
                                            : std::vector<float>(lattice.count(), options.moving ? 0 : 1),
                     .moving = options.moving && radius != Index3{0, 0, 0} ? dilated(*options.moving, radius)
                                                                           : options.moving};
  }
  return specs;
}

LevelCosts::Side::Side(const Executor& executor, const VolumePtr& level, std::shared_ptr<const Mask> given,
                       const std::vector<int>& orders)
    : mask(std::move(given)) {
  {
    // Without room to keep a level that only feeds the prefilter, a passing copy of it is measured.
    const bool stays = executor.plan.placement == Placement::whole || orders.front() == 1;
    const VolumePtr measured = stays ? level : executor.backend.hold(executor.backend.fetch(level));
    range = executor.backend.range(measured, mask.get());
    // A small mask can miss every voxel.
    if (range.count == 0) range = executor.backend.range(measured, nullptr);
  }
  for (const int order : orders) {
    by_order[order] =
        order == 1 ? level
                   : executor.backend.filter(level, spline_prefilter(level->grid(), order), executor.plan);
  }
}

MetricImage LevelCosts::Side::for_reading(const Interpolation& interpolation) const {
  return {by_order.at(coefficient_order(interpolation)), mask, range};
}

LevelCosts::LevelCosts(const LevelJob& job, const std::map<const TermGroup*, RigiditySpec>& rigidities,
                       const Executor& executor, const Checkpoint& start)
    : job_(job),
      rigidities_(rigidities),
      rays_(casts_rays(job.shape) ? std::make_unique<RayCosts>(job, executor) : nullptr),
      backend_(rays_ ? rays_->host() : executor.backend),
      start_(resident_start(job.start)) {
  const LevelShape& shape = job.shape;
  for (const int number : shape.used_views) {
    if (rays_) break;
    const View& view = shape.views.all[number];
    const ImagePair& images = job.images[number];
    const auto make_fixed = [&] { return view.fixed.make(shape.number, images.fixed, executor); };
    fixed_.try_emplace(
        number, executor,
        view.fixed.is_original(shape.number)
            ? make_fixed()
            : executor.kept.level(images.fixed, view.fixed.options(), shape.number, backend_, make_fixed),
        images.fixed_mask, shape.fixed_orders(number));
    const VolumePtr moving = view.moving.make(shape.number, images.moving, executor);
    for (const TermGroup& group : shape.groups) {
      if (group.view == number && group.term->is_kappa())
        foregrounds_[&group] = foreground_of(*backend_.fetch(moving), *group.term->similarity);
    }
    moving_.try_emplace(number, executor, moving, images.moving_mask, shape.moving_orders(number));
  }
  iterate_ = backend_.iterate(start);
}

std::unique_ptr<Metric> LevelCosts::make_group(const TermGroup& group, const SamplerOptions& sampler) const {
  const TermOptions& term = *group.term;
  const auto weight_of = [&](const TermOptions& of) {
    return job_.shape.options.relative_weights ? 1 : of.weight;
  };
  if (rays_) return rays_->make(group, weight_of(term), *iterate_);
  if (term.rigidity) {
    RigiditySpec spec = rigidities_.at(&group);
    spec.weight = weight_of(term);
    return backend_.rigidity(spec, *iterate_);
  }
  return backend_.metric(
      {.fixed = fixed_.at(group.view).for_reading(fixed_interpolation_of(sampler)),
       .moving = moving_.at(group.view).for_reading(term.interpolation),
       .interpolation = term.interpolation,
       .sampler = sampler,
       .sample_key = portable::random4(job_.key, term.sampler_number, 0, 0).x,
       .initial = job_.initial,
       .active = job_.start,
       .similarity = term.similarity,
       .similarity_weight = weight_of(term),
       .bending_weight = group.bending != nullptr ? std::optional(weight_of(*group.bending)) : std::nullopt,
       .foreground = term.is_kappa() ? foregrounds_.at(&group) : nullptr,
       .landmarks = job_.shape.landmarks},
      *iterate_);
}

std::unique_ptr<Metric> LevelCosts::make(
    const std::function<SamplerOptions(const TermGroup&)>& sampler_of) const {
  const LevelShape& shape = job_.shape;
  const bool relative = shape.options.relative_weights;
  std::vector<WeightedMetric> terms;
  terms.reserve(shape.groups.size());
  for (const TermGroup& group : shape.groups) {
    terms.push_back({make_group(group, sampler_of(group)),
                     relative ? static_cast<float>(group.term->weight) : 1, group.term->use});
  }
  return shape.is_summed() ? backend_.sum(std::move(terms), relative) : std::move(terms.front().metric);
}

std::unique_ptr<Metric> LevelCosts::make() const {
  return make([](const TermGroup& group) { return group.sampler; });
}

std::vector<float> LevelCosts::resident_after(std::span<const double> change) const {
  std::vector<float> parameters = to_resident(job_.start, change);
  for (std::size_t i = 0; i < parameters.size(); ++i) parameters[i] += start_[i];
  return parameters;
}

Evaluation LevelCosts::evaluate(Metric& cost, std::span<const double> change, std::uint32_t draw) const {
  iterate_->write({.state = {.draw = draw}, .parameters = resident_after(change)});
  cost.enqueue();
  return cost.read();
}

}  // namespace voxwarp
