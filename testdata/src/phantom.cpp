#include "testdata/phantom.h"

#include <cmath>
#include <numbers>

#include "core/parallel.h"
#include "core/portable/sampling.h"
#include "core/series.h"
#include "core/transform.h"

namespace voxwarp::testdata {
namespace {

constexpr double kFieldMm = 200;
constexpr double kTurn = 2 * std::numbers::pi;

/// The same numbers with every standard library.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : seed_(seed) {}
  double between(double low, double high) {
    return low + (high - low) * portable::unit_float(portable::random4(count_++, 1, 2, seed_).x);
  }

 private:
  std::uint32_t seed_;
  std::uint32_t count_ = 0;
};

/// A product of one sine for each axis, so that a whole grid needs only a table for each.
struct Wave {
  Wave(Dice& dice, double shortest_mm, double longest_mm, int dimension) {
    for (int axis = 0; axis < dimension; ++axis) {
      frequency[axis] = kTurn / dice.between(shortest_mm, longest_mm);
      phase[axis] = dice.between(0, kTurn);
    }
  }

  double along(int axis, double mm) const { return std::cos(frequency[axis] * mm + phase[axis]); }
  double at(const Point& point) const {
    return along(0, point.mm[0]) * along(1, point.mm[1]) * along(2, point.mm[2]);
  }

  Vec3 frequency = Vec3::Zero();
  Vec3 phase = Vec3::Zero();
};

class WaveTable {
 public:
  WaveTable(const Wave& wave, const Grid& grid) {
    for (int axis = 0; axis < 3; ++axis) {
      for (std::int64_t i = 0; i < grid.size[axis]; ++i) {
        values_[axis].push_back(
            wave.along(axis, grid.origin.mm[axis] + grid.spacing[axis] * static_cast<double>(i)));
      }
    }
  }
  double at(const Index3& voxel) const {
    return values_[0][voxel[0]] * values_[1][voxel[1]] * values_[2][voxel[2]];
  }

 private:
  std::array<std::vector<double>, 3> values_;
};

template <class Value>
std::shared_ptr<Image> paint(const Grid& grid, Value value_at) {
  auto image = std::make_shared<Image>(grid);
  parallel_for(grid.size[1] * grid.size[2], [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (Index3 voxel{0, row % grid.size[1], row / grid.size[1]}; voxel[0] < grid.size[0]; ++voxel[0]) {
        image->at(voxel[0], voxel[1], voxel[2]) = static_cast<float>(value_at(voxel));
      }
    }
  });
  return image;
}

/// 0 at the centre of the head, and 1 on its surface.
double depth_of(const Vec3& mm) { return mm.cwiseQuotient(Vec3(72, 84, 76)).norm(); }

/// Rises smoothly from 0 to 1 as x passes from -1 to 1.
double rise(double x) {
  const double t = std::clamp((x + 1) / 2, 0.0, 1.0);
  return t * t * (3 - 2 * t);
}

/// Tissue from 0 (air) to 1 (shell), on a fixed grid that both images then read.
class Anatomy {
 public:
  Anatomy(Dice& dice, int dimension) {
    constexpr int kWaves = 14;
    const Grid grid = centred_grid({160, 160, dimension == 3 ? 160 : 1});
    const Affine to_point = grid.index_to_point();
    std::vector<WaveTable> waves;
    waves.reserve(kWaves);
    for (int n = 0; n < kWaves; ++n) waves.emplace_back(Wave(dice, 16, 60, dimension), grid);
    tissue_ = paint(grid, [&](const Index3& voxel) {
      const double depth = depth_of(to_point(to_vector(voxel)));
      if (depth > 1.05) return 0.0;
      double folds = 0;
      for (const WaveTable& wave : waves) folds += wave.at(voxel);
      const double inside = 0.2 + 0.25 * rise(2.5 * (folds + 1)) + 0.25 * rise(2.5 * (folds - 0.4));
      return (inside + (1 - inside) * rise((depth - 0.92) / 0.025)) * rise((1 - depth) / 0.025);
    });
    to_index_ = grid.point_to_index();
  }

