#include "job/result_values.h"

#include <fmt/core.h>

#include <cmath>

namespace voxwarp::library {
namespace {

template <class Test>
bool all_voxels(const Frames& images, Test test) {
  return std::ranges::all_of(
      images, [&](const auto& image) { return std::ranges::all_of(image->voxels.span(), test); });
}

bool short_holds(PixelType stored, const Frames& voxels) {
  if (size_of(stored) == 1 || stored == PixelType::int16) return true;
  return !voxels.empty() && all_voxels(voxels, [](float value) {
    return value >= -32768 && value <= 32767 && value == static_cast<float>(static_cast<int>(value));
  });
}

/// Whether the values have fractions, and lie so near 0 that whole numbers give under five bits of them.
bool is_lost_in_rounding(const Frames& voxels) {
  return all_voxels(voxels, [](float value) { return std::abs(value) < 16; }) &&
         !all_voxels(voxels, [](float value) { return value == std::trunc(value); });
}

}  // namespace

PixelType open_pixel_type(PixelType stored, const Frames& voxels) {
  return short_holds(stored, voxels) ? PixelType::int16 : stored;
}

Warnings check_rounding(const WarpOptions& warp, PixelType stored, const Frames& voxels,
                        const params::KeyLines& keys) {
  if (!is_integer(warp.pixel_type) || is_integer(stored) || warp.rays || !is_lost_in_rounding(voxels))
    return {};
  return {fmt::format(R"({}: ResultImagePixelType "{}" rounds away most of an image of small fractions; )"
                      R"(write "float")",
                      keys.locate("ResultImagePixelType"), name_of(warp.pixel_type))};
}

}  // namespace voxwarp::library
