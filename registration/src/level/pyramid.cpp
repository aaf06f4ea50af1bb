#include "level/pyramid.h"

#include <cmath>

#include "core/footprint.h"
#include "core/limits.h"

namespace voxwarp {
namespace {

enum class Shrink { none, keep_centre, keep_corner };

/// Blurs each axis, and keeps one voxel in `factor`.
Filter level_filter(const Grid& input, std::array<AxisFilter, 3> blur, Shrink shrink, const Index3& factor) {
  Filter filter{{}, input};
  Vec3 first = Vec3::Zero();
  for (int axis = 0; axis < input.dimension; ++axis) {
    const std::int64_t length = input.size[axis];
    if (length > 1) filter.axes[axis] = std::move(blur[axis]);
    if (shrink == Shrink::none) continue;
    const std::int64_t step = factor[axis];
    const std::int64_t kept = std::max<std::int64_t>(1, length / step);
    const bool centred = shrink == Shrink::keep_centre;
    first[axis] =
        static_cast<double>(centred ? length - 1 - (kept - 1) * step : std::min(step, length) - 1) / 2;
    filter.axes[axis] = subsampled(filter.axes[axis], centred ? std::floor(first[axis] + 0.5) : first[axis],
                                   static_cast<int>(step));
    filter.grid.size[axis] = kept;
    filter.grid.spacing[axis] *= static_cast<double>(step);
  }
  filter.grid.origin = input.to_point({first});
  return filter;
}

template <class Kernel>
std::array<AxisFilter, 3> each_axis(Kernel kernel) {
  return {kernel(0), kernel(1), kernel(2)};
}

std::vector<Index3> corrected_factors(const PyramidOptions& options, int dimension) {
  std::vector<Index3> factors = options.factors;
  for (std::size_t level = 0; level < factors.size(); ++level) {
    if (dimension == 2) factors[level][2] = 1;
    for (int axis = 0; axis < dimension && options.kind != PyramidKind::smoothing; ++axis) {
      std::int64_t& factor = factors[level][axis];
      factor = std::max<std::int64_t>(1, level == 0 ? factor : std::min(factor, factors[level - 1][axis]));
    }
  }
  return factors;
}

bool divides_evenly(const std::vector<Index3>& factors) {
  for (std::size_t level = 1; level < factors.size(); ++level) {
    for (int axis = 0; axis < 3; ++axis) {
      if (factors[level - 1][axis] % factors[level][axis] != 0) return false;
    }
  }
  return true;
}

/// In voxels.
Vec3 generic_sigmas(const PyramidOptions& options, const std::vector<Index3>& factors, std::size_t level,
                    const Grid& grid) {
  if (!options.sigmas_mm.empty()) {
    Vec3 sigmas = options.sigmas_mm[level];
    for (std::size_t coarser = 0; coarser < level; ++coarser)
      sigmas = sigmas.cwiseMin(options.sigmas_mm[coarser]);
    return sigmas.cwiseQuotient(grid.spacing).cwiseMin(kMaxPyramidFactor / 2.0);
  }
  const bool never_shrinks = factors.front() == Index3{1, 1, 1};
  Vec3 sigmas = to_vector(factors[level]) / 2;
  for (int axis = 0; axis < 3; ++axis) {
    if (never_shrinks || (level + 1 == factors.size() && factors[level][axis] == 1)) sigmas[axis] = 0;
  }
  return sigmas;
}

}  // namespace

Pyramid::Pyramid(const PyramidOptions& options, const Grid& original)
    : options_(options), original_(original) {
  const std::vector<Index3> factors = corrected_factors(options, original.dimension);
  const bool stepwise = options.kind == PyramidKind::recursive && divides_evenly(factors);
  levels_.resize(factors.size());
  for (int number = static_cast<int>(factors.size()) - 1; number >= 0; --number) {
    PyramidLevel& level = levels_[number];
    level.factor = factors[number];
    level.from_finer = stepwise && number + 1 < std::ssize(factors);
    Index3 step = level.factor;
    for (int axis = 0; axis < 3 && level.from_finer; ++axis) step[axis] /= factors[number + 1][axis];
    const Vec3 sigmas = options.kind == PyramidKind::generic
                            ? generic_sigmas(options, factors, number, original)
                            : Vec3(to_vector(step) / 2);
    const auto deriche = [&](int axis) { return deriche_gaussian(sigmas[axis]); };
    const auto discrete = [&](int axis) {
      return discrete_gaussian(stepwise && step[axis] == 1 ? 0 : sigmas[axis] * sigmas[axis]);
    };
    const Grid& input = input_of(number);
    switch (options.kind) {
      case PyramidKind::smoothing:
        level.filter = level_filter(input, each_axis(deriche), Shrink::none, step);
        break;
      case PyramidKind::shrinking: level.filter = level_filter(input, {}, Shrink::keep_centre, step); break;
      case PyramidKind::recursive:
        level.filter = level_filter(input, each_axis(discrete), Shrink::keep_centre, step);
        break;
      case PyramidKind::generic:
        level.filter = level_filter(input, each_axis(deriche),
                                    options.shrink ? Shrink::keep_centre : Shrink::keep_corner, step);
        break;
    }
  }
}

const Grid& Pyramid::input_of(int level) const {
  return levels_[level].from_finer ? levels_[level + 1].filter.grid : original_;
}

bool Pyramid::is_original(int level) const {
  return levels_[level].filter.is_identity() && (!levels_[level].from_finer || is_original(level + 1));
}

std::int64_t Pyramid::voxels_read(int level) const {
  return levels_[level].filter.is_identity() ? 0 : input_of(level).count();
}

VolumePtr Pyramid::make(int level, const std::shared_ptr<const Image>& original,
                        const Executor& executor) const {
  if (auto waiting = executor.cache.extract({this, level})) return waiting.mapped();
  VolumePtr input;
  if (levels_[level].from_finer) {
    input = make(level + 1, original, executor);
  } else if (const auto held = executor.cache.find({original.get(), 0}); held != executor.cache.end()) {
    input = held->second;
  } else {
    input = executor.backend.hold(original);
  }
  // Only a whole plan has room for what the device would keep of a volume that serves twice.
  const bool whole = executor.plan.placement == Placement::whole;
  const Filter& filter = levels_[level].filter;
  if (levels_[level].from_finer) {
    executor.cache[{this, level + 1}] = whole ? input : executor.backend.hold(executor.backend.fetch(input));
  } else if (whole) {
    executor.cache[{original.get(), 0}] = input;
  }
  return filter.is_identity() ? input : executor.backend.filter(input, filter, executor.plan);
}

void Pyramid::allow_for(int level, Buffers& kept, Buffers& scratch, Footprint& footprint) const {
  if (!is_original(level)) kept.add(original_.count() * kFloatBytes);
  for (int made = level;; ++made) {
    const Filter& filter = levels_[made].filter;
    if (!filter.is_identity()) {
      allow_for_filter(input_of(made), filter, scratch, footprint);
      if (made != level) kept.add(filter.grid.count() * kFloatBytes);
    }
    if (!levels_[made].from_finer) return;
  }
}

}  // namespace voxwarp
