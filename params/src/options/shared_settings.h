// What parameter files and transform files have in common.
#pragma once

#include "options/lookup.h"
#include "params/parameter_file.h"

namespace voxwarp::params {

/// Refuses a FixedImageDimension or MovingImageDimension other than the look-up's.
void check_dimensions(const Lookup& lookup);
KernelOptions read_kernel_options(const Lookup& lookup);
std::string_view kernel_name(KernelKind kind);
/// Of an image that a file names, as elastix sees it.
Grid as_seen(const Lookup& lookup, Grid grid);
Combination read_combination(const Lookup& lookup);
ResultSettings read_result_settings(const Lookup& lookup);
std::optional<DeviceRequest> read_device(const Lookup& lookup);
KeyLines key_lines(const Document& document);

}  // namespace voxwarp::params
