#include "optimisers/jacobian_statistics.h"

#include <cmath>
#include <mutex>
#include <numbers>

#include "core/host_array.h"
#include "core/mapping.h"
#include "core/parallel.h"
#include "optimisers/link_jacobian.h"

namespace voxwarp {
namespace {

using portable::float4;

constexpr double kSpread = 2 * std::numbers::sqrt2;

/// For links whose every parameter moves every point.
JacobianStatistics dense_statistics(const Link& link, std::span<const double> inverse_scales,
                                    const std::vector<Point>& inputs) {
  const LinkJacobian jacobian(link);
  Eigen::MatrixXd stacked(std::ssize(link.parameters()), 3 * std::ssize(inputs));  // Each J', side by side.
  std::vector<JacobianColumn> columns;
  for (Eigen::Index j = 0; j < std::ssize(inputs); ++j) {
    jacobian.at(inputs[j], columns);
    for (const JacobianColumn& column : columns) {
      stacked.block<1, 3>(column.parameter, 3 * j) =
          column.slope * (inverse_scales.empty() ? 1 : std::sqrt(inverse_scales[column.parameter]));
    }
  }
  const Eigen::MatrixXd transposed = stacked.transpose();
  const Eigen::MatrixXd covariance =
      Eigen::MatrixXd(stacked * transposed) / static_cast<double>(inputs.size());
  const Eigen::MatrixXd spread = covariance * stacked;

  JacobianStatistics statistics{.trace = covariance.trace(), .square_sum = covariance.squaredNorm()};
  for (Eigen::Index j = 0; j < std::ssize(inputs); ++j) {
    const Mat3 jj = stacked.middleCols<3>(3 * j).transpose().lazyProduct(stacked.middleCols<3>(3 * j));
    const Mat3 q = stacked.middleCols<3>(3 * j).transpose().lazyProduct(spread.middleCols<3>(3 * j));
    statistics.max_jj = std::max(statistics.max_jj, jj.trace() + kSpread * jj.norm());
    statistics.max_jcj = std::max(statistics.max_jcj, q.trace() + kSpread * q.norm());
  }
  return statistics;
}

/// A point's support on a lattice.
struct Stencil {
  std::array<int, 3> cell{};
  std::array<float4, 3> weight{};
};

/// For a B-spline, J is the identity times a row w of weights, so Cov is the identity times C = mean w'w.
///
/// An entry C(a, b) is a sum of products of one factor w(a) w(b) for each axis, so it stays the same when a
/// and b swap their positions on any one axis. It is therefore stored once, by the lesser position and the
/// distance on each axis: 64 numbers for a control point instead of 343, and 1,000 products for a point
/// instead of 4,096.
class SplineStatistics {
 public:
  SplineStatistics(const Link& link, std::span<const double> inverse_scales, const std::vector<Point>& inputs)
      : spline_(std::get<SplineLink>(link.shape)),
        dimension_(spline_.lattice.dimension),
        size_(padded_size(spline_.lattice, spline_.order)),
        planes_(dimension_ == 3 ? 4 : 1),
        mean_(1 / static_cast<double>(inputs.size())) {
    if (!inverse_scales.empty()) scales_ = to_resident(link, inverse_scales);
    const portable::Window window = window_of(spline_.order);
    const Affine to_index = spline_.lattice.point_to_index();
    stencils_.reserve(inputs.size());
    for (const Point& input : inputs) {
      const Vec3 u = to_index(input.mm).array() - (spline_.order - 1) / 2.0;
      Stencil stencil;
      stencil.weight[2] = float4{1, 0, 0, 0};
      bool supported = true;
      for (int axis = 0; axis < dimension_ && supported; ++axis) {
        supported = u[axis] >= 0 && u[axis] < static_cast<double>(size_[axis] - 3);
        stencil.cell[axis] = supported ? static_cast<int>(u[axis]) : 0;
        stencil.weight[axis] =
            portable::window_weights(&window, static_cast<float>(u[axis] - stencil.cell[axis]));
      }
      if (supported) stencils_.push_back(stencil);
    }
  }

  JacobianStatistics run(bool covariance) {
    const double copies = dimension_ + kSpread * std::sqrt(dimension_);
    JacobianStatistics statistics{.max_jj = copies * largest([&](const Stencil& s) { return square_of(s); })};
    if (!covariance) return statistics;
    accumulate();
    statistics.max_jcj = copies * mean_ * largest([&](const Stencil& s) { return form_of(s); });
    add_norms(statistics);
    return statistics;
  }

