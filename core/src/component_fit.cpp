// With Y the centred intensities of the samples, each frame's scaled to length 1, the correlations are
// K = Y'Y. The cost sum_i i lambda_i has the derivative M = V diag(i) V' by K, and so 2 Y (M - diag(M K)) by
// Y, once the scaling is allowed for.
#include <Eigen/Eigenvalues>

#include "core/series_metric.h"

namespace voxwarp {

ComponentFit fit_components(std::span<const double> gram, int frames) {
  constexpr double kRoundingShare = 2e-6;  // All that float leaves of the variance of equal samples.
  const std::size_t width = frames + 1;
  const auto sum = [&](int row, int column) { return gram[row * width + column]; };
  ComponentFit fit{.table = std::vector<float>(frames * width)};
  const double count = sum(frames, frames);
  if (count < 2) return fit;

  std::vector<double> mean(frames), per_length(frames);
  Eigen::MatrixXd correlations(frames, frames);
  for (int row = 0; row < frames; ++row) {
    mean[row] = sum(frames, row) / count;
    const double square = sum(row, row) - count * mean[row] * mean[row];
    per_length[row] = square > kRoundingShare * sum(row, row) ? 1 / std::sqrt(square) : 0;
    for (int column = 0; column <= row; ++column) {
      correlations(row, column) = correlations(column, row) =
          (sum(row, column) - count * mean[row] * mean[column]) * per_length[row] * per_length[column];
    }
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solved(correlations);
  Eigen::MatrixXd slope = Eigen::MatrixXd::Zero(frames, frames);
  for (int rising = 0; rising < frames; ++rising) {
    const auto vector = solved.eigenvectors().col(rising);
    const double rank = frames - rising;
    fit.cost += rank * solved.eigenvalues()[rising];
    for (int column = 0; column < frames; ++column) slope.col(column) += rank * vector[column] * vector;
  }
  for (int row = 0; row < frames; ++row) {
    slope(row, row) -= slope.col(row).dot(correlations.col(row));
    double constant = 0;
    for (int column = 0; column < frames; ++column) {
      const auto weight = static_cast<float>(2 * per_length[row] * slope(column, row) * per_length[column]);
      fit.table[row * width + column] = weight;
      constant -= weight * mean[column];
    }
    fit.table[row * width + frames] = static_cast<float>(constant);
  }
  return fit;
}

}  // namespace voxwarp
