#include "ants/syn_level.h"

#include "ants/regulariser.h"
#include "core/mapping.h"

namespace voxwarp::ants {
namespace {

/// Where there are two of a kind, the first is for the fixed image and the second for the moving one.
class SynDescent {
 public:
  SynDescent(Workspace& space, const HalfwayFields* start) : space_(space), level_(space.level) {
    for (const int side : {0, 1}) {
      inward_[side] = taken_over(start != nullptr ? &start->inward[side] : nullptr);
      outward_[side] = taken_over(start != nullptr ? &start->outward[side] : nullptr);
    }
  }

  void descend(LevelProgress& progress) {
    for (LayersPtr& update : updates_) update = space_.algebra->scratch(3);
    std::vector<Comparison> comparisons;
    for (std::size_t number = 0; number < level_.pairs.size(); ++number)
      comparisons.emplace_back(space_, number);
    std::array<LayersPtr, 2> further;
    if (comparisons.size() > 1) further = {space_.algebra->scratch(3), space_.algebra->scratch(3)};
    const std::unique_ptr<Regulariser> of_update = make_regulariser(space_, Smoothed::update);
    const std::unique_ptr<Regulariser> of_total = make_regulariser(space_, Smoothed::total);
    for (int iteration = 0; iteration < level_.iterations(); ++iteration) {
      const double value = find_updates(comparisons, further);
      const bool is_last = progress.converges(value);
      if (!std::isfinite(value)) break;
      for (const int side : {0, 1}) {
        const bool is_masked = (side == 0 ? space_.fixed_mask : space_.moving_mask) != nullptr;
        const double longest =
            of_update
                ? of_update->smooth(*updates_[side], is_masked ? &comparisons.front().values(side) : nullptr)
                : blend_field(space_, *updates_[side]);
        compose(*inward_[side], *updates_[side], longest > 1e-30 ? level_.stage.step / longest : 0,
                *inward_[side]);
        if (of_total) of_total->smooth(*inward_[side], nullptr);
        invert(*inward_[side], outward_[side], updates_[side]);
        invert(*outward_[side], inward_[side], updates_[side]);
      }
      progress.report(level_.stage.step);
      if (is_last) break;
    }
    updates_ = {};
  }

  HalfwayFields fields() {
    return {{brought_home(*inward_[0]), brought_home(*inward_[1])},
            {brought_home(*outward_[0]), brought_home(*outward_[1])}};
  }

  /// The field from one side through the middle to the other, in millimetres. It uses up its two parts.
  FieldPtr whole_field(int side) {
    compose(*inward_[side], *outward_[1 - side], 1, *inward_[side]);
    outward_[1 - side].reset();
    const PlanarField planes = brought_home(*std::exchange(inward_[side], nullptr));
    const LevelGrid& grid = level_.grid;
    const auto field = std::make_shared<Field>(grid.voxels);
    const portable::Affine4 to_mm = to_affine4({grid.voxels.index_to_point().matrix});
    const Index3 &size = grid.voxels.size, &padded = grid.padded.size, &start = grid.inner.start;
    const std::int64_t pitch = grid.padded.count(), last = (space_.dimension - 1) * pitch;
    const float depth = space_.dimension == 3 ? 1 : 0;
    parallel_for(size[1] * size[2], [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        const float* from =
            &planes
                 .components[((start[2] + row / size[1]) * padded[1] + start[1] + row % size[1]) * padded[0] +
                             start[0]];
        for (std::int64_t x = 0; x < size[0]; ++x) {
          field->vectors[row * size[0] + x] = std::bit_cast<Field::Vector>(portable::map_vector(
              &to_mm, portable::make4(from[x], from[pitch + x], depth * from[last + x], 0)));
        }
      }
    });
    return field;
  }

 private:
  LayersPtr taken_over(const PlanarField* given) {
    if (given == nullptr) return space_.algebra->make(3);
    LayersPtr field = space_.algebra->scratch(3);
    const Affine to_given = index_to_index(level_.grid.padded, given->grid);
    portable::SweepSettings settings = space_.settings;
    settings.field = source_on(given->grid, level_.grid.padded.index_to_point());
    settings.to_step = to_affine4({to_given.inverse().matrix});
    space_.sweeper->run(Sweep::regrid, {space_.sweeper->borrow(given->components.span()).get(), field.get()},
                        settings);
    return field;
  }