  double at(const Vec3& mm) const {
    const Vec3 index = to_index_(mm);
    const Grid& grid = tissue_->grid;
    Index3 cell{0, 0, 0};
    for (int axis = 0; axis < grid.dimension; ++axis) {
      if (!(index[axis] >= 0 && index[axis] < static_cast<double>(grid.size[axis] - 1))) return 0;
      cell[axis] = static_cast<std::int64_t>(index[axis]);
    }
    const Vec3 t = index - to_vector(cell);
    const auto mix = [](double a, double b, double share) { return a + (b - a) * share; };
    const auto in_plane = [&](std::int64_t z) {
      const auto in_row = [&](std::int64_t y) {
        return mix(tissue_->at(cell[0], y, z), tissue_->at(cell[0] + 1, y, z), t[0]);
      };
      return mix(in_row(cell[1]), in_row(cell[1] + 1), t[1]);
    };
    return grid.dimension == 2 ? in_plane(0) : mix(in_plane(cell[2]), in_plane(cell[2] + 1), t[2]);
  }

 private:
  std::shared_ptr<Image> tissue_;
  Affine to_index_;
};

Affine random_motion(Dice& dice, Motion motion, int dimension) {
  if (motion == Motion::none) return {};
  LinearLink rigid = LinearLink::identity(LinearKind::euler, dimension);
  for (int p = 0; p < std::ssize(rigid.parameters); ++p) {
    const double size = dice.between(0.4, 1) * (dice.between(-1, 1) < 0 ? -1 : 1);
    rigid.parameters[p] = size * (p >= rigid.translation_index() ? 5 : motion == Motion::shift ? 0 : 0.08);
  }
  Affine map = rigid.affine();
  for (int axis = 0; axis < dimension && motion == Motion::affine; ++axis)
    map.matrix.col(axis) *= dice.between(0.95, 1.05);
  return map;
}

}  // namespace

Grid centred_grid(const Index3& size) {
  Grid grid{.dimension = size[2] == 1 ? 2 : 3, .size = size};
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.spacing[axis] = kFieldMm / static_cast<double>(size[axis]);
    grid.origin.mm[axis] = (grid.spacing[axis] - kFieldMm) / 2;
  }
  return grid;
}

Phantom make_phantom(const PhantomOptions& options) {
  constexpr int kLandmarks = 500;
  const Grid grid = centred_grid(options.size);
  const int dimension = grid.dimension;
  Dice dice(options.seed);
  const Anatomy anatomy(dice, dimension);
  const Affine motion = random_motion(dice, options.motion, dimension);
  std::vector<Wave> bends;  // Two for each component.
  std::vector<WaveTable> tables;
  for (int n = 0; n < 2 * dimension; ++n)
    tables.emplace_back(bends.emplace_back(dice, 110, 220, dimension), grid);

  const Affine to_point = grid.index_to_point();
  const Affine to_moved = motion * to_point;
  Phantom phantom;
  phantom.moving = paint(grid, [&](const Index3& voxel) {
    return static_cast<int>(std::lround(1000 * anatomy.at(to_point(to_vector(voxel)))));
  });
  phantom.fixed = paint(grid, [&](const Index3& voxel) {
    Vec3 moved = to_moved(to_vector(voxel));
    for (int n = 0; n < 2 * dimension && options.bend_mm != 0; ++n)
      moved[n / 2] += options.bend_mm * tables[n].at(voxel);
    const double tissue = anatomy.at(moved);
    const double intensity = options.other_contrast
                                 ? 900 * rise(tissue * 8 - 0.8) - 600 * rise(tissue * 2.5 - 1.5)
                                 : 1000 * tissue;
    const portable::Random4 r = portable::random4(voxel[0], voxel[1], voxel[2], options.seed);
    return static_cast<int>(
        std::floor(intensity + 25 * (portable::unit_float(r.x) - portable::unit_float(r.y)) + 0.5));
  });

  while (phantom.fixed_points.size() < kLandmarks) {
    Point point;
    for (int axis = 0; axis < dimension; ++axis) point.mm[axis] = dice.between(-kFieldMm / 2, kFieldMm / 2);
    Point moved{motion(point.mm)};
    for (int n = 0; n < 2 * dimension; ++n) moved.mm[n / 2] += options.bend_mm * bends[n].at(point);
    if (depth_of(moved.mm) > 0.85) continue;
    phantom.fixed_points.push_back(point);
    phantom.moving_points.push_back(moved);
  }
  return phantom;
}

