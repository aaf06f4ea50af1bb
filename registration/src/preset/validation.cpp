#include "preset/validation.h"

#include <cmath>

#include "core/mapping.h"
#include "core/parallel.h"
#include "core/portable/sampling.h"

namespace voxwarp::preset {
namespace {

using portable::dot3;
using portable::float4;

struct Reading {
  float value = 0;
  float4 slope{};
};

template <class Read>
Reading read_around(float4 at, int dimension, Read read) {
  Reading reading{read(at)};
  for (int axis = 0; axis < dimension; ++axis) {
    float4 step{};
    step[axis] = 1;
    reading.slope[axis] = read(at + step) - read(at - step);
  }
  return reading;
}

/// In storage order, so that reading them is quick.
std::vector<float4> sample_points(const Image& weight) {
  constexpr std::int64_t kPoints = 20000;
  const Index3& size = weight.grid.size;
  const std::int64_t each = divide_up(weight.grid.count(), size[2] > 1 ? kPoints : 5 * kPoints);
  std::vector<float4> points;
  for (std::uint32_t i = 0; (i + 1) * each <= weight.grid.count(); ++i) {
    const std::int64_t at = i * each + portable::random4(i, 0, 0, 0).x % each;
    const Index3 voxel{at % size[0], at / size[0] % size[1], at / size[0] / size[1]};
    if (weight.voxels[at] >= 0.5F) points.push_back(to_float4(to_vector(voxel)));
  }
  return points;
}

/// The normalised gradient fields of Haber and Modersitzki (2006), less what they score by chance.
double parallel_share(const std::vector<Reading>& fixed, const std::vector<Reading>& moving, int dimension) {
  const auto faint_square = [](const std::vector<Reading>& readings) {
    double sum = 0;
    for (const Reading& reading : readings) sum += dot3(reading.slope, reading.slope);
    return sum / static_cast<double>(readings.size()) / 10 + 1e-12;
  };
  const double faint_fixed = faint_square(fixed), faint_moving = faint_square(moving);
  double found = 0, possible = 1e-12;
  for (std::size_t i = 0; i < fixed.size(); ++i) {
    const double f = dot3(fixed[i].slope, fixed[i].slope), m = dot3(moving[i].slope, moving[i].slope);
    found += (std::pow(dot3(fixed[i].slope, moving[i].slope), 2) - f * m / dimension) / (f + faint_fixed) /
             (m + faint_moving);
    possible += std::pow(f / (f + faint_fixed), 2) * (1 - 1.0 / dimension);
  }
  return found / possible;
}

double information_in(const std::vector<Reading>& fixed, const std::vector<Reading>& moving) {
  constexpr int kBins = 32;
  const auto bin = [](const Reading& reading) {
    return std::clamp(static_cast<int>((reading.value + 0.5F) * kBins), 0, kBins - 1);
  };
  Eigen::Matrix<double, kBins, kBins> joint = decltype(joint)::Zero();
  for (std::size_t i = 0; i < fixed.size(); ++i)
    joint(bin(fixed[i]), bin(moving[i])) += 1 / static_cast<double>(fixed.size());
  double information = 0;
  for (int f = 0; f < kBins; ++f) {
    for (int m = 0; m < kBins; ++m) {
      if (joint(f, m) > 0)
        information += joint(f, m) * std::log(joint(f, m) / joint.row(f).sum() / joint.col(m).sum());
    }
  }
  return information;
}

}  // namespace

ValidationScores validation_scores(const DenseImages& finest, const Displacement& displacement) {
  const std::vector<float4> points = sample_points(*finest.weight);
  if (points.empty()) return {};
  const int dimension = finest.grid().size[2] > 1 ? 3 : 2;
  const auto factor = static_cast<float>(
      displacement.empty() ? 1 : displacement[0].grid.spacing[0] / finest.grid().spacing[0]);
  const auto read = [](const Image& image, float4 at) { return read_linear(image, at[0], at[1], at[2]); };
  const auto shifted = [&](float4 at) {
    const float4 coarse = (at + 0.5F) / factor - 0.5F;
    for (std::size_t axis = 0; axis < displacement.size(); ++axis)
      at[axis] += factor * read(displacement[axis], coarse);
    return at;
  };
  std::vector<Reading> fixed(points.size()), moving(points.size());
  parallel_for(std::ssize(points), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      fixed[i] = read_around(points[i], dimension, [&](float4 at) { return read(*finest.fixed, at); });
      moving[i] =
          read_around(points[i], dimension, [&](float4 at) { return read(*finest.moving, shifted(at)); });
    }
  });
  return {parallel_share(fixed, moving, dimension), information_in(fixed, moving)};
}

}  // namespace voxwarp::preset
