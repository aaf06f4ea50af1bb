#include "preset/preset.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/limits.h"
#include "dense/fields.h"
#include "level/preparation.h"
#include "preset/alignment.h"
#include "preset/deformation.h"
#include "preset/pose_search.h"
#include "preset/stages.h"
#include "run/suitability.h"

namespace voxwarp {
namespace preset {
namespace {

Link zero_field(const Grid& grid) {
  const auto field = std::make_shared<Field>(grid);
  std::ranges::fill(field->vectors.span(), Field::Vector{});
  return {FieldLink{field}, Combination::add};
}

/// The rotation after which the directions span the first of the physical axes.
Affine turn_onto_first_axes(std::vector<Vec3> directions, int dimension) {
  if (directions.empty()) return {};
  directions.insert(directions.end(), {Vec3::UnitX(), Vec3::UnitY(), Vec3::UnitZ()});
  Mat3 rows = Mat3::Zero();
  int found = 0;
  for (const Vec3& direction : directions) {
    const Vec3 rest = direction.normalized() - rows.transpose() * (rows * direction.normalized());
    if (found < 3 && rest.norm() > 0.1) rows.row(found++) = rest.normalized();
  }
  if (determinant(rows) < 0) rows.row(dimension - 1) *= -1;
  return {rows};
}

Grid turned(Grid grid, const Affine& turn) {
  grid.origin.mm = turn(grid.origin.mm);
  grid.direction = turn.matrix * grid.direction;
  return grid;
}

/// It shares the image's voxels.
ImagePtr turned(const ImagePtr& image, const Affine& turn) {
  if (!image) return nullptr;
  const auto both = std::make_shared<std::pair<ImagePtr, Image>>(
      image, Image(turned(image->grid, turn), image->voxels.data()));
  return {both, &both->second};
}

std::shared_ptr<const Mask> turned(const std::shared_ptr<const Mask>& mask, const Affine& turn) {
  if (!mask) return nullptr;
  Image inside = image_of(*mask);
  inside.grid = turned(inside.grid, turn);
  return std::make_shared<Mask>(inside);
}

/// An order of two images that does not depend on which is the fixed one. The finer comes first.
bool comes_before(const Image& one, const Image& other) {
  const auto key = [](const Grid& grid) {
    const Affine place = grid.index_to_point();
    std::vector<double> numbers{typical(grid.spacing, grid), static_cast<double>(grid.count())};
    numbers.insert(numbers.end(), place.matrix.data(), place.matrix.data() + 9);
    numbers.insert(numbers.end(), place.offset.data(), place.offset.data() + 3);
    return std::pair(numbers, grid.size);
  };
  if (key(one.grid) != key(other.grid)) return key(one.grid) < key(other.grid);
  return std::ranges::lexicographical_compare(one.voxels.span(), other.voxels.span());
}

/// A preset works on its own view of the two spaces. Both are turned until any free axes are the first ones,
/// and a symmetric preset puts them in an order of its own, so that not even its random samples depend on the
/// user's.
class PresetRun {
 public:
  PresetRun(std::span<const ImagePair> pairs, const Chain& initial, const PresetOptions& options,
            RunContext& context)
      : pairs_(pairs),
        initial_(initial),
        options_(options),
        context_(context),
        fixed_(pairs.front().fixed->grid),
        moving_(pairs.front().moving->grid),
        is_exchanged_(options.symmetric && comes_before(*pairs.front().moving, *pairs.front().fixed)),
        findings_{.kind = options.kind} {
    std::vector<Vec3> in_moving;
    for (const Vec3& axis : options.free_axes) in_moving.emplace_back(linear_part(initial).matrix * axis);
    fixed_turn_ = turn_onto_first_axes(options.free_axes, fixed_.dimension);
    moving_turn_ = turn_onto_first_axes(in_moving, fixed_.dimension);
  }

