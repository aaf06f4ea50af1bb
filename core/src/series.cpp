#include "core/series.h"

#include <algorithm>
#include <cmath>

#include "core/portable/basis.h"

namespace voxwarp {

SeriesGrid SeriesGrid::of(Grid frame, const TimeAxis& time) {
  if (frame.dimension == 3) return {frame, time};
  frame.dimension = 3;
  frame.size[2] = time.count;
  frame.spacing[2] = time.spacing;
  frame.origin.mm[2] = time.origin;
  return {frame};
}

Grid SeriesGrid::frame() const {
  if (fourth) return stated;
  Grid plane{.dimension = 2,
             .size = {stated.size[0], stated.size[1], 1},
             .spacing = {stated.spacing[0], stated.spacing[1], 1},
             .origin = {{stated.origin.mm[0], stated.origin.mm[1], 0}}};
  plane.direction.topLeftCorner<2, 2>() = stated.direction.topLeftCorner<2, 2>();
  return plane;
}

TimeAxis SeriesGrid::time() const {
  return fourth.value_or(TimeAxis{stated.size[2], stated.origin.mm[2], stated.spacing[2]});
}

bool SeriesGrid::is_upright() const {
  constexpr double kRounding = 1e-6;
  const Mat3& d = stated.direction;
  return fourth || std::max({std::abs(d(0, 2)), std::abs(d(1, 2)), std::abs(d(2, 0)), std::abs(d(2, 1)),
                             std::abs(d(2, 2) - 1)}) < kRounding;
}

Grid stacked_grid(Grid frame, std::int64_t count) {
  frame.dimension = 3;
  frame.size[2] *= count;
  return frame;
}

Frames frames_of(const std::shared_ptr<const Image>& stacked, const Grid& frame) {
  Frames frames;
  for (std::int64_t first = 0; first < stacked->grid.count(); first += frame.count())
    frames.emplace_back(new Image(frame, &stacked->voxels[first]),
                        [stacked](const Image* own) { delete own; });
  return frames;
}

KnotMix Stack::mix(double time_point) const {
  const auto count = static_cast<int>(knots.size());
  double position = (time_point - time.origin) / time.spacing;
  // Ties go to the even knot, as in elastix.
  if (order == 0) return {{static_cast<int>(std::clamp(std::nearbyint(position), 0.0, count - 1.0))}, {1}};
  const double margin = (order - 1) / 2.0;
  if (cyclic) {
    position -= count * std::floor(position / count);
  } else if (!(position >= margin && position < count - 1 - margin)) {
    return {};
  }
  const portable::Taps taps = portable::spline_taps(order, position);
  KnotMix mix;
  for (int tap = 0; tap <= order; ++tap) {
    mix.knot[tap] = (taps.first + tap + count) % count;
    mix.weight[tap] = taps.weight[tap];
  }
  return mix;
}

Link Stack::at(double time_point) const {
  const KnotMix blend = mix(time_point);
  Link link = knots[blend.knot[0]];
  if (order == 0) return link;
  std::vector<double>& values = link.parameters();
  std::fill(values.begin(), values.end(), 0);
  for (int tap = 0; tap <= order; ++tap) {
    const std::vector<double>& own = knots[blend.knot[tap]].parameters();
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += blend.weight[tap] * own[i];
  }
  return link;
}

std::vector<double> Stack::parameters() const {
  std::vector<double> all;
  all.reserve(knots.size() * knots.front().parameters().size());
  for (const Link& knot : knots) all.insert(all.end(), knot.parameters().begin(), knot.parameters().end());
  return all;
}

Chain chain_at(const StackChain& stacks, double time_point) {
  Chain chain;
  for (const Stack& stack : stacks) chain.push_back(stack.at(time_point));
  return chain;
}

}  // namespace voxwarp
