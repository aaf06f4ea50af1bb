#include "preset/preset.h"

#include <fmt/core.h>

#include <Eigen/Geometry>

#include "core/error.h"
#include "preset/dense.h"
#include "preset/linearity.h"
#include "preset/stages.h"
#include "preset/unfold.h"
#include "preset/witness.h"
#include "run/stage.h"
#include "run/suitability.h"

namespace voxwarp {
namespace preset {
namespace {

using Kind = PresetOptions::Kind;

ImagePtr clamped(const Image& image, float low, float high) {
  auto tamed = std::make_shared<Image>(image.grid);
  std::transform(image.voxels.data(), image.voxels.data() + image.grid.count(), tamed->voxels.data(),
                 [&](float value) { return std::clamp(value, low, high); });
  return tamed;
}

/// The edge of padding would pass for the strongest structure, and a few wild voxels would leave all the
/// others in one bin of a histogram.
Side side_of(ImagePtr image, const std::shared_ptr<const Mask>& mask) {
  if (const std::optional<float> level = level_for_padding(*image))
    image = clamped(*image, *level, HUGE_VALF);
  const Scene scene(*image, mask.get());
  const float room = (scene.high - scene.low) / 4;
  if (scene.has_outliers) image = clamped(*image, scene.low - room, scene.high + room);
  return {image, mask, scene};
}

std::array<ImagePair, 1> pair_of(const Side& fixed, const Side& moving) {
  return {{{fixed.image, moving.image, fixed.mask, moving.mask}}};
}

LinearKind linear_kind(const PresetOptions& options) {
  return options.kind == Kind::rigid ? LinearKind::euler : LinearKind::affine;
}

std::vector<StageOptions> stages_of(const PairGrids& grids, double extent, const PresetOptions& options) {
  std::vector stages{
      linear_stage(linear_kind(options), options.kind != Kind::deformable, grids, extent, options.best)};
  if (options.kind != Kind::deformable) return stages;
  // The second is the one to fall back on, if there is a choice.
  constexpr double kVeryStiff = 8;
  stages.push_back(spline_stage(grids, extent, options.smoothness >= kVeryStiff, options.best));
  if (!options.smoothness) stages.push_back(spline_stage(grids, extent, true, options.best));
  return stages;
}

/// Of the last two stages, which were rivals.
void drop_loser(Dispatcher& dispatcher, bool last_won) {
  std::vector<StageSummary>& stages = dispatcher.summary().stages;
  stages.erase(stages.end() - (last_won ? 2 : 1));
}

/// In smooth images, mutual information also gains by bending one contrast into another that fills its
/// histogram more evenly. Where the images have one contrast, correlation therefore gets a try as well.
Link fit(const StageOptions& stage, const std::string& name, const Side& fixed, const Side& moving,
         const Chain& chain, Dispatcher& dispatcher) {
  constexpr double kOneContrast = 0.9, kCurved = 0.005, kClearlyLess = 0.67;
  const bool is_spline = std::holds_alternative<SplineOptions>(stage.transform);
  const auto attempt = [&](const StageOptions& options, const std::string& title) {
    Chain whole = chain;
    whole.push_back(run_stage(options, is_spline ? 1 : 0, pair_of(fixed, moving), chain, dispatcher));
    dispatcher.summary().stages.back().name = title;
    return std::pair(whole.back(), linearity_of(fixed, moving, whole).straight);
  };
  const auto [link, straight] = attempt(stage, name);
  const Linearity before = linearity_of(fixed, moving, chain);
  // A B-spline is supple enough for correlation to straighten a curve that is real.
  if (std::max(straight, before.straight) < kOneContrast || (is_spline && before.curved > kCurved))
    return link;
  const auto [rival, rival_straight] = attempt(by_correlation(stage), name + " by correlation");
  const bool rival_wins = 1 - rival_straight < kClearlyLess * (1 - straight);
  drop_loser(dispatcher, rival_wins);
  return rival_wins ? rival : link;
}

/// The axis along which a 3D grid has a single slice.
std::optional<int> slice_axis(const Grid& grid) {
  if (grid.dimension == 2 || std::ranges::count(grid.size, 1) != 1) return std::nullopt;
  return static_cast<int>(std::ranges::find(grid.size, 1) - grid.size.begin());
}

Vec3 across(const Grid& grid, int axis, const Mat3& matrix = Mat3::Identity()) {
  return (matrix * grid.direction.col((axis + 1) % 3)).cross(matrix * grid.direction.col((axis + 2) % 3));
}

/// Two single slices cannot see a tilt or a shift within their thickness. This lays one on the other.
Affine laid_flat(const Affine& map, const Grid& fixed, const Grid& moving) {
  const std::optional<int> from = slice_axis(fixed), to = slice_axis(moving);
  if (!from || !to) return map;
  const Vec3 normal = across(moving, *to).normalized(),
             mapped = across(fixed, *from, map.matrix).normalized();
  const Vec3 axis = mapped.cross(normal) * (mapped.dot(normal) < 0 ? -1 : 1);
  const Mat3 matrix =
      Eigen::AngleAxisd(std::asin(std::min(axis.norm(), 1.0)), axis.normalized()) * map.matrix;
  Vec3 centre = map(fixed.centre().mm);
  centre -= normal * normal.dot(centre - moving.origin.mm);
  return {matrix, centre - matrix * fixed.centre().mm};
}

/// One slice says nothing of what a map does across it. This one keeps the slice's normal a normal.
Affine settled_across(Affine map, const Grid& grid) {
  const std::optional<int> axis = slice_axis(grid);
  if (!axis) return map;
  const Vec3 normal = across(grid, *axis).normalized(), mapped = across(grid, *axis, map.matrix);
  const Vec3 change = mapped / std::sqrt(mapped.norm()) - map.matrix * normal;
  map.matrix += change * normal.transpose();
  map.offset -= change * normal.dot(grid.origin.mm);
  return map;
}

/// `chain` with a B-spline after it, and the images as they then are.
struct Bent {
  Chain chain;
  DenseImages images;
  Testimony said;
};

/// Returns `chain` with a B-spline after it and, if that helps, a dense field before it.
Chain deformed(const Side& fixed, const Side& moving, const Chain& chain,
               std::span<const StageOptions> splines, const PresetOptions& options, Dispatcher& dispatcher) {
  const Grid& grid = fixed.image->grid;
  const std::vector<Grid> grids =
      dense_grids(grid, fixed.scene.object, most_dense_voxels(grid.dimension, options));
  const auto bend = [&](const StageOptions& stage, const std::string& name, const Chain& before) {
    Bent bent{before};
    bent.chain.push_back(fit(stage, name, fixed, moving, before, dispatcher));
    const Timers::Scope timer(dispatcher.timers(), "stage 2");
    bent.images = dense_images(fixed, moving, bent.chain, grids.front(), dispatcher);
    bent.said = testify(bent.images, {});
    return bent;
  };
  Bent bent = bend(splines.front(), "B-spline", chain);
  if (splines.size() > 1 && bent.said.detail < kSharedDetail) {
    // Little speaks for the supple spline, so it must do clearly better than the stiff one.
    constexpr double kClearGain = 0.015;
    Bent stiff = bend(splines.back(), "stiff B-spline", chain);
    const bool prefers_stiff = bent.said.detail < stiff.said.detail + kClearGain;
    if (prefers_stiff) bent = std::move(stiff);
    drop_loser(dispatcher, prefers_stiff);
  }
  // Images that agree this well show the same thing, and the size of the cells may be all that is left.
  constexpr double kSameDetail = 0.8;
  const std::optional<StageOptions> finer = finer_spline_stage(splines.front(), grid);
  if (finer && !options.smoothness && bent.said.detail > kSameDetail) {
    Bent fine = bend(*finer, "fine B-spline", bent.chain);
    if (fine.said.detail > bent.said.detail && fine.said.information > bent.said.information) {
      bent = std::move(fine);
    } else {
      dispatcher.summary().stages.pop_back();
    }
  }
  const Timers::Scope timer(dispatcher.timers(), "stage 2");
  if (const std::optional<Link> dense = refine_densely(bent.images, grids, grid, options, dispatcher))
    bent.chain.insert(bent.chain.begin(), *dense);
  return bent.chain;
}

/// Takes displacements, and adds them to a field or subtracts them from it.
class FieldSink : public VoxelSink {
 public:
  FieldSink(Field& field, bool subtracts)
      : next_(field.vectors.data()), dimension_(field.grid.dimension), subtracts_(subtracts) {}

