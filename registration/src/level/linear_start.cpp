#include "level/linear_start.h"

#include <fmt/core.h>

#include <numeric>

#include "core/error.h"
#include "core/parallel.h"
#include "core/sampler.h"

namespace voxwarp {
namespace {

/// The sums of weight times index, and of weight.
using Moments = Eigen::Vector4d;

Moments whole_image_moments(const Image& image) {
  const Index3& size = image.grid.size;
  const Eigen::VectorXf ramp = Eigen::VectorXf::LinSpaced(size[0], 0, static_cast<float>(size[0] - 1));
  std::vector<Moments> planes(size[2], Moments::Zero());
  parallel_for(size[2], [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t z = begin; z < end; ++z) {
      for (std::int64_t y = 0; y < size[1]; ++y) {
        const Eigen::Map<const Eigen::VectorXf> row(&image.voxels[(z * size[1] + y) * size[0]], size[0]);
        const double sum = row.sum();
        planes[z] += Moments(row.dot(ramp), sum * static_cast<double>(y), sum * static_cast<double>(z), sum);
      }
    }
  });
  return std::accumulate(planes.begin(), planes.end(), Moments(Moments::Zero()));
}

/// Each voxel weighs its value less `floor`.
Moments moments_of(const LinearOptions& options, const Image& image, const Mask* mask, double floor) {
  const bool affine = options.kind == LinearKind::affine;
  if (!affine && mask == nullptr && floor == 0) return whole_image_moments(image);
  const SamplerOptions sampler =
      affine ? grid_of_about(options.gravity_samples, sampled_region(image.grid, mask), image.grid.dimension)
             : SamplerOptions{.kind = SamplerKind::full};
  Moments moments = Moments::Zero();
  for_each_grid_point(sampler, image.grid, mask, [&](const Index3& voxel) {
    const double value = image.at(voxel[0], voxel[1], voxel[2]);
    const double weight =
        affine && options.gravity_threshold ? (value >= *options.gravity_threshold ? 1 : 0) : value - floor;
    moments.head<3>() += weight * to_vector(voxel);
    moments[3] += weight;
    return true;
  });
  return moments;
}

/// Negative values, such as a CT's, can leave an image without one: its mass is negative, or the centre lies
/// outside it.
std::optional<Point> centre_of(const Moments& moments, const Grid& grid) {
  const Vec3 index = moments.head<3>() / moments[3];
  if (!(moments[3] > 0) || (index.array() < -0.5).any() ||
      (index.array() > to_vector(grid.size).array()).any())
    return std::nullopt;
  return grid.to_point({index});
}

/// Those of the fixed image and, if `both`, of the moving image, which are always weighed alike.
std::vector<Point> centres_of_gravity(const LinearOptions& options, const ImagePair& images, bool both,
                                      const std::function<void(const std::string&)>& warn) {
  const std::array sides{std::pair(images.fixed.get(), images.fixed_mask.get()),
                         std::pair(images.moving.get(), images.moving_mask.get())};
  if (warn && both && (images.fixed_mask == nullptr) != (images.moving_mask == nullptr)) {
    warn(
        fmt::format("CenterOfGravity joins the part of one image that is in its mask to the whole {} image, "
                    "which has none; give both a mask, unless they show the same part",
                    images.fixed_mask ? "moving" : "fixed"));
  }
  for (const bool from_lowest : {false, true}) {
    std::vector<Point> centres;
    for (const auto& [image, mask] : std::span(sides).first(both ? 2 : 1)) {
      const double floor = from_lowest ? std::ranges::min(image->voxels.span()) : 0;
      if (const auto centre = centre_of(moments_of(options, *image, mask, floor), image->grid))
        centres.push_back(*centre);
    }
    if (centres.size() < (both ? 2 : 1)) continue;
    if (warn && from_lowest) {
      warn(
          "an image has no centre of gravity, because of its negative values; for CenterOfGravity, each "
          "voxel "
          "weighs its value above its image's lowest");
    }
    return centres;
  }
  throw SettingError("AutomaticTransformInitializationMethod",
                     "CenterOfGravity needs intensities that do not add up to zero; use GeometricalCenter");
}

/// The box that an initialiser looks at: the mask's, where it heeds one, or the image's.
struct Extent {
  Extent(const LinearOptions& options, const Image& image, const Mask* mask) {
    const bool masked =
        mask != nullptr && (options.kind == LinearKind::affine || options.kind == LinearKind::translation);
    grid = masked ? mask->grid() : image.grid;
    voxels = centres_of(masked ? mask->bounds() : grid.box());
    corners = voxels;
    corners.upper.head(grid.dimension).array() += 1;
  }

  Point middle_of(const Bounds& bounds) const { return grid.to_point({(bounds.lower + bounds.upper) / 2}); }
  Point top() const {
    const Bounds world = map_bounds(grid.index_to_point(), corners);
    return {{(world.lower[0] + world.upper[0]) / 2, (world.lower[1] + world.upper[1]) / 2, world.upper[2]}};
  }

