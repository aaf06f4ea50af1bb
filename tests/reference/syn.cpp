#include "reference/syn.h"

#include <map>
#include <numeric>

#include "reference/transform.h"

namespace voxwarp::reference {
namespace {

/// In millimetres, at each voxel.
using Vectors = std::vector<Vec3>;

struct Resampled {
  std::vector<double> values;
  std::vector<bool> counts;
};

struct Forces {
  double value = 0;
  std::vector<double> each;
};

double cubic_spline(double x) {
  x = std::abs(x);
  return x < 1 ? (4 - 6 * x * x + 3 * x * x * x) / 6 : x < 2 ? std::pow(2 - x, 3) / 6 : 0;
}

class SynGrid {
 public:
  explicit SynGrid(const SynProblem& problem)
      : problem_(problem),
        stage_(problem.stage),
        grid_(problem.fixed.front()->grid),
        to_index_(grid_.point_to_index()) {
    for_each_voxel(grid_.box(), [&](const Index3& voxel) { voxels_.push_back(voxel); });
  }

  Vectors zeros() const { return {voxels_.size(), Vec3::Zero()}; }
  Vec3 point(std::size_t i) const { return grid_.index_to_point()(to_vector(voxels_[i])); }

  Resampled resample(bool is_moving, int pair, const Vectors& shifts) const {
    const Image& image = *(is_moving ? problem_.moving : problem_.fixed)[pair];
    const Interpolator read(image, {InterpolatorKind::linear});
    const Transform earlier(is_moving ? problem_.earlier : Chain());
    Resampled result;
    for (std::size_t i = 0; i < voxels_.size(); ++i) {
      const Vec3 at = earlier(point(i) + shifts[i]), index = image.grid.to_index({at}).voxels;
      result.values.push_back(read.covers(index) ? read(index) : 0);
      result.counts.push_back((read.covers(index) || !stage_.is_linear()) &&
                              in_mask((is_moving ? problem_.moving_mask : problem_.fixed_mask).get(), at));
    }
    return result;
  }

  /// `ranges` are those of the histogram's two axes.
  Forces forces(const AntsStage::Metric& metric, const Resampled& f, const Resampled& m,
                const std::array<IntensityRange, 2>& ranges) const {
    std::vector<std::size_t> samples;
    for (std::size_t i = 0; i < voxels_.size(); ++i) {
      if (f.counts[i] && m.counts[i]) samples.push_back(i);
    }
    if (metric.measure == AntsMeasure::mattes) return information(metric.bins, f, m, ranges, samples);
    Forces result{0, std::vector<double>(voxels_.size())};
    const Moments whole(f, m, samples);
    for (const std::size_t i : samples) {
      if (metric.measure == AntsMeasure::mean_squares) {
        result.each[i] = f.values[i] - m.values[i];
        result.value += std::pow(result.each[i], 2) / static_cast<double>(samples.size());
        continue;
      }
      std::vector<std::size_t> window;
      const Index3& own = voxels_[i];
      const std::int64_t r = metric.radius;
      for_each_voxel({{own[0] - r, own[1] - r, own[2] - r}, {2 * r + 1, 2 * r + 1, 2 * r + 1}},
                     [&](const Index3& voxel) {
                       const std::size_t j = offset_of(held(voxel), grid_.size);
                       if (held(voxel) == voxel && f.counts[j] && m.counts[j]) window.push_back(j);
                     });
      const Moments s = metric.measure == AntsMeasure::local_correlation ? Moments(f, m, window) : whole;
      result.value -= (s.ff * s.mm > stage_.flat_below ? s.fm * s.fm / (s.ff * s.mm) : 1) /
                      static_cast<double>(samples.size());
      if (std::min(s.ff, s.mm) > stage_.flat_below)
        result.each[i] = s.fm / (s.ff * s.mm) * (f.values[i] - s.f - (m.values[i] - s.m) * s.fm / s.mm);
    }
    return result;
  }

