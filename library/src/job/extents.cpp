#include "job/extents.h"

#include <fmt/format.h>

#include "results/image_output.h"

namespace voxwarp::library {
namespace {

Vec3 sides_of(const Grid& grid) { return to_vector(grid.size).cwiseProduct(grid.spacing); }

std::string by_axis(const Vec3& lengths, int dimension) {
  return fmt::format("{:.4g}", fmt::join(lengths.data(), lengths.data() + dimension, " x "));
}

/// How many times larger one number is than the other.
double times_apart(double a, double b) { return std::max(a / b, b / a); }

}  // namespace

bool is_rescaled(const Grid& grid, const Grid& fitted) {
  constexpr double kSame = 1.05;  // Resampled copies differ by a voxel or so on each axis.
  const Vec3 scale = sides_of(grid).cwiseQuotient(sides_of(fitted));
  double largest = 1;
  for (int axis = 0; axis < grid.dimension; ++axis) largest = std::max(largest, times_apart(scale[axis], 1));
  if (largest < kSame) return false;
  const double voxel = std::max(grid.spacing.head(2).maxCoeff(), fitted.spacing.head(2).maxCoeff());
  const bool keeps_shape = times_apart(scale[0], scale[1]) < kSame;
  if ((grid.origin.mm - fitted.origin.mm).norm() <= voxel)
    return grid.size == fitted.size || (keeps_shape && times_apart(scale[0], 1) >= kSame);
  // Another unit of length scales the origin too.
  return keeps_shape && times_apart(scale[0], 1) > 5 &&
         (grid.origin.mm - scale[0] * fitted.origin.mm).norm() <= voxel;
}

Warnings compare_extents(const std::string& name, const Grid& grid, const Grid& fitted) {
  if (!is_rescaled(grid, fitted)) return {};
  const int dimension = grid.dimension;
  return {fmt::format(
      "{}: its spacing of {} makes it {} across, and the transform was fitted to an image {} across; if both "
      "show the same field, its spacing should be {}",
      name, by_axis(grid.spacing, dimension), by_axis(sides_of(grid), dimension),
      by_axis(sides_of(fitted), dimension),
      by_axis(sides_of(fitted).cwiseQuotient(to_vector(grid.size)), dimension))};
}

Warnings compare_resolutions(const ImageInput& fixed, const io::ImageHeader& fixed_header,
                             const WarpSource& moving) {
  const auto is_picture = [](const ImageInput& input) {
    return format_among(input.file, {"tif", "tiff", "btf", "png", "jpg", "jpeg", "bmp", "jp2"}).has_value();
  };
  const Vec3& ours = fixed_header.grid.spacing;
  const Vec3& theirs = moving.header.grid.spacing;
  const bool are_calibrated = fixed_header.space.unit_mm && moving.header.space.unit_mm;
  if (!is_picture(fixed) || !is_picture(moving.input) || are_calibrated ||
      std::max(times_apart(ours[0], theirs[0]), times_apart(ours[1], theirs[1])) < 1.001) {
    return {};
  }
  return {
      fmt::format("by their resolution tags, the spacing of {} is {} and that of {} is {}; such tags often "
                  "say how to print "
                  "a picture, so correct the spacing if their pixels are of one size",
                  input_name(fixed), by_axis(ours, 2), input_name(moving.input), by_axis(theirs, 2))};
}

}  // namespace voxwarp::library
