#include "preset/inputs.h"

#include <numeric>

#include "constants.h"
#include "core/inverse.h"
#include "level/preparation.h"
#include "preset/landmark_fit.h"

namespace voxwarp::preset {
namespace {

/// Grows the image's object until it holds the points, as far as its grid reaches.
void widen_object(PreparedImage& image, const std::vector<Point>& points) {
  const Grid& grid = image.image->grid;
  Box& box = image.statistics.object;
  const Affine to_index = grid.point_to_index();
  for (const Point& point : points) {
    const Vec3 index = to_index(point.mm).cwiseMax(0).cwiseMin(to_vector(grid.size) - Vec3::Ones());
    for (int axis = 0; axis < grid.dimension; ++axis) {
      const std::int64_t at = std::llround(index[axis]), end = box.start[axis] + box.size[axis];
      box.start[axis] = std::min(box.start[axis], at);
      box.size[axis] = std::max(end, at + 1) - box.start[axis];
    }
  }
}

}  // namespace

PresetInputs::PresetInputs(std::span<const ImagePair> given, const std::vector<double>& given_weights,
                           const Guidance& guidance, RunContext& context)
    : weights(given_weights.empty() ? std::vector<double>(given.size(), 1) : given_weights),
      landmarks(guidance.landmarks) {
  const Timers::Scope timer(context.log.timers(), "set-up");
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  for (const ImagePair& pair : given)
    pairs.push_back({prepared(pair.fixed, pair.fixed_mask), prepared(pair.moving, pair.moving_mask)});
  if (guidance.fixed_labels) labels.emplace(guidance.fixed_labels, guidance.moving_labels, context);

  for (const bool of_moving : {false, true}) {
    const auto side = of_moving ? &PreparedPair::moving : &PreparedPair::fixed;
    PreparedImage& image = pairs.front().*side;
    for (const PreparedPair& other : std::span(pairs).subspan(1))
      widen_object(image, corners_of((other.*side).statistics.object, (other.*side).image->grid));
    widen_object(image, of_moving ? landmarks.moving : landmarks.fixed);
    if (labels) widen_object(image, labels->corners(of_moving));
  }
}

std::vector<std::size_t> PresetInputs::heaviest_first() const {
  std::vector<std::size_t> order(pairs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t pair) { return weights[pair]; });
  return order;
}

double PresetInputs::misfit(const Route& route) const {
  const double mismatch = labels ? labels->mismatch(route) : 0;
  if (landmarks.fixed.empty()) return mismatch;
  Landmarks met = landmarks;
  if (!route.to_fixed.empty())
    met.fixed = invert_points(route.to_fixed, first().fixed.image->grid.dimension, landmarks.fixed);
  return mismatch + distances_under(route.to_moving, met).mean() / (kLandmarkScale * first().moving.extent());
}

PresetInputs PresetInputs::exchanged() const {
  PresetInputs other = *this;
  for (PreparedPair& pair : other.pairs) std::swap(pair.fixed, pair.moving);
  std::swap(other.landmarks.fixed, other.landmarks.moving);
  if (other.labels) other.labels->exchange();
  return other;
}

}  // namespace voxwarp::preset