PhantomSeries make_series(const PhantomOptions& options, std::int64_t frames) {
  constexpr int kSites = 100;
  const Grid grid = centred_grid(options.size);
  const int dimension = grid.dimension;
  Dice dice(options.seed);
  const Anatomy anatomy(dice, dimension);
  std::vector<Affine> motions;
  std::vector<Wave> bends;  // One for each frame and component.
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    motions.push_back(random_motion(dice, options.motion, dimension));
    for (int axis = 0; axis < dimension; ++axis) bends.emplace_back(dice, 110, 220, dimension);
  }
  PhantomSeries series{grid, std::make_shared<Image>(stacked_grid(grid, frames))};
  series.anatomy_at = [=](std::int64_t frame, const Point& point) {
    Point moved{motions[frame](point.mm)};
    for (int axis = 0; axis < dimension && options.bend_mm != 0; ++axis)
      moved.mm[axis] += options.bend_mm * bends[frame * dimension + axis].at(point);
    return moved;
  };
  const Affine to_point = grid.index_to_point();
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    const double uptake =
        options.other_contrast ? 800 * static_cast<double>(frame) / static_cast<double>(frames) : 0;
    const auto painted = paint(grid, [&](const Index3& voxel) {
      const double tissue = anatomy.at(series.anatomy_at(frame, {to_point(to_vector(voxel))}).mm);
      const portable::Random4 r =
          portable::random4(voxel[0], voxel[1], voxel[2], options.seed + (frame << 16));
      return std::floor(1000 * tissue + uptake * (rise(tissue * 8 - 2.6) - rise(tissue * 8 - 4.6)) +
                        25 * (portable::unit_float(r.x) - portable::unit_float(r.y)) + 0.5);
    });
    std::copy_n(painted->voxels.data(), grid.count(), &series.stacked->voxels[frame * grid.count()]);
  }
  while (series.points.size() < kSites) {
    Point site;
    for (int axis = 0; axis < dimension; ++axis) site.mm[axis] = dice.between(-kFieldMm / 2, kFieldMm / 2);
    if (depth_of(site.mm) < 0.8) series.points.push_back(site);
  }
  return series;
}

double PhantomSeries::spread(
    const std::function<std::vector<Point>(std::int64_t, const std::vector<Point>&)>& map) const {
  const std::int64_t frames = stacked->grid.count() / frame.count();
  std::vector<std::vector<Point>> shown;
  std::vector<Point> mean(points.size());
  for (std::int64_t number = 0; number < frames; ++number) {
    std::vector<Point>& own = shown.emplace_back(map(number, points));
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i] = anatomy_at(number, own[i]);
      mean[i].mm += own[i].mm / static_cast<double>(frames);
    }
  }
  double sum = 0;
  for (const std::vector<Point>& own : shown) sum += mean_distance(own, mean);
  return sum / static_cast<double>(frames);
}

double mean_distance(const std::vector<Point>& a, const std::vector<Point>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i].mm - b[i].mm).norm();
  return sum / static_cast<double>(a.size());
}

}  // namespace voxwarp::testdata