  Vectors update(const Forces& forces, const Resampled& image) const {
    Vectors result = zeros();
    for (std::size_t i = 0; i < voxels_.size(); ++i) {
      Vec3 slope = Vec3::Zero();
      for (int axis = 0; axis < grid_.dimension; ++axis) {
        Index3 before = voxels_[i], after = voxels_[i];
        --before[axis];
        if (++after[axis] < grid_.size[axis])
          slope[axis] = (image.values[offset_of(after, grid_.size)] -
                         image.values[offset_of(held(before), grid_.size)]) /
                        2;
      }
      result[i] = forces.each[i] * to_index_.matrix.transpose() * slope;
      for (std::size_t axis = 0; axis < stage_.restriction.size(); ++axis)
        result[i][static_cast<int>(axis)] *= stage_.restriction[axis];
    }
    return result;
  }

  Vectors gaussian(const Vectors& field, double variance) const {
    std::vector<double> taps{std::exp(-variance) * std::cyl_bessel_i(0, variance)};
    double sum = taps[0];
    while (taps.size() == 1 || sum < 0.999) {
      taps.push_back(std::exp(-variance) * std::cyl_bessel_i(static_cast<double>(taps.size()), variance));
      sum += 2 * taps.back();
    }
    Vectors result = field;
    for (int axis = 0; axis < grid_.dimension; ++axis) {
      const Vectors before = std::exchange(result, zeros());
      for (std::size_t i = 0; i < voxels_.size(); ++i) {
        for (std::int64_t k = 1 - std::ssize(taps); k < std::ssize(taps); ++k) {
          Index3 other = voxels_[i];
          other[axis] += k;
          result[i] += taps[std::abs(k)] / sum * before[offset_of(held(other), grid_.size)];
        }
      }
    }
    const double kept = variance < 0.5 ? 2 * variance : 0;
    for (std::size_t i = 0; i < voxels_.size(); ++i) result[i] = (1 - kept) * result[i] + kept * field[i];
    return result;
  }

  /// Lee, Wolberg and Shin's approximation, by cubic B-splines.
  Vectors spline(const Vectors& field, const std::vector<double>& cells,
                 const std::vector<bool>& counts) const {
    const auto bases = [&](std::size_t i) {
      std::map<Index3, double> weights;
      Vec3 at = Vec3::Zero();
      Box near{{0, 0, 0}, {1, 1, 1}};
      for (int axis = 0; axis < grid_.dimension; ++axis) {
        at[axis] =
            static_cast<double>(voxels_[i][axis]) / static_cast<double>(grid_.size[axis] - 1) * cells[axis];
        near.start[axis] = static_cast<std::int64_t>(at[axis]) - 1;
        near.size[axis] = 4;
      }
      for_each_voxel(near, [&](const Index3& knot) {
        weights[knot] = 1;
        for (int axis = 0; axis < grid_.dimension; ++axis)
          weights[knot] *= cubic_spline(at[axis] - static_cast<double>(knot[axis]));
      });
      return weights;
    };
    std::map<Index3, Eigen::Vector4d> sums;
    for (std::size_t i = 0; i < voxels_.size(); ++i) {
      const std::map<Index3, double> weights = bases(i);
      double squares = 0;
      for (const auto& entry : weights) squares += entry.second * entry.second;
      const double weight = is_outermost(i) ? 1e10 : counts.empty() || counts[i] ? 1 : 0;
      for (const auto& [knot, basis] : weights) {
        Eigen::Vector4d& sum = sums.try_emplace(knot, Eigen::Vector4d::Zero()).first->second;
        if (!is_outermost(i)) sum.head<3>() += weight * std::pow(basis, 3) / squares * field[i];
        sum[3] += weight * basis * basis;
      }
    }
    Vectors result = zeros();
    for (std::size_t i = 0; i < voxels_.size(); ++i) {
      for (const auto& [knot, basis] : bases(i)) {
        if (sums[knot][3] > 0) result[i] += basis * sums[knot].head<3>() / sums[knot][3];
      }
    }
    return result;
  }

  Vectors smoothed(Vectors field, double variance, const std::vector<double>& cells,
                   const std::vector<bool>& counts) const {
    if (stage_.model == AntsModel::syn && variance > 0) field = gaussian(field, variance);
    if (stage_.model == AntsModel::bspline_syn && !cells.empty()) field = spline(field, cells, counts);
    for (std::size_t i = 0; i < voxels_.size(); ++i) field[i] *= is_outermost(i) ? 0 : 1;
    return field;
  }

