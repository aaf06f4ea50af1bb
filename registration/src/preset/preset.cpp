#include "preset/preset.h"

#include <fmt/core.h>

#include "core/error.h"
#include "dense/fields.h"
#include "level/preparation.h"
#include "preset/alignment.h"
#include "preset/deformation.h"
#include "preset/stages.h"
#include "run/suitability.h"

namespace voxwarp {
namespace preset {
namespace {

PreparedPair prepared_both(const ImagePair& pair, RunLog& log) {
  const Timers::Scope timer(log.timers(), "set-up");
  return {prepared(pair.fixed, pair.fixed_mask), prepared(pair.moving, pair.moving_mask)};
}

Link zero_field(const Grid& grid) {
  const auto field = std::make_shared<Field>(grid);
  std::ranges::fill(field->vectors.span(), Field::Vector{});
  return {FieldLink{field}, Combination::add};
}

}  // namespace

Chain run_preset(const ImagePair& pair, const Chain& initial, const PresetOptions& options,
                 RunContext& context) {
  const PreparedPair images = prepared_both(pair, context.log);
  PresetFindings findings{.kind = options.kind};
  Chain chain = initial;
  chain.push_back(align_linearly(images, initial, options, findings, context));
  if (options.kind == PresetOptions::Kind::deformable) {
    const std::optional<Chain> whole = deform(images, chain, options, findings.significance, context);
    findings.deformed = whole.has_value();
    if (!whole)
      context.log.note(
          "No deformation could be told from noise, so the result is the linear one, and its field is zero.");
    const Timers::Scope timer(context.log.timers(), "field");
    chain.push_back(whole ? added_field(*whole, chain, pair.fixed->grid, context)
                          : zero_field(pair.fixed->grid));
  }
  context.preset = std::make_shared<PresetFindings>(findings);
  return chain;
}

}  // namespace preset

RegistrationOutline outline_preset(const PairGrids& grids, const Chain& initial,
                                   const PresetOptions& options) {
  const Grid& fixed = grids.fixed;
  const bool deforms = options.kind == PresetOptions::Kind::deformable;
  if (options.smoothness &&
      !(*options.smoothness >= kLeastSmoothness && *options.smoothness <= kMostSmoothness))
    throw InputError(
        fmt::format("the smoothness must be from {} to {} voxels", kLeastSmoothness, kMostSmoothness));
  if (options.smoothness && !deforms) throw InputError("only the deformable preset has a smoothness");
  check_pairs(std::array{grids}, initial);
  const double extent = extent_of(fixed.box(), fixed);
  std::vector stages{preset::linear_stage(options, grids, extent, 1)};
  if (deforms) stages.push_back(preset::spline_stage(options, grids, extent, 1));
  RegistrationOutline outline = outline_registration(std::array{grids}, initial, stages);
  outline.shapes.resize(initial.size() + 1);
  if (!deforms) return outline;
  outline.shapes.push_back(added_field_shape(fixed));
  for (Operation& operation : outline.stages.emplace_back(preset::outline_deformation(fixed, options)))
    operation.host_bytes += (fixed.count() + grids.moving.count()) * kFloatBytes;
  return outline;
}

}  // namespace voxwarp
