#include <fmt/format.h>

#include <iterator>

#include "params/point_file.h"
#include "params/series_files.h"
#include "syntax/text.h"

namespace voxwarp::params {
namespace {

template <class Vector>
void append_field(std::string& text, std::string_view name, const Vector& values, int dimension, int decimals,
                  const std::optional<double>& fourth) {
  const auto out = std::back_inserter(text);
  fmt::format_to(out, "\t; {} = [ ", name);
  for (int axis = 0; axis < dimension; ++axis) fmt::format_to(out, "{:.{}f} ", values[axis], decimals);
  if (fourth) fmt::format_to(out, "{:.{}f} ", *fourth, decimals);
  text += ']';
}

Vec3 nearest_voxel(const Affine& to_index, const Point& point) {
  return (to_index(point.mm).array() + 0.5).floor();
}

/// `moments` is empty unless the points have a fourth coordinate.
std::string output_lines(std::span<const Point> inputs, std::span<const Point> outputs, const Grid& grid,
                         const Index3& start_index, const std::optional<Grid>& moving,
                         std::span<const double> moments, const TimeAxis& time) {
  const int dimension = grid.dimension;
  const Affine to_fixed = grid.point_to_index();
  const Affine to_moving = moving ? moving->point_to_index() : Affine{};
  const Vec3 start = to_vector(start_index);
  std::string text;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // transformix holds this one in float, which shows in the sixth decimal. It stays float here because
    // g++ 12 drops a vectorised cast to float and back.
    const Eigen::Vector3f deformation = (outputs[i].mm - inputs[i].mm).cast<float>();
    std::optional<double> moment, frame, still;
    if (!moments.empty()) {
      moment = moments[i];
      frame = std::floor((moments[i] - time.origin) / time.spacing + 0.5);
      still = 0;
    }
    text += fmt::format("Point\t{}", i);
    append_field(text, "InputIndex", nearest_voxel(to_fixed, inputs[i]) + start, dimension, 0, frame);
    append_field(text, "InputPoint", inputs[i].mm, dimension, 6, moment);
    append_field(text, "OutputIndexFixed", nearest_voxel(to_fixed, outputs[i]) + start, dimension, 0, frame);
    append_field(text, "OutputPoint", outputs[i].mm, dimension, 6, moment);
    append_field(text, "Deformation", deformation, dimension, 6, still);
    if (moving)
      append_field(text, "OutputIndexMoving", nearest_voxel(to_moving, outputs[i]), dimension, 0, frame);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string format_point_file(std::span<const Point> points, int dimension) {
  std::string text = fmt::format("point\n{}\n", points.size());
  for (const Point& point : points) {
    for (int axis = 0; axis < dimension; ++axis) {
      append_decimal(text, point.mm[axis]);
      text += axis + 1 < dimension ? ' ' : '\n';
    }
  }
  return text;
}

std::string format_output_points(std::span<const Point> inputs, std::span<const Point> outputs,
                                 const Grid& grid, const Index3& start_index,
                                 const std::optional<Grid>& moving) {
  return output_lines(inputs, outputs, grid, start_index, moving, {}, {});
}

std::string format_timed_points(const TimedPoints& inputs, std::span<const Point> outputs, const Grid& grid,
                                const Index3& start_index, const TimeAxis& time,
                                const std::optional<Grid>& moving) {
  return output_lines(inputs.places, outputs, grid, start_index, moving, inputs.moments, time);
}

}  // namespace voxwarp::params