  PresetResult run(const Guidance& guidance) {
    const PresetInputs inputs = own_inputs(guidance);
    const Grid& grid = inputs.first().fixed.image->grid;
    const auto as_chain = [&](const Affine& map) {
      return Chain{{affine_link(map, grid.dimension, grid.centre())}};
    };
    const Chain start =
        is_as_given() || initial_.empty() ? initial_ : as_chain(to_own(linear_part(initial_)));
    Affine step = align_linearly(inputs, start, options_, findings_, context_);
    Affine own = step * linear_part(start);
    if (options_.symmetric) own = mean_of_both_ways(inputs, start, own, options_, context_);
    if (!is_as_given()) step = from_own(own) * linear_part(initial_).inverse();

    const Freedom freedom = freedom_of(options_);
    PresetResult result{initial_};
    result.chain.push_back({link_for(step, freedom, grid.dimension, map_point(initial_, fixed_.centre()))});
    if (options_.symmetric)
      result.inverse = {
          {link_for(linear_part(result.chain).inverse(), freedom, grid.dimension, moving_.centre())}};
    if (options_.kind == PresetOptions::Kind::deformable) {
      const std::optional<Route> route = deform(inputs, is_as_given() ? result.chain : as_chain(own),
                                                options_, findings_.significance, context_);
      findings_.deformed = route.has_value();
      const Timers::Scope timer(context_.log.timers(), "field");
      route ? add_fields(*route, grid, result) : add_zero_fields(result);
    }
    findings_.has_own_spaces = !is_as_given();
    context_.preset = std::make_shared<PresetFindings>(findings_);
    return result;
  }

 private:
  bool is_as_given() const { return options_.free_axes.empty() && !options_.symmetric; }

  Affine to_own(const Affine& fixed_to_moving) const {
    const Affine map = moving_turn_ * fixed_to_moving * fixed_turn_.inverse();
    return is_exchanged_ ? map.inverse() : map;
  }

  Affine from_own(const Affine& map) const {
    return moving_turn_.inverse() * (is_exchanged_ ? map.inverse() : map) * fixed_turn_;
  }

  PresetInputs own_inputs(Guidance guidance) const {
    std::vector<ImagePair> pairs(pairs_.begin(), pairs_.end());
    if (!options_.free_axes.empty()) {
      for (ImagePair& pair : pairs) {
        pair = {turned(pair.fixed, fixed_turn_), turned(pair.moving, moving_turn_),
                turned(pair.fixed_mask, fixed_turn_), turned(pair.moving_mask, moving_turn_)};
      }
      for (Point& point : guidance.landmarks.fixed) point.mm = fixed_turn_(point.mm);
      for (Point& point : guidance.landmarks.moving) point.mm = moving_turn_(point.mm);
      guidance.fixed_labels = turned(guidance.fixed_labels, fixed_turn_);
      guidance.moving_labels = turned(guidance.moving_labels, moving_turn_);
    }
    if (is_exchanged_) {
      for (ImagePair& pair : pairs) pair = {pair.moving, pair.fixed, pair.moving_mask, pair.fixed_mask};
      std::swap(guidance.landmarks.fixed, guidance.landmarks.moving);
      std::swap(guidance.fixed_labels, guidance.moving_labels);
    }
    return {pairs, options_.weights, guidance, context_};
  }

  void add_zero_fields(PresetResult& result) const {
    context_.log.note(
        "No deformation could be told from noise, so the result is the linear one, and its field is zero.");
    result.chain.push_back(zero_field(fixed_));
    if (options_.symmetric) result.inverse.push_back(zero_field(moving_));
  }

  /// `grid` is that of the route's own fixed image.
  void add_fields(const Route& route, const Grid& grid, PresetResult& result) const {
    if (!options_.symmetric) {
      Chain whole = route.to_moving;
      if (!is_as_given()) {
        whole.insert(whole.begin(), {affine_link(fixed_turn_, grid.dimension)});
        whole.push_back({affine_link(moving_turn_.inverse(), grid.dimension)});
      }
      return result.chain.push_back(added_field(whole, result.chain, fixed_, context_));
    }
    const HalfFields halves(route, grid, context_);
    const Affine enter = is_exchanged_ ? moving_turn_ * linear_part(result.chain) : fixed_turn_;
    result.chain.push_back(halves.joined(fixed_, enter, result.chain, is_exchanged_));
    result.inverse.push_back(
        halves.joined(moving_, enter * linear_part(result.inverse), result.inverse, !is_exchanged_));
  }

