// A series' keys are read by rewriting them into those of one frame, which the readers for a pair then take.
#pragma once

#include "options/lookup.h"
#include "params/series_files.h"

namespace voxwarp::params {

bool is_for_series(const Document& document);

/// The document's keys, with each component of a series named as its like for one frame, and the dimensions
/// checked and lowered. `lookup` is for a frame's dimension.
KeyValues frame_keys(const Lookup& lookup);

/// Whether Transform names a stack, as opposed to a B-spline that is smooth in time. Any other is an error.
bool names_stack(const Document& document);

/// Removes every `period`th value.
void drop_time(std::vector<std::string>& values, int period);

}  // namespace voxwarp::params
