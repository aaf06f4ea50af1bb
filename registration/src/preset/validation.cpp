#include "preset/validation.h"

#include <fmt/core.h>

#include <cmath>

#include "constants.h"
#include "core/mapping.h"
#include "core/parallel.h"
#include "core/portable/sampling.h"
#include "core/sampler.h"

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

Validator::Validator(const PresetInputs& inputs, const Chain& linear, RunContext& context)
    : context_(context), pairs_(inputs.pairs), weights_(inputs.weights) {
  const PreparedPair& images = inputs.first();
  const Grid& fixed = images.fixed.image->grid;
  const ImageStatistics& statistics = images.fixed.statistics;
  const double voxels =
      thick_axes(fixed) == 3 ? std::pow(kValidationVoxels3D, 3) : std::pow(kValidationVoxels2D, 2);
  grid_ = dense_grids(fixed, statistics.object, std::llround(voxels), 1).front();
  const auto shrink = [&](PreparedImage& side, double spacing) {
    side = coarsened(side, spacing / 1.3, context);
  };
  for (PreparedPair& pair : pairs_) {
    shrink(pair.fixed, grid_.spacing[0]);
    shrink(pair.moving, grid_.spacing[0] * mean_scale(linear_part(linear).matrix, fixed.dimension));
  }

  constexpr std::int64_t kTried = 4000;
  // What other pairs show may be blank in the first.
  const float contrast =
      images.fixed.mask || pairs_.size() > 1 ? -1 : (statistics.high - statistics.low) / 32;
  for_each_grid_point(
      grid_of_about(kTried, statistics.object, fixed.dimension), fixed, images.fixed.mask.get(),
      [&](const Index3& at) {
        if (std::abs(images.fixed.image->at(at[0], at[1], at[2]) - statistics.background) > contrast)
          object_points_.push_back(fixed.to_point({to_vector(at)}));
        return true;
      });
}

EdgeMatch Validator::match(const Route& route) const {
  EdgeMatch mean;
  for (std::size_t i = 0; i < pairs_.size(); ++i) {
    const DenseImages seen =
        dense_images(pairs_[i].fixed, pairs_[i].moving, route.to_moving, grid_, context_, route.to_fixed);
    const Timers::Scope timer(context_.log.timers(), "validation");
    const EdgeMatch own = match_edges(edge_map_of(*seen.fixed, seen.weight.get(), 2),
                                      edge_map_of(*seen.moving, seen.weight.get(), 2));
    mean = {mean.correlation + weights_[i] * own.correlation,
            mean.significance + weights_[i] * own.significance};
  }
  return mean;
}

double Validator::distortion(const Route& route) const {
  constexpr double kLeastVolume = 0.05;
  const Timers::Scope timer(context_.log.timers(), "validation");
  const PointMapper to_fixed(route.to_fixed), to_moving(route.to_moving);
  const Grid& moving = pairs_.front().moving.image->grid;
  const Affine to_index = moving.point_to_index();
  const Mat3 voxel = grid_.index_to_point().matrix, undeformed = linear_part(route.to_moving).matrix * voxel;
  /// `edges` are those of a voxel without the deformation.
  const auto log_volume = [&](const PointMapper& map, Mat3 edges, const Point& point, const Vec3& mapped) {
    const double at_rest = determinant(edges);
    for (int axis = 0; axis < 3; ++axis) {
      if (grid_.size[axis] == 1) continue;
      const double inward = (grid_.centre().mm - point.mm).dot(voxel.col(axis)) < 0 ? -0.5 : 0.5;
      edges.col(axis) = (map({point.mm + inward * voxel.col(axis)}).mm - mapped) / inward;
    }
    return std::log(std::max(determinant(edges) / at_rest, kLeastVolume));
  };
  double sum = 0, square_sum = 0, count = 1e-9;
  for (const Point& point : object_points_) {
    const Vec3 mapped = to_moving(point).mm, index = to_index(mapped);
    if ((index.array() < -0.5).any() || (index.array() > to_vector(moving.size).array() - 0.5).any())
      continue;
    double logarithm = log_volume(to_moving, undeformed, point, mapped);
    if (!route.to_fixed.empty()) logarithm -= log_volume(to_fixed, voxel, point, to_fixed(point).mm);
    sum += logarithm;
    square_sum += logarithm * logarithm;
    ++count;
  }
  return square_sum / count - std::pow(sum / count, 2);
}

std::string decision(bool kept, const EdgeMatch& before, const EdgeMatch& after) {
  return fmt::format("{}: the edges correlate by {:.3f}, from {:.3f}", kept ? "kept" : "discarded",
                     after.correlation, before.correlation);
}

DetailScores detail_scores(const DenseImages& finest, const DenseFields& fields) {
  const std::vector<float4> points = sample_points(*finest.weight);
  if (points.empty()) return {};
  const Grid& grid = finest.grid();
  const int dimension = grid.size[2] > 1 ? 3 : 2;
  const auto readings_of = [&](const Image& image, const FieldPtr& field) {
    const Mapping mapping(grid, field ? Chain{{with_held_edge(field)}} : Chain());
    const portable::Placement to_index = mapping.place(grid.point_to_index());
    const portable::Steps steps = mapping.view(to_index.from_shift);
    const auto read = [&](float4 at) {
      if (field)
        at += portable::map_vector(&to_index.from_shift,
                                   portable::chain_shift(&steps, grid.dimension, 0, false, at).value);
      return read_linear(image, at[0], at[1], at[2]);
    };
    std::vector<Reading> readings(points.size());
    parallel_for(std::ssize(points), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) readings[i] = read_around(points[i], dimension, read);
    });
    return readings;
  };
  const std::vector<Reading> fixed = readings_of(*finest.fixed, fields.to_fixed),
                             moving = readings_of(*finest.moving, fields.to_moving);
  return {parallel_share(fixed, moving, dimension), information_in(fixed, moving)};
}

}  // namespace voxwarp::preset