  std::span<const ImagePair> pairs_;
  const Chain& initial_;
  const PresetOptions& options_;
  RunContext& context_;
  const Grid &fixed_, &moving_;
  const bool is_exchanged_;
  Affine fixed_turn_, moving_turn_;
  PresetFindings findings_;
};

void check_preset(std::span<const PairGrids> pairs, const Chain& initial, const PresetOptions& options) {
  constexpr std::size_t kMostPairs = kMaxTerms / 2;
  if (options.smoothness &&
      !(*options.smoothness >= kLeastSmoothness && *options.smoothness <= kMostSmoothness))
    throw InputError(
        fmt::format("the smoothness must be from {} to {} voxels", kLeastSmoothness, kMostSmoothness));
  if (options.smoothness && options.kind != PresetOptions::Kind::deformable)
    throw InputError("only the deformable preset has a smoothness");
  if (pairs.size() > kMostPairs) {
    throw InputError(fmt::format("a preset takes at most {} pairs of images or channels, not {}", kMostPairs,
                                 pairs.size()));
  }
  if (!is_linear(initial) && (options.symmetric || !options.free_axes.empty()))
    throw InputError("--symmetric and --restrict can start only from a linear transform");
  if (options.kind == PresetOptions::Kind::similarity && !options.free_axes.empty())
    throw UsageError("a similarity scales every axis, so --restrict cannot lock one; give rigid or affine");
  check_pairs(pairs, initial);
}

}  // namespace

PresetResult run_preset(std::span<const ImagePair> pairs, const Guidance& guidance, const Chain& initial,
                        const PresetOptions& options, RunContext& context) {
  return PresetRun(pairs, initial, options, context).run(guidance);
}

Chain adopt_chain(const ImagePair& pair, const Chain& found, const PresetOptions& options,
                  RunContext& context) {
  const Grid& grid = pair.fixed->grid;
  const Affine linear = linear_part(found);
  EdgePyramids edges(prepared(pair.fixed, pair.fixed_mask), prepared(pair.moving, pair.moving_mask));
  context.preset = std::make_shared<PresetFindings>(
      PresetFindings{.kind = options.kind,
                     .deformed = !is_linear(found),
                     .significance = pose_at(edges, linear).match.significance,
                     .took_mirror = determinant(linear.matrix) < 0});
  Chain chain{{link_for(linear, freedom_of(options), grid.dimension, grid.centre())}};
  if (options.kind != PresetOptions::Kind::deformable) return chain;
  if (options.smoothness) context.log.set_smoothness(*options.smoothness);
  const Timers::Scope timer(context.log.timers(), "field");
  chain.push_back(added_field(found, chain, grid, context));
  return chain;
}

}  // namespace preset

RegistrationOutline outline_preset(std::span<const PairGrids> pairs, const Chain& initial,
                                   const PresetOptions& options, const std::optional<PairGrids>& labels) {
  preset::check_preset(pairs, initial, options);
  const PairGrids& first = pairs.front();
  const bool deforms = options.kind == PresetOptions::Kind::deformable;
  const double extent = extent_of(first.fixed.box(), first.fixed);
  std::vector<preset::StageTerm> terms;
  for (const PairGrids& pair : pairs) terms.push_back({pair});
  std::vector stages{preset::linear_stage(options, first, extent, 1)};
  if (deforms) stages.push_back(preset::spline_stage(options, first, extent, 1));
  for (StageOptions& stage : stages) stage = preset::with_terms(stage, terms, {}, extent);
  RegistrationOutline outline = outline_registration(pairs, initial, stages);
  for (std::vector<Operation>& levels : outline.stages) {
    // They run the other way too.
    for (std::size_t level = 0, count = levels.size(); options.symmetric && level < count; ++level)
      levels.push_back(Operation(levels[level]));
  }
  outline.shapes.resize(initial.size() + 1);
  if (deforms) {
    outline.shapes.push_back(added_field_shape(first.fixed));
    std::int64_t held = 0;
    for (const PairGrids& pair : pairs) held += (pair.fixed.count() + pair.moving.count()) * kFloatBytes;
    for (Operation& operation : outline.stages.emplace_back(
             preset::outline_deformation(first, options, pairs.size(), labels.has_value())))
      operation.host_bytes += held;
  }
  for (std::vector<Operation>& operations : outline.stages) {
    // Their numbers, and one bit of them at a time.
    for (Operation& operation : operations)
      operation.host_bytes += labels ? 2 * (labels->fixed.count() + labels->moving.count()) * kFloatBytes : 0;
  }
  return outline;
}

}  // namespace voxwarp