  double length(const Vec3& vector) const { return (to_index_.matrix * vector).norm(); }
  double longest(const Vectors& field) const {
    return length(*std::ranges::max_element(field, {}, [&](const Vec3& vector) { return length(vector); }));
  }

  /// `second` after `first`.
  Vectors composed(Vectors first, const Vectors& second, double factor = 1) const {
    for (std::size_t i = 0; i < voxels_.size(); ++i) {
      const Vec3 at = to_index_(point(i) + first[i]);
      const Index3 cell{std::llround(std::floor(at[0])), std::llround(std::floor(at[1])),
                        std::llround(std::floor(at[2]))};
      for_each_voxel({cell, {2, 2, 2}}, [&](const Index3& voxel) {
        first[i] += factor * (1 - (at - to_vector(voxel)).array().abs()).prod() *
                    second[offset_of(held(voxel), grid_.size)];
      });
    }
    return first;
  }

  void invert(const Vectors& field, Vectors& estimate) const {
    for (int round = 0; round < 20; ++round) {
      const Vectors misses = composed(estimate, field);
      const double largest = longest(misses), rate = round == 0 ? 0.75 : 0.5;
      double mean = 0;
      for (std::size_t i = 0; i < voxels_.size(); ++i) {
        const double miss = length(misses[i]);
        mean += miss / static_cast<double>(voxels_.size());
        estimate[i] -= rate * (miss > rate * largest ? rate * largest / miss : 1) * misses[i];
        estimate[i] *= is_outermost(i) ? 0 : 1;
      }
      if (largest <= 0.1 || mean <= 0.001) return;
    }
  }

 private:
  /// The means, and the sums of squares and products about them.
  struct Moments {
    Moments(const Resampled& fixed, const Resampled& moving, const std::vector<std::size_t>& samples) {
      for (const std::size_t i : samples) {
        f += fixed.values[i] / static_cast<double>(samples.size());
        m += moving.values[i] / static_cast<double>(samples.size());
      }
      for (const std::size_t i : samples) {
        ff += std::pow(fixed.values[i] - f, 2);
        mm += std::pow(moving.values[i] - m, 2);
        fm += (fixed.values[i] - f) * (moving.values[i] - m);
      }
    }
    double f = 0, m = 0, ff = 0, mm = 0, fm = 0;
  };

  Forces information(int bins, const Resampled& f, const Resampled& m,
                     const std::array<IntensityRange, 2>& ranges,
                     const std::vector<std::size_t>& samples) const {
    const auto on_axis = [&](int side, double value) {
      return 2 + (bins - 4) *
                     std::clamp((value - ranges[side].lowest) / (ranges[side].highest - ranges[side].lowest),
                                0.0, 1.0);
    };
    const auto row_of = [&](std::size_t i) {
      return std::min(static_cast<int>(on_axis(0, f.values[i])), bins - 3);
    };
    Eigen::ArrayXXd p = Eigen::ArrayXXd::Zero(bins, bins);
    for (const std::size_t i : samples) {
      for (int k = 0; k < bins; ++k)
        p(row_of(i), k) += cubic_spline(k - on_axis(1, m.values[i])) / static_cast<double>(samples.size());
    }
    const Eigen::ArrayXXd logs = (p > 0).select((p.rowwise() / p.colwise().sum()).log(), 0);
    const Eigen::ArrayXd rows = p.rowwise().sum();
    Forces result{(rows > 0).select(rows * rows.log(), 0).sum() - (p * logs).sum(),
                  std::vector<double>(voxels_.size())};
    for (const std::size_t i : samples) {
      for (int k = 0; k < bins; ++k) {
        const double x = k - on_axis(1, m.values[i]);
        result.each[i] -= (cubic_spline(x + 1e-6) - cubic_spline(x - 1e-6)) / 2e-6 * logs(row_of(i), k);
      }
    }
    return result;
  }

