#include "preset/route.h"

#include <Eigen/Geometry>

#include "core/parallel.h"
#include "core/portable/base.h"
#include "dense/fields.h"

namespace voxwarp::preset {
namespace {

/// Three components and a zero, as a field stores them.
using Shift = Eigen::Vector4f;
using ShiftSlope = Eigen::Matrix4f;

Shift as_shift(const Vec3& vector) {
  return Eigen::Vector4d(vector[0], vector[1], vector[2], 0).cast<float>();
}

ShiftSlope as_slope(const Mat3& matrix) {
  ShiftSlope slope = ShiftSlope::Zero();
  slope.topLeftCorner<3, 3>() = matrix.cast<float>();
  return slope;
}

/// The vector at a position in voxels, by linear interpolation that holds the edge, and its change along each
/// axis.
[[gnu::always_inline]] inline Shift read_with_slope(const Field& field, const Shift& at, ShiftSlope& slope) {
  const Index3& size = field.grid.size;
  std::int64_t next[3], offset = 0, stride = 1;
  float t[3];
  VW_UNROLL for (int axis = 0; axis < 3; ++axis) {
    const float held = at[axis] > 0 ? std::min(at[axis], static_cast<float>(size[axis] - 1)) : 0;
    const auto first = static_cast<std::int64_t>(held);
    t[axis] = held - static_cast<float>(first);
    next[axis] = first + 1 < size[axis] && at[axis] >= 0 ? stride : 0;
    offset += first * stride;
    stride *= size[axis];
  }
  Shift rows[4], along[4];
  VW_UNROLL for (int row = 0; row < 4; ++row) {
    const Field::Vector* first = &field.vectors[offset + row % 2 * next[1] + row / 2 * next[2]];
    along[row] = Shift::Map(first[next[0]].data()) - Shift::Map(first->data());
    rows[row] = Shift::Map(first->data()) + t[0] * along[row];
  }
  const auto blend = [](const Shift& a, const Shift& b, float share) { return Shift(a + share * (b - a)); };
  const Shift lower = blend(rows[0], rows[1], t[1]), upper = blend(rows[2], rows[3], t[1]);
  slope.col(0) = blend(blend(along[0], along[1], t[1]), blend(along[2], along[3], t[1]), t[2]);
  slope.col(1) = blend(rows[1] - rows[0], rows[3] - rows[2], t[2]);
  slope.col(2) = upper - lower;
  slope.col(3).setZero();
  return blend(lower, upper, t[2]);
}

/// Improves `step` until the field sends `target + step` to `target`, by Newton's method. All are in voxels.
Shift step_back(const Field& field, const ShiftSlope& to_voxels, const Shift& target, Shift step) {
  constexpr int kMostTrials = 24;
  // A correction this short leaves an error of about its square, so it needs no check.
  constexpr float kShortCorrection = 0.15F;
  // So does one step of plain iteration after a miss this small, which spares most voxels the slope.
  constexpr float kSmallMiss = 0.03F;
  ShiftSlope unused;
  const Shift first_miss = step + to_voxels * read_with_slope(field, target + step, unused);
  if (first_miss.squaredNorm() < kSmallMiss * kSmallMiss) return step - first_miss;
  Shift best = step, correction = Shift::Zero();
  float least_square = HUGE_VALF;
  for (int trial = 0; trial < kMostTrials; ++trial, step = best - correction) {
    ShiftSlope slope;
    const Shift miss = step + to_voxels * read_with_slope(field, target + step, slope);
    if (!(miss.squaredNorm() < least_square)) {
      correction /= 2;
      continue;
    }
    best = step;
    least_square = miss.squaredNorm();
    const Shift a = Shift::UnitX() + to_voxels * slope.col(0), b = Shift::UnitY() + to_voxels * slope.col(1),
                c = Shift::UnitZ() + to_voxels * slope.col(2), normal = b.cross3(c);
    const float volume = a.dot(normal);
    correction = miss;
    if (volume > 1e-3F)
      correction = Shift(miss.dot(normal), miss.dot(c.cross3(a)), miss.dot(a.cross3(b)), 0) / volume;
    if (correction.squaredNorm() < kShortCorrection * kShortCorrection) return best - correction;
  }
  return best;
}

}  // namespace

HalfFields::HalfFields(const Route& route, const Grid& grid, RunContext& context) : context_(context) {
  Chain bare = route.to_moving;
  bare.push_back({affine_link(linear_part(bare).inverse(), grid.dimension, grid.centre())});
  to_fixed_ = sampled_field(route.to_fixed, grid, false, context);
  to_moving_ = sampled_field(bare, grid, false, context);
}

Link HalfFields::joined(const Grid& grid, const Affine& enter, const Chain& before, bool from_moving) const {
  const Affine linear = linear_part(before);
  std::optional<Timers::Scope> timer(std::in_place, context_.log.timers(), "resampling");
  const Field &back = from_moving ? *to_moving_ : *to_fixed_, &on = from_moving ? *to_fixed_ : *to_moving_;
  const Affine to_index = back.grid.point_to_index() * enter * grid.index_to_point();
  const ShiftSlope to_mm = as_slope(back.grid.index_to_point().matrix),
                   to_voxels = as_slope(back.grid.point_to_index().matrix),
                   to_result = as_slope(linear.matrix * inverse(enter.matrix));
  const auto field = std::make_shared<Field>(grid);
  const std::int64_t rows = grid.size[1] * grid.size[2], batch = divide_up(1 << 20, grid.size[0]);
  for (std::int64_t first = 0; first < rows; first += batch) {
    context_.log.observer().progress("the field", static_cast<double>(first) / static_cast<double>(rows));
    parallel_for(
        std::min(batch, rows - first), [&](std::int64_t begin, std::int64_t end) __attribute__((flatten)) {
          for (std::int64_t row = first + begin; row < first + end; ++row) {
            const Shift start = as_shift(to_index(to_vector({0, row % grid.size[1], row / grid.size[1]}))),
                        along = as_shift(to_index.matrix.col(0));
            Shift step = Shift::Zero(), change = Shift::Zero();  // Each voxel goes on as its neighbours have.
            ShiftSlope unused;
            for (std::int64_t x = 0; x < grid.size[0]; ++x) {
              const Shift target = start + static_cast<float>(x) * along;
              const Shift last = std::exchange(step, step_back(back, to_voxels, target, step + change));
              change = x > 0 && (step - last).squaredNorm() < 1 ? Shift(step - last) : Shift::Zero();
              Shift::Map(field->vectors[row * grid.size[0] + x].data()) =
                  to_result * (to_mm * step + read_with_slope(on, target + step, unused));
            }
          }
        });
  }
  timer.reset();
  take_out_folds(field, linear.matrix, context_);
  return {FieldLink{field}, Combination::add};
}

}  // namespace voxwarp::preset
