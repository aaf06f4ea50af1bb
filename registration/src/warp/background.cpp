#include "registration/background.h"

#include <algorithm>
#include <vector>

namespace voxwarp {
namespace {

/// The lower of an image's values, if it has at most two.
std::optional<float> lower_of_two(std::span<const float> voxels) {
  const float first = voxels.front();
  const auto second = std::ranges::find_if(voxels, [&](float value) { return value != first; });
  if (second == voxels.end()) return first;
  if (std::any_of(second, voxels.end(), [&](float value) { return value != first && value != *second; }))
    return std::nullopt;
  return std::min(first, *second);
}

/// The edges are taken, and not the faces, because a body runs through the first and last slices of a scan.
std::vector<float> edge_values(const Image& image) {
  const Index3& size = image.grid.size;
  std::vector<float> values;
  for (int axis = 0; axis < 3; ++axis) {
    const int second = (axis + 1) % 3;
    const int third = (axis + 2) % 3;
    for (int corner = 0; corner < 4; ++corner) {
      Index3 at{};
      at[second] = corner % 2 * (size[second] - 1);
      at[third] = corner / 2 * (size[third] - 1);
      for (; at[axis] < size[axis]; ++at[axis]) values.push_back(image.at(at[0], at[1], at[2]));
    }
  }
  return values;
}

}  // namespace

float background_of(const Image& image) {
  if (const std::optional<float> lower = lower_of_two(image.voxels.span())) return std::min(*lower, 0.0F);
  std::vector<float> values = edge_values(image);
  std::ranges::sort(values);
  // The mode is taken as the middle of the third of the values that lie closest together.
  const std::size_t span = values.size() / 3;
  std::size_t best = 0;
  for (std::size_t first = 1; first + span < values.size(); ++first) {
    if (values[first + span] - values[first] < values[best + span] - values[best]) best = first;
  }
  return values[best + span / 2];
}

}  // namespace voxwarp
