#pragma once

#include "preset/inputs.h"
#include "run/stage.h"

namespace voxwarp::preset {

/// Runs a linear or B-spline stage after `chain`, on samples of the object. Every pair of images and all
/// guidance steer it.
///
/// In smooth images, mutual information also gains by bending one contrast into another that fills its
/// histogram more evenly. Where the images have one contrast, correlation therefore gets a try as well.
StageResult fit_by_best_measure(const StageOptions& stage, const std::string& name,
                                const PresetInputs& inputs, const Chain& chain, RunContext& context);

}  // namespace voxwarp::preset