 private:
  /// The entries for all x distances from the control point at `at`, with the given y and z distances.
  std::int64_t slot(const std::array<int, 3>& at, int across_y, int across_z) const {
    return (((std::int64_t{at[2]} * planes_ + across_z) * size_[1] + at[1]) * 4 + across_y) * size_[0] +
           at[0];
  }
  float scale_at(const std::array<int, 3>& at) const {
    return scales_.empty() ? 1 : scales_[4 * ((at[2] * size_[1] + at[1]) * size_[0] + at[0])];
  }
  static std::array<int, 3> tap_of(const Stencil& s, int tap) {
    return {s.cell[0] + tap % 4, s.cell[1] + tap / 4 % 4, s.cell[2] + tap / 16};
  }
  static float weight_of(const Stencil& s, int tap) {
    return s.weight[0][tap % 4] * s.weight[1][tap / 4 % 4] * s.weight[2][tap / 16];
  }
  /// Passive points lie in the outer layers, so two opposite corners tell.
  bool is_unscaled(const Stencil& s) const {
    return scales_.empty() || (scale_at(s.cell) == 1 && scale_at(tap_of(s, 16 * planes_ - 1)) == 1);
  }
  /// w(i) w(i + distance), for each i.
  static std::array<float4, 4> pairs_of(float4 w) {
    return {w * w[0], float4{w[1], w[2], w[3], 0} * w[1], float4{w[2], w[3], 0, 0} * w[2],
            float4{w[3], 0, 0, 0} * w[3]};
  }

  template <class Measure>
  double largest(Measure measure) const {
    std::mutex mutex;
    float overall = 0;
    parallel_for(std::ssize(stencils_), [&](std::int64_t begin, std::int64_t end) {
      float mine = 0;
      for (std::int64_t i = begin; i < end; ++i) mine = std::max(mine, measure(stencils_[i]));
      const std::lock_guard lock(mutex);
      overall = std::max(overall, mine);
    });
    return overall;
  }

  float square_of(const Stencil& s) const {
    if (is_unscaled(s))
      return sum_of(s.weight[0] * s.weight[0]) * sum_of(s.weight[1] * s.weight[1]) *
             sum_of(s.weight[2] * s.weight[2]);
    float sum = 0;
    for (int tap = 0; tap < 16 * planes_; ++tap)
      sum += weight_of(s, tap) * weight_of(s, tap) * scale_at(tap_of(s, tap));
    return sum;
  }
  static float sum_of(float4 v) { return (v[0] + v[1]) + (v[2] + v[3]); }

  /// Each share takes whole planes, and adds to them in the order of the points.
  void accumulate() {
    band_ = HostArray<float4>(product(size_) * 4 * planes_);
    const int shares = static_cast<int>(std::min<std::int64_t>(thread_count(), size_[2]));
    parallel_shares(shares, [&](int share) {
      const auto first = static_cast<int>(size_[2] * share / shares);
      const auto end = static_cast<int>(size_[2] * (share + 1) / shares);
      std::fill(band_.data() + slot({0, 0, first}, 0, 0), band_.data() + slot({0, 0, end}, 0, 0),
                portable::zero4());
      for (const Stencil& s : stencils_) {
        for (int k = std::max(0, first - s.cell[2]); k < std::min(planes_, end - s.cell[2]); ++k) {
          const std::array<float4, 4> x = pairs_of(s.weight[0]);
          for_each_row(s, k, [&](std::int64_t at, float weight, int /*times*/) {
            for (int i = 0; i < 4; ++i) band_[at + i] += x[i] * weight;
          });
        }
      }
    });
  }

  /// Visits the pairs of rows of a support whose lesser plane is `k`, with how often each occurs.
  template <class Visit>
  void for_each_row(const Stencil& s, int k, Visit visit) const {
    for (int other_k = k; other_k < planes_; ++other_k) {
      const float along_z = s.weight[2][k] * s.weight[2][other_k];
      const std::int64_t plane = slot({s.cell[0], s.cell[1], s.cell[2] + k}, 0, other_k - k);
      VW_UNROLL for (int j = 0; j < 4; ++j) {
        VW_UNROLL for (int other_j = j; other_j < 4; ++other_j) {
          visit(plane + (4 * j + other_j - j) * size_[0], along_z * (s.weight[1][j] * s.weight[1][other_j]),
                (other_k > k ? 2 : 1) * (other_j > j ? 2 : 1));
        }
      }
    }
  }

  float entry(const std::array<int, 3>& a, const std::array<int, 3>& b) const {
    const std::array<int, 3> lesser{std::min(a[0], b[0]), std::min(a[1], b[1]), std::min(a[2], b[2])};
    return band_[slot(lesser, std::abs(a[1] - b[1]), std::abs(a[2] - b[2]))][std::abs(a[0] - b[0])];
  }

