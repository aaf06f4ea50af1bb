#include "edges/shift_search.h"

#include <cmath>

#include "constants.h"
#include "core/parallel.h"

namespace voxwarp {
namespace {

/// A lattice along the target's axes that holds the probe once `matrix` has turned it about its centre, which
/// goes to the origin.
Grid lattice_around(const Grid& probe, const Mat3& matrix, const Grid& target) {
  const Mat3 to_cells = target.point_to_index().matrix * matrix * probe.index_to_point().matrix;
  const Vec3 sides = to_vector(probe.size) - Vec3::Ones();
  Grid lattice = target;
  for (int axis = 0; axis < target.dimension; ++axis) {
    // The box around the inscribed ellipsoid, since corners hold little.
    lattice.size[axis] = std::llround(to_cells.row(axis).transpose().cwiseProduct(sides).norm()) + 1;
  }
  lattice.origin = {};
  lattice.origin = lattice.to_point({(Vec3::Ones() - to_vector(lattice.size)) / 2});
  return lattice;
}

auto as_array(auto& values) { return Eigen::ArrayXf::Map(values.data(), std::ssize(values)); }

/// Adds the spectrum of the two images' correlation to `sum`, or with `as_imaginary` i times that.
void add_correlation(const ComplexImage& probe, const ComplexImage& target, bool as_imaginary,
                     ComplexImage& sum) {
  const auto real =
      as_array(target.real) * as_array(probe.real) + as_array(target.imaginary) * as_array(probe.imaginary);
  const auto imaginary =
      as_array(target.imaginary) * as_array(probe.real) - as_array(target.real) * as_array(probe.imaginary);
  if (as_imaginary) {
    as_array(sum.real) -= imaginary;
    as_array(sum.imaginary) += real;
  } else {
    as_array(sum.real) += real;
    as_array(sum.imaginary) += imaginary;
  }
}

struct TargetSpectra {
  TargetSpectra(const EdgeMap& target, Fourier fourier)
      : variance(fourier.count()), contrast(fourier.count()) {
    for (int part = 0; part < tensor_parts_in(target.grid); part += 2)
      transform_parts(target, part, std::min(2, kTensorParts - part), fourier,
                      tensors.emplace_back(fourier.count()));
    transform_parts(target, kEdgeVariance, 1, fourier, variance);
    transform_parts(target, kEdgeContrast, 1, fourier, contrast);
  }

  std::vector<ComplexImage> tensors;
  ComplexImage variance, contrast;
};

/// One thread's buffers.
class ShiftCorrelator {
 public:
  ShiftCorrelator(const Fourier& fourier, const TargetSpectra& target, const Index3& target_size)
      : fourier_(fourier),
        target_(target),
        target_size_(target_size),
        spectrum_(fourier.count()),
        product_(fourier.count()),
        variance_(fourier.count()) {}

  /// Scores each cell of the target as the place of the probe's middle cell.
  void correlate(const EdgeMap& probe) {
    for (auto* part : {&product_.real, &product_.imaginary, &variance_.real, &variance_.imaginary})
      as_array(*part).setZero();
    for (int pair = 0; pair < std::ssize(target_.tensors); ++pair) {
      transform_parts(probe, 2 * pair, std::min(2, kTensorParts - 2 * pair), fourier_, spectrum_);
      add_correlation(spectrum_, target_.tensors[pair], false, product_);
    }
    transform_parts(probe, kEdgeVariance, 1, fourier_, spectrum_);
    add_correlation(spectrum_, target_.variance, false, variance_);
    // Both of these correlations are real, so they share one transform.
    transform_parts(probe, kEdgeContrast, 1, fourier_, spectrum_);
    add_correlation(spectrum_, target_.contrast, true, variance_);
    fourier_.backward(product_);
    fourier_.backward(variance_);

    // The floor keeps a sliver of overlap from scoring by its luck.
    const float floor = static_cast<float>(kSliverVariance) *
                            Eigen::ArrayXf::Map(variance_.real.data(), fourier_.count()).maxCoeff() +
                        1e-20F;
    const Index3& size = fourier_.size();
    const auto wrapped = [&](int axis, std::int64_t at) {
      at -= probe.grid.size[axis] / 2;
      return at < 0 ? at + size[axis] : at;
    };
    scores_.resize(product(target_size_));
    contrasts_.resize(scores_.size());
    Eigen::Index cell = 0;
    for (std::int64_t row = 0; row < target_size_[1] * target_size_[2]; ++row) {
      const std::int64_t start =
          (wrapped(2, row / target_size_[1]) * size[1] + wrapped(1, row % target_size_[1])) * size[0];
      for (std::int64_t x = 0; x < target_size_[0]; ++x) {
        const std::int64_t at = start + wrapped(0, x);
        const float scale = 1 / std::sqrt(std::max(variance_.real[at], 0.0F) + floor);
        scores_[cell] = product_.real[at] * scale;
        contrasts_[cell++] = variance_.imaginary[at] * scale;
      }
    }
    scores_ = (scores_.max(0).square() / (scores_.square().mean() + 1e-20F) +
               contrasts_.square() / (contrasts_.square().mean() + 1e-20F))
                  .sqrt();
  }

