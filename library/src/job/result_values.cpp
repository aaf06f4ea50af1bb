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

Warnings settle_pixel_type(params::ResultSettings& settings, PixelType stored, const Frames& voxels,
                           const params::KeyLines& keys) {
  PixelType& type = settings.warp.pixel_type;
  if (settings.pixel_type_is_open) {
    // An X-ray image is a sum, which can outgrow the type of its parts.
    type = settings.warp.rays ? PixelType::float32 : short_holds(stored, voxels) ? PixelType::int16 : stored;
  } else if (is_integer(type) && !is_integer(stored) && !settings.warp.rays && is_lost_in_rounding(voxels)) {
    return {fmt::format(R"({}: ResultImagePixelType "{}" rounds away most of an image of small fractions; )"
                        R"(write "float")",
                        keys.locate("ResultImagePixelType"), name_of(type))};
  }
  return {};
}

}  // namespace voxwarp::library
