#include "verdict/evidence.h"

#include <cmath>
#include <numbers>

#include "constants.h"
#include "edges/edge_match.h"
#include "level/preparation.h"
#include "verdict/agreement.h"
#include "verdict/volume_change.h"

namespace voxwarp {
namespace {

/// dT/dx at each point, by differences over half a voxel toward the image's centre.
std::vector<Mat3> jacobians_at(const Survey& survey, const Grid& grid, const PointMapper& fixed_to_moving) {
  const Affine to_index = grid.point_to_index();
  const Mat3 voxel_mm = grid.index_to_point().matrix;
  std::vector<Mat3> jacobians;
  jacobians.reserve(survey.points.size());
  for (std::size_t i = 0; i < survey.points.size(); ++i) {
    const Vec3& point = survey.points[i].mm;
    Mat3 by_voxel = voxel_mm;
    for (int axis = 0; axis < grid.dimension; ++axis) {
      const double step = 2 * to_index(point)[axis] < static_cast<double>(grid.size[axis] - 1) ? 0.5 : -0.5;
      by_voxel.col(axis) =
          (fixed_to_moving({point + step * voxel_mm.col(axis)}).mm - survey.mapped[i].mm) / step;
    }
    jacobians.emplace_back(by_voxel * to_index.matrix);
  }
  return jacobians;
}

/// The least and the greatest, from the trigonometric roots of the characteristic cubic.
std::array<double, 2> extreme_singular_values(const Mat3& matrix, int dimension) {
  Mat3 square = matrix.transpose() * matrix;
  if (dimension == 2) square(2, 2) = (square(0, 0) + square(1, 1)) / 2;  // Between the other two.
  const double mean = square.trace() / 3;
  const Mat3 deviation = square - mean * Mat3::Identity();
  const double radius = std::sqrt(deviation.squaredNorm() / 6);
  const double angle =
      radius > 0 ? std::acos(std::clamp(determinant(deviation / radius) / 2, -1.0, 1.0)) / 3 : 0;
  const auto root = [&](double turn) { return std::sqrt(std::max(0.0, mean + 2 * radius * std::cos(turn))); };
  return {root(angle + 2 * std::numbers::pi / 3), root(angle)};
}

/// The affine map that has a transform's mean Jacobian and mean position.
Affine nearest_affine(const Survey& survey, const std::vector<Mat3>& jacobians) {
  const auto count = static_cast<double>(jacobians.size());
  Affine map{Mat3::Zero()};
  for (const Mat3& jacobian : jacobians) map.matrix += jacobian / count;
  for (std::size_t i = 0; i < survey.points.size(); ++i)
    map.offset += (survey.mapped[i].mm - map.matrix * survey.points[i].mm) / count;
  return map;
}

std::optional<double> affine_agreement(const ImagePair& images, Survey survey, const Affine& map,
                                       Evidence evidence) {
  const Chain chain{{affine_link(map, images.fixed->grid.dimension)}};
  survey.mapped = map_points(chain, survey.points);
  measure_agreement(images, PointMapper(chain), survey, evidence);
  return evidence.agreement;
}

/// Of the edges under a linear map, on thumbnails, in standard deviations.
double significance_under(const ImagePair& images, const Affine& map, double width_mm) {
  const Grid& fixed = images.fixed->grid;
  const double cells = thick_axes(fixed) == 3 ? kVerdictCells3D : kVerdictCells2D,
               step_mm = width_mm / cells / 2;
  const auto pyramid_of = [&](const std::shared_ptr<const Image>& image,
                              const std::shared_ptr<const Mask>& mask, double step) {
    const auto thumbnail = std::make_shared<Thumbnail>(image, centres_of(image->grid.box()), step);
    return EdgePyramid(prepared({thumbnail, &thumbnail->image()}, mask), 2 * cells);
  };
  EdgePyramid of_fixed = pyramid_of(images.fixed, images.fixed_mask, step_mm);
  EdgePyramid of_moving =
      pyramid_of(images.moving, images.moving_mask, step_mm * mean_scale(map.matrix, fixed.dimension));
  // The coarser maps bear what a deformation adds to the linear map.
  return std::max(EdgePair(of_fixed, of_moving, map.matrix, cells).match(map).significance,
                  EdgePair(of_fixed, of_moving, map.matrix, cells / 2).match(map).significance);
}

/// In voxels of the coarser image.
double motion_since(const Chain& late, const Survey& survey, const ImagePair& images, double scale) {
  const std::size_t count = std::min<std::size_t>(survey.points.size(), 128);
  const PointMapper earlier(late);
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += (earlier(survey.points[i]).mm - survey.mapped[i].mm).norm();
  const auto voxel_mm = [](const Grid& grid) { return grid.spacing.head(grid.dimension).mean(); };
  const Grid& fixed = images.fixed->grid;
  // Large images are seldom registered to the voxel.
  double least_mm = 0;
  for (int axis = 0; axis < fixed.dimension; ++axis)
    least_mm = std::max(least_mm, static_cast<double>(fixed.size[axis]) * fixed.spacing[axis] / 200);
  return sum / static_cast<double>(count) /
         std::max(scale * std::max(least_mm, voxel_mm(fixed)), voxel_mm(images.moving->grid));
}

}  // namespace

Evidence gather_evidence(const ImagePair& images, const Chain& initial, const Chain& result,
                         const RunRecord& run) {
  const Grid& grid = images.fixed->grid;
  const PointMapper fixed_to_moving(result);
  const Survey survey(images, fixed_to_moving);
  Evidence evidence{.overlap = survey.covered_share};
  if (survey.points.empty()) return evidence;

  const auto mirrors = [](const Chain& chain) { return determinant(linear_part(chain).matrix) < 0; };
  evidence.mirrored = mirrors(result) != mirrors(initial);
  const Affine nearest = nearest_affine(survey, jacobians_at(survey, grid, fixed_to_moving));
  const std::array scales = extreme_singular_values(nearest.matrix, grid.dimension);
  evidence.least_scale = scales[0];
  evidence.greatest_scale = scales[1];
  EngineObserver nobody;
  const bool has_zero_field = run.preset != nullptr && !run.preset->deformed && is_linear(initial);
  measure_jacobians(images,
                    has_zero_field ? Chain{{affine_link(linear_part(result), grid.dimension)}} : result,
                    survey, evidence, run.observer != nullptr ? *run.observer : nobody);
  const double fixed_volume =
      std::abs(determinant(nearest.matrix)) * Coverage(grid, images.fixed_mask.get()).volume();
  const double moving_volume = Coverage(images.moving->grid, images.moving_mask.get()).volume();
  evidence.overlap = std::min(1.0, survey.covered_share * std::max(1.0, fixed_volume / moving_volume));
  if (run.late != nullptr)
    evidence.late_motion = motion_since(*run.late, survey, images, evidence.least_scale);
  measure_agreement(images, fixed_to_moving, survey, evidence);
  if (!is_linear(result) && evidence.agreement.value_or(1) < kCertainAgreement)
    evidence.affine_agreement = affine_agreement(images, survey, nearest, evidence);
  const double width_mm = evidence.width * grid.spacing.head(grid.dimension).minCoeff();

  const int axes = std::max(thick_axes(grid), thick_axes(images.moving->grid));
  if (run.preset != nullptr) {
    evidence.significance = run.preset->significance / chance_significance(axes);
    evidence.lead = run.preset->lead;
    evidence.mirror_fits_better = run.preset->mirror_fits_better;
  } else if (evidence.agreement.value_or(1) < (axes == 3 ? kCertainAgreement : kCopyAgreement) &&
             evidence.least_scale > kCollapsedScale) {
    evidence.significance =
        significance_under(images, nearest, width_mm) / (axes == 3 ? kLocalChance3D : kLocalChance2D);
  }
  return evidence;
}

}  // namespace voxwarp