  /// The highest peak that is left, to a fraction of a cell, and its height.
  std::pair<Vec3, double> take_peak() {
    constexpr std::int64_t kPeakRadius = 2;
    Eigen::Index best = 0;
    const float height = scores_.maxCoeff(&best);
    const Index3& size = target_size_;
    const Index3 cell{best % size[0], best / size[0] % size[1], best / size[0] / size[1]},
        stride{1, size[0], size[0] * size[1]};
    Vec3 place = to_vector(cell);
    Index3 first, last;
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = std::max<std::int64_t>(cell[axis] - kPeakRadius, 0);
      last[axis] = std::min(cell[axis] + kPeakRadius, size[axis] - 1);
      if (cell[axis] == first[axis] || cell[axis] == last[axis]) continue;
      const float before = scores_[best - stride[axis]], after = scores_[best + stride[axis]];
      place[axis] += (after - before) / (2 * (2 * height - before - after) + 1e-20F);
    }
    for (std::int64_t z = first[2]; z <= last[2]; ++z) {
      for (std::int64_t y = first[1]; y <= last[1]; ++y)
        scores_.segment(z * stride[2] + y * stride[1] + first[0], last[0] + 1 - first[0]).setZero();
    }
    return {place, height};
  }

 private:
  Fourier fourier_;
  const TargetSpectra& target_;
  Index3 target_size_;
  ComplexImage spectrum_, product_, variance_;
  Eigen::ArrayXf scores_, contrasts_;
};

}  // namespace

void transform_parts(const EdgeMap& map, int first, int count, Fourier& fourier, ComplexImage& spectrum) {
  const Index3 &size = map.grid.size, &padded = fourier.size();
  std::ranges::fill(spectrum.real, 0.0F);
  std::ranges::fill(spectrum.imaginary, 0.0F);
  const EdgeCell* cell = map.cells.data();
  for (std::int64_t row = 0; row < size[1] * size[2]; ++row) {
    const std::int64_t start = (row / size[1] * padded[1] + row % size[1]) * padded[0];
    for (std::int64_t at = start; at < start + size[0]; ++at, ++cell) {
      spectrum.real[at] = (*cell)[first];
      if (count == 2) spectrum.imaginary[at] = (*cell)[first + 1];
    }
  }
  fourier.forward(spectrum);
}

std::vector<ShiftPeak> best_shifts(const EdgeMap& probe, const EdgeMap& target,
                                   std::span<const Mat3> matrices, int peaks) {
  // With this much padding, no shift wraps around while the probe's middle lies on the target.
  Index3 padded = target.grid.size;
  for (const Mat3& matrix : matrices) {
    const Index3 size = lattice_around(probe.grid, matrix, target.grid).size;
    for (int axis = 0; axis < 3; ++axis)
      padded[axis] = std::max({padded[axis], size[axis], target.grid.size[axis] + size[axis] / 2});
  }
  const Fourier fourier(padded);
  const TargetSpectra spectra(target, fourier);
  std::vector<ShiftPeak> found(matrices.size() * peaks);
  const std::int64_t shares = std::min<std::int64_t>(std::ssize(matrices), thread_count());
  parallel_for(shares, [&](std::int64_t begin, std::int64_t end) {
    ShiftCorrelator correlator(fourier, spectra, target.grid.size);
    for (std::int64_t i = begin * std::ssize(matrices) / shares; i < end * std::ssize(matrices) / shares;
         ++i) {
      const Affine turn{matrices[i], -matrices[i] * probe.grid.centre().mm};
      const Grid lattice = lattice_around(probe.grid, matrices[i], target.grid);
      correlator.correlate(seen_through(probe, lattice, turn.inverse()));
      const Vec3 middle =
          lattice.to_point({to_vector({lattice.size[0] / 2, lattice.size[1] / 2, lattice.size[2] / 2})}).mm;
      for (int peak = 0; peak < peaks; ++peak) {
        const auto [place, height] = correlator.take_peak();
        found[i * peaks + peak] = {{turn.matrix, turn.offset + target.grid.to_point({place}).mm - middle},
                                   height};
      }
    }
  });
  return found;
}

}  // namespace voxwarp