  /// w C w', with the scales.
  float form_of(const Stencil& s) const {
    if (!is_unscaled(s)) {
      std::array<float, 64> scaled{};
      for (int a = 0; a < 16 * planes_; ++a) scaled[a] = weight_of(s, a) * scale_at(tap_of(s, a));
      float sum = 0;
      for (int a = 0; a < 16 * planes_; ++a) {
        for (int b = 0; b <= a; ++b)
          sum += (a == b ? 1.0F : 2.0F) * scaled[a] * scaled[b] * entry(tap_of(s, a), tap_of(s, b));
      }
      return sum;
    }
    std::array<float4, 4> sums{};
    for (int k = 0; k < planes_; ++k) {
      for_each_row(s, k, [&](std::int64_t at, float weight, int times) {
        for (int i = 0; i < 4; ++i) sums[i] += band_[at + i] * (weight * static_cast<float>(times));
      });
    }
    const std::array<float4, 4> x = pairs_of(s.weight[0]);
    return sum_of((sums[0] * x[0] + sums[1] * x[1] + sums[2] * x[2] + sums[3] * x[3]) * float4{1, 2, 2, 2});
  }

  /// The sum of scale(a) scale(b) over the pairs that one stored entry stands for.
  float pair_scales(const std::array<int, 3>& at, const std::array<int, 3>& distance) const {
    float sum = 0;
    for (int swaps = 0; swaps < 8; ++swaps) {
      std::array<int, 3> a = at;
      std::array<int, 3> b = at;
      bool distinct = true;
      for (int axis = 0; axis < 3; ++axis) {
        const bool swapped = (swaps >> axis & 1) != 0;
        distinct = distinct && (!swapped || distance[axis] > 0);
        (swapped ? a : b)[axis] += distance[axis];
      }
      if (distinct) sum += scale_at(a) * scale_at(b);
    }
    return sum;
  }

  void add_norms(JacobianStatistics& statistics) const {
    for (int z = 0; z < size_[2]; ++z) {
      for (int y = 0; y < size_[1]; ++y) {
        for (int across = 0; across < 4 * planes_; ++across) {
          const float4* row = &band_[slot({0, y, z}, across % 4, across / 4)];
          const float4 times =
              float4{1, 2, 2, 2} * (across % 4 > 0 ? 2.0F : 1.0F) * (across / 4 > 0 ? 2.0F : 1.0F);
          float4 squares = portable::zero4();
          for (int x = 0; x < size_[0]; ++x) {
            float4 factor = times;
            for (int i = 0; i < 4 && !scales_.empty(); ++i) {
              if (row[x][i] != 0) factor[i] = pair_scales({x, y, z}, {i, across % 4, across / 4});
            }
            squares += row[x] * row[x] * factor;
            if (across == 0) statistics.trace += dimension_ * mean_ * row[x][0] * scale_at({x, y, z});
          }
          statistics.square_sum += dimension_ * mean_ * mean_ * sum_of(squares);
        }
      }
    }
  }

  const SplineLink& spline_;
  int dimension_;
  Index3 size_;
  int planes_;
  double mean_;
  std::vector<float> scales_;
  std::vector<Stencil> stencils_;
  HostArray<float4> band_;
};

}  // namespace

JacobianStatistics jacobian_statistics(const Link& link, std::span<const double> inverse_scales,
                                       const std::vector<Point>& inputs, bool covariance) {
  if (!is_a<SplineLink>(link)) return dense_statistics(link, inverse_scales, inputs);
  return SplineStatistics(link, inverse_scales, inputs).run(covariance);
}

std::vector<double> displacements(const Link& link, const std::vector<double>& change,
                                  const std::vector<Point>& inputs) {
  std::vector<double> distances(inputs.size());
  if (const auto* linear = std::get_if<LinearLink>(&link.shape)) {
    Affine sum{Mat3::Zero(), Vec3::Zero()};
    for (int p = 0; p < std::ssize(change); ++p) {
      const Affine column = linear->derivative(p);
      sum = {sum.matrix + change[p] * column.matrix, sum.offset + change[p] * column.offset};
    }
    for (std::size_t j = 0; j < inputs.size(); ++j)
      distances[j] = sum(inputs[j].mm - linear->centre.mm).norm();
    return distances;
  }
  if (const auto* kernel = std::get_if<KernelLink>(&link.shape)) {
    const std::vector<Vec3> weights = kernel->spline->weights(change);
    for (std::size_t j = 0; j < inputs.size(); ++j)
      distances[j] = kernel->spline->displacement(weights, inputs[j]).norm();
    return distances;
  }
  SplineLink changed = std::get<SplineLink>(link.shape);
  changed.parameters = change;
  const Affine to_index = changed.lattice.point_to_index();
  parallel_for(std::ssize(inputs), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t j = begin; j < end; ++j)
      distances[j] = changed.displacement({to_index(inputs[j].mm)}).norm();
  });
  return distances;
}

}  // namespace voxwarp