  Index3 held(Index3 voxel) const {
    for (int axis = 0; axis < 3; ++axis)
      voxel[axis] = std::clamp<std::int64_t>(voxel[axis], 0, grid_.size[axis] - 1);
    return voxel;
  }

  bool is_outermost(std::size_t i) const {
    for (int axis = 0; axis < grid_.dimension; ++axis) {
      if (voxels_[i][axis] == 0 || voxels_[i][axis] == grid_.size[axis] - 1) return true;
    }
    return false;
  }

  const SynProblem& problem_;
  const AntsStage& stage_;
  const Grid& grid_;
  Affine to_index_;
  std::vector<Index3> voxels_;
};

IntensityRange range_of_counted(const Resampled& image) {
  IntensityRange range;
  for (std::size_t i = 0; i < image.values.size(); ++i)
    range.add(image.values[i], image.values[i], 0, image.counts[i] ? 1 : 0);
  return range;
}

}  // namespace

SynResult syn(const SynProblem& problem) {
  const AntsStage& stage = problem.stage;
  const SynGrid grid(problem);
  // The first of each is for the fixed image.
  std::array inward{grid.zeros(), grid.zeros()}, outward = inward;
  SynResult result;
  for (int iteration = 0; iteration < stage.levels.front().iterations; ++iteration) {
    std::array updates{grid.zeros(), grid.zeros()};
    std::array<Resampled, 2> images;
    result.values.push_back(0);
    for (const AntsStage::Metric& metric : stage.metrics) {
      images = {grid.resample(false, metric.pair, outward[0]), grid.resample(true, metric.pair, outward[1])};
      for (const int side : {0, 1}) {
        const Resampled &own = images[side], &other = images[1 - side];
        const Forces forces =
            grid.forces(metric, own, other, {range_of_counted(own), range_of_counted(other)});
        if (&metric == &stage.metrics.front()) result.values.back() += forces.value / 2;
        const Vectors update = grid.update(forces, other);
        double squares = 0;
        for (const Vec3& vector : update) squares += vector.squaredNorm();
        for (std::size_t i = 0; i < update.size(); ++i)
          updates[side][i] += metric.weight / std::sqrt(squares) * update[i];
      }
    }
    for (const int side : {0, 1}) {
      const Vectors update =
          grid.smoothed(updates[side], stage.update_variance, stage.update_mesh, images[side].counts);
      inward[side] = grid.smoothed(grid.composed(inward[side], update, stage.step / grid.longest(update)),
                                   stage.total_variance, stage.total_mesh, {});
      grid.invert(inward[side], outward[side]);
      grid.invert(outward[side], inward[side]);
    }
  }
  result.warp = grid.composed(inward[0], outward[1]);
  result.inverse_warp = grid.composed(inward[1], outward[0]);
  return result;
}

LinearStart linear_start(const SynProblem& problem) {
  const SynGrid grid(problem);
  const Image& moving = *problem.moving.front();
  const Forces forces = grid.forces(problem.stage.metrics.front(), grid.resample(false, 0, grid.zeros()),
                                    grid.resample(true, 0, grid.zeros()),
                                    {range_of(*problem.fixed.front(), problem.fixed_mask.get()),
                                     range_of(moving, problem.moving_mask.get())});
  const Interpolator read(moving, {InterpolatorKind::linear});
  const Affine to_index = moving.grid.point_to_index() * linear_part(problem.earlier);
  LinearStart start{forces.value, {Mat3::Zero()}};
  for (std::size_t i = 0; i < forces.each.size(); ++i) {
    Vec3 slope = Vec3::Zero();
    for (int axis = 0; axis < moving.grid.dimension; ++axis) {
      const Vec3 before = to_index(grid.point(i)) - Vec3::Unit(axis) / 2, after = before + Vec3::Unit(axis);
      if (read.covers(before) && read.covers(after)) slope[axis] = read(after) - read(before);
    }
    const Vec3 pull = forces.each[i] * to_index.matrix.transpose() * slope;
    start.descent.matrix += pull * grid.point(i).transpose();
    start.descent.offset += pull;
  }
  return start;
}

}  // namespace voxwarp::reference