  Grid grid;
  Bounds voxels;   ///< From the first index to the last.
  Bounds corners;  ///< From the first index to one past the last, as elastix takes it in places.
};

/// For the initialisers that read no voxels.
Point reference_point(const LinearOptions& options, const Image& image, const Mask* mask) {
  if (options.initializer == Initializer::origins) return image.grid.origin;
  const Extent extent(options, image, mask);
  if (options.initializer == Initializer::geometry_top) return extent.top();
  return extent.middle_of(options.kind == LinearKind::translation ? extent.corners : extent.voxels);
}

std::vector<double> estimated_scales(const LinearLink& link, const Grid& fixed, const Chain& initial,
                                     Combination combination) {
  constexpr std::int64_t kPoints = 10000;
  const std::vector<Point> inputs =
      link_inputs(grid_points(grid_of_about(kPoints, fixed.box(), fixed.dimension), fixed, nullptr), fixed,
                  initial, combination);
  std::vector<double> scales(link.parameters.size());
  for (std::size_t p = 0; p < scales.size(); ++p) {
    const Affine column = link.derivative(static_cast<int>(p));
    for (const Point& input : inputs) scales[p] += column(input.mm - link.centre.mm).squaredNorm();
    scales[p] /= static_cast<double>(inputs.size());
  }
  return scales;
}

std::vector<double> stated_scales(const LinearOptions& options, const LinearLink& link) {
  if (options.scales.size() == link.parameters.size()) return options.scales;
  const bool similarity = link.kind == LinearKind::similarity;
  std::vector<double> scales(link.parameters.size(),
                             options.scales.size() == 1 && !similarity ? options.scales[0] : 100000);
  std::fill_n(scales.begin() + link.translation_index(), link.dimension, 1);
  if (similarity) {
    scales[link.dimension == 2 ? 0 : 6] = 10000;
    std::copy(options.scales.begin(), options.scales.end(), scales.begin());
  }
  return scales;
}

}  // namespace

std::vector<Point> link_inputs(const std::vector<ContinuousIndex>& voxels, const Grid& fixed,
                               const Chain& initial, Combination combination) {
  const Affine to_point = fixed.index_to_point();
  std::vector<Point> points;
  points.reserve(voxels.size());
  for (const ContinuousIndex& voxel : voxels) points.push_back({to_point(voxel.voxels)});
  return combination == Combination::compose ? map_points(initial, std::move(points)) : points;
}

LinearLink starting_link(const LinearOptions& options, const ImagePair& images, const Chain& initial,
                         Combination combination, const std::function<void(const std::string&)>& warn) {
  const Grid& fixed = images.fixed->grid;
  LinearLink link = LinearLink::identity(options.kind, fixed.dimension);
  link.zyx = options.zyx;
  const bool initialize = options.initialize && initial.empty();
  const bool has_centre = options.kind != LinearKind::translation;
  const bool given = options.centre_index || options.centre;
  Point centre =
      options.centre_index ? fixed.to_point(*options.centre_index) : options.centre.value_or(Point());

  if (initialize || (has_centre && !given)) {
    const std::vector<Point> references =
        options.initializer == Initializer::centre_of_gravity
            ? centres_of_gravity(options, images, initialize, warn)
            : std::vector{reference_point(options, *images.fixed, images.fixed_mask.get()),
                          reference_point(options, *images.moving, images.moving_mask.get())};
    Point reference = references.front();
    if (initialize || options.initializer == Initializer::origins) {
      const Vec3 shift = references.back().mm - reference.mm;
      if (initialize)
        std::copy_n(shift.data(), fixed.dimension, link.parameters.begin() + link.translation_index());
      if (options.initializer == Initializer::origins) reference = {images.moving->grid.centre().mm - shift};
    }
    if (options.initializer == Initializer::geometry_top) {
      const Extent extent(options, *images.fixed, images.fixed_mask.get());
      reference = extent.middle_of(extent.corners);
    }
    if (!given) centre = reference;
  }
  link.centre = has_centre ? centre : fixed.centre();
  if (combination == Combination::compose) link.centre = map_point(initial, link.centre);
  return link;
}

void check_scales(const LinearOptions& options, int dimension) {
  const std::size_t count = LinearLink::identity(options.kind, dimension).parameters.size();
  const std::size_t given = options.scales.size();
  if (always_estimates_scales(options.kind) && given != 0 && given != count) {
    throw SettingError("Scales", fmt::format("has {} values; give {}, or none", given, count));
  }
  if (options.automatic_scales || options.kind == LinearKind::translation) return;
  if (options.kind == LinearKind::similarity ? given <= count : given <= 1 || given == count) return;
  throw SettingError("Scales", fmt::format("has {} values; give 1 or {}", given, count));
}

std::vector<double> inverse_scales(const LinearOptions& options, const LinearLink& link, const Grid& fixed,
                                   const Chain& initial, Combination combination) {
  if (link.kind == LinearKind::translation) return {};
  const bool estimated = options.automatic_scales || always_estimates_scales(link.kind);
  std::vector<double> scales =
      estimated ? estimated_scales(link, fixed, initial, combination) : stated_scales(options, link);
  for (std::size_t p = 0; always_estimates_scales(link.kind) && p < options.scales.size(); ++p) {
    if (options.scales[p] > 0) scales[p] = options.scales[p];
  }
  // A parameter that moves no point, such as a stretch across a single slice, stays where it is.
  const double negligible =
      estimated ? 1e-12 * fixed.spacing.head(fixed.dimension).cwiseAbs2().minCoeff() : 0;
  for (double& scale : scales) scale = scale > negligible ? 1 / scale : 0;
  return scales;
}

}  // namespace voxwarp
