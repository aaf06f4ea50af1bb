// What parameter files and transform files have in common.
#pragma once

#include "lookup.h"
#include "params/parameter_file.h"

namespace voxwarp::params {

/// Refuses a FixedImageDimension or MovingImageDimension other than the look-up's.
void check_dimensions(const Lookup& lookup);
Combination read_combination(const Lookup& lookup);
ResultSettings read_result_settings(const Lookup& lookup);
std::optional<DeviceRequest> read_device(const Lookup& lookup);
KeyLines key_lines(const Document& document);

/// The name that every version of elastix knows.
std::string_view pixel_type_name(PixelType type);

}  // namespace voxwarp::params
