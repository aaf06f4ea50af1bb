// The linear part of a preset.
#pragma once

#include "edges/edge_match.h"
#include "preset/findings.h"
#include "preset/inputs.h"

namespace voxwarp::preset {

/// Returns the linear map that follows `initial`. Without an initial chain, guidance or else a search gives
/// the pose to start from.
Affine align_linearly(const PresetInputs& inputs, const Chain& initial, const PresetOptions& options,
                      PresetFindings& findings, RunContext& context);

/// Refines a map that follows `initial` by the images' intensities, unless the edges or the guidance then fit
/// worse. `summary` says which, and `match` gets that of the edges under the result.
Affine refine_linearly(const PresetInputs& inputs, const Chain& initial, const Affine& map,
                       const StageOptions& stage, RunContext& context, StageSummary& summary,
                       EdgeMatch& match);

/// The geometric mean of `there`, from fixed to moving points, and of what a fit the other way round makes of
/// it. `initial` is linear.
Affine mean_of_both_ways(const PresetInputs& inputs, const Chain& initial, const Affine& there,
                         const PresetOptions& options, RunContext& context);

}  // namespace voxwarp::preset