  void append(std::span<const std::byte> rows) override {
    const auto* values = reinterpret_cast<const float*>(rows.data());
    for (const float* end = values + rows.size() / sizeof(float); values != end;
         values += dimension_, ++next_) {
      const Field::Vector given{values[0], values[1], dimension_ == 3 ? values[2] : 0, 0};
      for (int axis = 0; axis < 4; ++axis)
        (*next_)[axis] = subtracts_ ? (*next_)[axis] - given[axis] : given[axis];
    }
  }

 private:
  Field::Vector* next_;
  int dimension_;
  bool subtracts_;
};

/// The link that makes `before` into `whole`, if it is added.
Link difference_of(const Chain& whole, const Chain& before, const Grid& grid, Dispatcher& dispatcher) {
  const auto field = std::make_shared<Field>(grid);
  const auto sample = [&](const Chain& chain, bool subtracts) {
    FieldSink sink(*field, subtracts);
    warp_into({"the field", grid, chain, ResampleOutput::displacement}, sink, dispatcher);
  };
  // The linear part goes first, in double precision: it may be far larger than the rest.
  const auto less_linear = [&](Chain chain) {
    const Affine linear = linear_part(before);
    const Affine opposite{2 * Mat3::Identity() - linear.matrix, -linear.offset};
    chain.push_back({affine_link(opposite, grid.dimension, grid.centre()), Combination::add});
    return chain;
  };
  sample(less_linear(whole), false);
  if (const std::int64_t folded = unfold(*field, linear_part(before).matrix); folded > 0)
    dispatcher.warn(
        fmt::format("the deformation still folds {} voxels after smoothing; raise --smoothness", folded));
  if (!is_linear(before)) sample(less_linear(before), true);
  return {FieldLink{field}, Combination::add};
}

}  // namespace

Chain run_preset(const ImagePair& pair, const Chain& initial, const PresetOptions& options,
                 Dispatcher& dispatcher) {
  const Grid& grid = pair.fixed->grid;
  std::optional<Timers::Scope> timer(std::in_place, dispatcher.timers(), "search");
  const Side fixed = side_of(pair.fixed, pair.fixed_mask), moving = side_of(pair.moving, pair.moving_mask);
  const std::vector<StageOptions> stages = stages_of(
      pair.grids(), initial.empty() ? std::min(fixed.extent(), moving.extent()) : fixed.extent(), options);
  Chain chain = initial;
  Affine start;
  if (initial.empty()) {
    start = search_pose(fixed, moving, options.kind != Kind::rigid, dispatcher);
    chain.push_back({affine_link(start, grid.dimension, grid.centre())});
  }
  timer.reset();

  const char* name = options.kind == Kind::rigid ? "rigid" : "affine";
  const LinearLink found = std::get<LinearLink>(fit(stages[0], name, fixed, moving, chain, dispatcher).shape);
  chain = initial;
  Affine map = found.affine();
  if (initial.empty()) map = settled_across(laid_flat(map * start, grid, pair.moving->grid), grid);
  chain.push_back({link_for(map, found.kind, grid.dimension, map_point(initial, grid.centre()))});
  if (options.kind != Kind::deformable) return chain;

  const Chain whole = deformed(fixed, moving, chain, std::span(stages).subspan(1), options, dispatcher);
  timer.emplace(dispatcher.timers(), "field");
  chain.push_back(difference_of(whole, chain, grid, dispatcher));
  return chain;
}

}  // namespace preset

RegistrationOutline outline_preset(const PairGrids& grids, const Chain& initial,
                                   const PresetOptions& options) {
  const Grid& fixed = grids.fixed;
  if (options.smoothness &&
      !(*options.smoothness >= kLeastSmoothness && *options.smoothness <= kMostSmoothness))
    throw InputError(
        fmt::format("the smoothness must be from {} to {} voxels", kLeastSmoothness, kMostSmoothness));
  if (options.smoothness && options.kind != PresetOptions::Kind::deformable)
    throw InputError("only the deformable preset has a smoothness");
  check_pairs(std::array{grids}, initial);
  std::vector<StageOptions> stages = preset::stages_of(grids, preset::extent_of(fixed.box(), fixed), options);
  if (stages.size() > 2) stages.pop_back();
  RegistrationOutline outline = outline_registration(std::array{grids}, initial, stages);
  outline.shapes.resize(initial.size() + 1);
  if (options.kind != PresetOptions::Kind::deformable) return outline;
  const auto field = std::make_shared<Field>(Grid{});  // A shape needs no vectors.
  field->grid = fixed;
  outline.shapes.push_back({FieldLink{field}, Combination::add});
  std::vector<Operation>& dense = outline.stages.emplace_back(preset::outline_dense(
      preset::dense_grids(fixed, fixed.box(), preset::most_dense_voxels(fixed.dimension, options)), options));
  // The dense field goes in, and one on the fixed grid comes out.
  dense.push_back(outline_warp(
      "the field", {fixed, outline.shapes, ResampleOutput::displacement},
      std::min(fixed.count(), preset::most_dense_voxels(fixed.dimension, options)) * kFloat4Bytes));
  for (Operation& operation : dense)
    operation.host_bytes += (fixed.count() + grids.moving.count()) * kFloatBytes;
  return outline;
}

}  // namespace voxwarp