  PlanarField brought_home(const Layers& field) {
    const Grid& grid = level_.grid.padded;
    PlanarField planes{grid, HostArray<float>(space_.dimension * grid.count())};
    for (int axis = 0; axis < space_.dimension; ++axis)
      space_.algebra->read(field, axis, &planes.components[axis * grid.count()]);
    return planes;
  }

  /// Returns the first metric's value. Each metric counts by its weight alone, whatever its update's length.
  double find_updates(std::vector<Comparison>& comparisons, const std::array<LayersPtr, 2>& further) {
    const Comparison::Updates first =
        comparisons.front().updates(*outward_[0], *outward_[1], *updates_[0], *updates_[1]);
    const auto share = [&](std::size_t number, const Comparison::Updates& found, int side) {
      return found.norms[side] > 1e-30 ? level_.stage.metrics[number].weight / found.norms[side] : 0;
    };
    // The outermost voxels keep their vectors until those have been smoothed.
    portable::SweepSettings settings = space_.settings;
    settings.first -= 1;
    settings.last += 1;
    for (std::size_t number = 1; number < comparisons.size(); ++number) {
      const Comparison::Updates found =
          comparisons[number].updates(*outward_[0], *outward_[1], *further[0], *further[1]);
      for (const int side : {0, 1}) {
        settings.own_factor = static_cast<float>(number == 1 ? share(0, first, side) : 1);
        settings.factor = static_cast<float>(share(number, found, side));
        space_.sweeper->run(Sweep::blend_field, {updates_[side].get(), further[side].get()}, settings);
      }
    }
    return first.value;
  }

  void compose(const Layers& first, const Layers& second, double factor, Layers& result) {
    portable::SweepSettings settings = space_.settings;
    settings.factor = static_cast<float>(factor);
    space_.sweeper->run(Sweep::compose, {&first, &second, &result}, settings);
  }

  /// Improves `estimate` as the inverse of `field`, to ITK's tolerances. Each round is cut to a share of its
  /// longest miss, which is known only afterwards; so it runs uncut, and is then revised where that matters.
  void invert(const Layers& field, LayersPtr& estimate, LayersPtr& spare) {
    constexpr int kMostRounds = 20;
    constexpr double kLongestMiss = 0.1, kMeanMiss = 0.001;
    portable::SweepSettings settings = space_.settings;
    for (int round = 0; round < kMostRounds; ++round) {
      const SweepOperands operands{&field, estimate.get(), spare.get()};
      settings.factor = round == 0 ? 0.75F : 0.5F;
      settings.limit = HUGE_VALF;
      const SweepTotals misses = space_.sweeper->run(Sweep::improve_inverse, operands, settings);
      settings.limit = settings.factor * misses.largest[0];
      space_.sweeper->revise(Sweep::improve_inverse, operands, settings, settings.limit);
      std::swap(estimate, spare);
      if (misses.largest[0] <= kLongestMiss ||
          misses.sum[0] <= kMeanMiss * static_cast<double>(level_.grid.voxels.count()))
        return;
    }
  }

  Workspace& space_;
  const Level& level_;
  std::array<LayersPtr, 2> inward_, outward_, updates_;
};

}  // namespace

Footprint syn_footprint(const LevelSizes& sizes) {
  const std::int64_t field = 3 * sizes.grid.padded.count() * kFloatBytes;
  Footprint footprint{sizes.comparison_buffers()};
  footprint.fixed.add(field, 4);
  if (sizes.number > 0) {
    const LevelGrid before(sizes.pairs.front().fixed, sizes.stage.levels[sizes.number - 1].shrink);
    footprint.fixed.add(3 * before.padded.count() * kFloatBytes, 4);
  }
  if (sizes.iterations() == 0) return footprint;
  footprint.fixed.add(field, sizes.pairs.size() > 1 ? 5 : 3);  // One is the filters' spare.
  for (const Smoothed what : {Smoothed::update, Smoothed::total})
    footprint.fixed.add(regulariser_buffers(sizes, what));
  return footprint;
}

SynOutcome optimise_syn(Workspace& space, const HalfwayFields* start, LevelProgress& progress) {
  SynDescent descent(space, start);
  if (space.level.iterations() > 0) descent.descend(progress);
  if (space.level.id.level + 1 < std::ssize(space.level.stage.levels)) return {descent.fields()};
  return {std::nullopt, descent.whole_field(0), descent.whole_field(1)};
}

}  // namespace voxwarp::ants
