// Compares the edges in square patches of the fixed image with those where the transform sends them, and with
// those a little way off, which is chance. In 3D the squares lie in the three planes of the grid in turn.
//
// A gradient g, as a complex number, becomes g^2 / (|g|^2 + e). Squaring doubles its angle, so an edge and
// its negative are alike, and the division forgets its strength: what is left is blind to contrast. The match
// is the correlation of those numbers over a patch.
//
// A patch is mapped by one affine map, so a loose deformation cannot bend unrelated detail into agreement.
#include "verdict/agreement.h"

#include <cmath>

#include "core/parallel.h"
#include "edges/thumbnail.h"

namespace voxwarp {
namespace {

constexpr int kPatchCells = 8;  ///< Along a side. Each lies between four samples.
constexpr int kPatchArea = kPatchCells * kPatchCells;
constexpr int kPatchSide = kPatchCells + 1;
constexpr int kChanceShift = 3;  ///< In cells.
constexpr int kWideCells = kPatchCells + 2 * kChanceShift;
/// Fine patches have this many steps across the object, and coarse ones half as many.
constexpr double kStepsAcross = 44;

using PatchArray = Eigen::Array<float, kPatchCells, kPatchCells>;
template <int kCells>
using PatchSamples = Eigen::Array<float, kCells + 1, kCells + 1>;

template <int kCells>
struct EdgeField {
  explicit EdgeField(const PatchSamples<kCells>& samples) {
    const auto corner = [&](int i, int j) { return samples.template block<kCells, kCells>(i, j); };
    // Along the diagonals, which turns every angle alike.
    Cells u = corner(1, 1) - corner(0, 0);
    Cells v = corner(0, 1) - corner(1, 0);
    const float steepest = std::max({u.abs().maxCoeff(), v.abs().maxCoeff(), 1e-30F});
    u /= steepest;  // Squares of any intensity now fit a float.
    v /= steepest;
    const Cells energy = u * u + v * v;
    const Cells scale = (energy + (0.3F * energy.mean() + 1e-20F)).inverse();
    real = (u * u - v * v) * scale;
    imaginary = 2 * u * v * scale;
  }

  using Cells = Eigen::Array<float, kCells, kCells>;
  Cells real, imaginary;
};

struct Patch {
  Vec3 centre, along, down;
  PatchSamples<kPatchCells> samples;
  float spread = 0;  ///< Their standard deviation.
  bool on_silhouette = false;
  std::optional<float> excess;  ///< Of its match over chance, if enough of it could be compared.
};

Vec3 corner_of(const Vec3& centre, const Vec3& along, const Vec3& down, int cells) {
  return centre - cells / 2.0 * (along + down);
}

/// 1 for each cell of a patch whose centre passes the test.
template <class Test>
PatchArray cells_where(const Vec3& centre, const Vec3& along, const Vec3& down, Test test) {
  const Vec3 first = corner_of(centre, along, down, kPatchCells - 1);
  PatchArray passed;
  for (int j = 0; j < kPatchCells; ++j) {
    for (int i = 0; i < kPatchCells; ++i) passed(i, j) = test(first + i * along + j * down) ? 1 : 0;
  }
  return passed;
}

/// The patches of one size.
struct PatchScale {
  Thumbnail fixed, moving;
  double step_mm;
};

class PatchComparison {
 public:
  PatchComparison(const ImagePair& images, const PointMapper& fixed_to_moving, const Survey& survey,
                  const Vec3& extent_mm, bool heeds_masks)
      : grid_(images.fixed->grid),
        map_(fixed_to_moving),
        survey_(survey),
        extent_mm_(extent_mm),
        on_fixed_(grid_, heeds_masks ? images.fixed_mask.get() : nullptr),
        on_moving_(images.moving->grid, heeds_masks ? images.moving_mask.get() : nullptr) {}

  /// Patches that have structure, with their excess over chance.
  std::vector<Patch> at(const PatchScale& scale) const {
    std::vector<Patch> patches = choose(cut(scale));
    parallel_for(std::ssize(patches), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) patches[i].excess = compare(patches[i], scale.moving);
    });
    std::erase_if(patches, [](const Patch& patch) { return !patch.excess; });
    return patches;
  }

 private:
  /// The pairs of axes that have room for a patch, or else the roomiest.
  std::vector<std::array<int, 2>> planes(const Vec3& steps_mm) const {
    const Vec3 room = extent_mm_.cwiseQuotient(steps_mm);
    int thinnest = 2;
    if (grid_.dimension == 3 && room.minCoeff(&thinnest) >= kPatchCells) return {{0, 1}, {0, 2}, {1, 2}};
    return {{(thinnest + 1) % 3, (thinnest + 2) % 3}};
  }

  std::vector<Patch> cut(const PatchScale& scale) const {
    const Vec3 steps_mm = grid_.spacing.cwiseMax(scale.step_mm);
    const std::vector<std::array<int, 2>> axes = planes(steps_mm);
    // In a plane, patches soon overlap.
    std::vector<Patch> patches(std::min<std::size_t>(survey_.points.size(), axes.size() == 1 ? 160 : 300));
    for (std::size_t i = 0; i < patches.size(); ++i) {
      Patch& patch = patches[i];
      const auto [first, second] = axes[i % axes.size()];
      patch.centre = survey_.points[i].mm;
      patch.along = steps_mm[first] * grid_.direction.col(first);
      patch.down = steps_mm[second] * grid_.direction.col(second);
      scale.fixed.read_square(corner_of(patch.centre, patch.along, patch.down, kPatchCells), patch.along,
                              patch.down, kPatchSide, patch.samples.data());
      const auto precise = patch.samples.cast<double>();
      patch.spread = static_cast<float>(std::sqrt((precise - precise.mean()).square().mean()));
    }
    return patches;
  }

  std::vector<Patch> choose(std::vector<Patch> patches) const {
    constexpr int kMostInside = 96;
    constexpr int kMostOnSilhouette = 48;
    constexpr int kBackgroundSamples = 4;
    std::vector<float> spreads;
    spreads.reserve(patches.size());
    for (const Patch& patch : patches) spreads.push_back(patch.spread);
    const float faint = 0.15F * quantile(std::move(spreads), 0.9);
    std::vector<Patch> chosen;
    int inside = 0;
    int on_silhouette = 0;
    for (Patch& patch : patches) {
      if (!(patch.spread > faint)) continue;
      patch.on_silhouette =
          ((patch.samples - survey_.background).abs() < faint).count() >= kBackgroundSamples;
      if (patch.on_silhouette ? ++on_silhouette <= kMostOnSilhouette : ++inside <= kMostInside)
        chosen.push_back(patch);
    }
    return chosen;
  }

  std::optional<float> compare(const Patch& patch, const Thumbnail& moving) const {
    const auto mapped = [&](const Vec3& step) { return map_({patch.centre + kPatchCells / 2.0 * step}).mm; };
    // Within the image, where every kind of link is defined.
    const Vec3 middle = map_({patch.centre}).mm;
    Vec3 centre = 2 * middle;
    double ends = 2;
    const auto mapped_step = [&](const Vec3& step) -> Vec3 {
      const bool has_ahead = on_fixed_.on_image(patch.centre + kPatchCells / 2.0 * step);
      const bool has_behind = on_fixed_.on_image(patch.centre - kPatchCells / 2.0 * step);
      if (has_ahead != has_behind)
        return (mapped(has_ahead ? step : -step) - middle) / (has_ahead ? kPatchCells : -kPatchCells) * 2;
      if (!has_ahead) return map_({patch.centre + step}).mm - middle;
      const Vec3 ahead = mapped(step);
      const Vec3 behind = mapped(-step);
      centre += ahead + behind;
      ends += 2;
      return (ahead - behind) / kPatchCells;
    };
    const Vec3 along = mapped_step(patch.along);
    const Vec3 down = mapped_step(patch.down);
    centre /= ends;

    const PatchArray used = cells_where(patch.centre, patch.along, patch.down, std::cref(on_fixed_)) *
                            cells_where(centre, along, down, std::cref(on_moving_));
    if (3 * used.sum() < kPatchArea) return std::nullopt;
    PatchSamples<kWideCells> samples;
    moving.read_square(corner_of(centre, along, down, kWideCells), along, down, kWideCells + 1,
                       samples.data());
    const float excess =
        excess_over_chance(EdgeField<kPatchCells>(patch.samples), EdgeField<kWideCells>(samples), used);
    return std::isfinite(excess) ? std::optional(excess) : std::nullopt;
  }

  static float excess_over_chance(const EdgeField<kPatchCells>& fixed, const EdgeField<kWideCells>& moving,
                                  const PatchArray& used) {
    const float count = used.sum();
    const auto centred = [&](const PatchArray& cells) -> PatchArray {
      return (cells - (cells * used).sum() / count) * used;
    };
    const PatchArray real = centred(fixed.real);
    const PatchArray imaginary = centred(fixed.imaginary);
    const float own_square = (real * real + imaginary * imaginary).sum();
    float excess = 0;
    for (int place = 0; place < 9; ++place) {
      const int i = place % 3 * kChanceShift;
      const int j = place / 3 * kChanceShift;
      const PatchArray a = centred(moving.real.block<kPatchCells, kPatchCells>(i, j));
      const PatchArray b = centred(moving.imaginary.block<kPatchCells, kPatchCells>(i, j));
      const float match =
          (real * a + imaginary * b).sum() / std::sqrt(own_square * (a * a + b * b).sum() + 1e-6F);
      excess += place == 4 ? match : -match / 8;
    }
    return excess;
  }

  const Grid& grid_;
  const PointMapper& map_;
  const Survey& survey_;
  Vec3 extent_mm_;
  Coverage on_fixed_, on_moving_;
};

/// In a grid's voxels, without the outermost `trimmed` share on each side.
Bounds bounds_on(const Grid& grid, const std::vector<Point>& points, double trimmed) {
  const Affine to_index = grid.point_to_index();
  Bounds bounds{Vec3::Zero(), Vec3::Zero()};
  std::vector<float> places(points.size());
  for (int axis = 0; axis < grid.dimension; ++axis) {
    for (std::size_t i = 0; i < points.size(); ++i)
      places[i] = static_cast<float>(to_index(points[i].mm)[axis]);
    bounds.lower[axis] = quantile(places, trimmed);
    bounds.upper[axis] = quantile(places, 1 - trimmed);
  }
  return bounds;
}

Thumbnail thumbnail_around(const std::shared_ptr<const Image>& image, const std::vector<Point>& points,
                           double step_mm) {
  const Bounds bounds = bounds_on(image->grid, points, 0);
  const Vec3 margin = kWideCells * step_mm * image->grid.spacing.cwiseInverse();  // Half a coarse patch.
  return {image, {bounds.lower - margin, bounds.upper + margin}, step_mm};
}

struct MeanExcess {
  MeanExcess(const std::vector<Patch>& patches, std::optional<bool> on_silhouette) {
    for (const Patch& patch : patches) {
      if (patch.on_silhouette != on_silhouette.value_or(patch.on_silhouette)) continue;
      value += (*patch.excess - value) / ++count;
    }
  }

  double value = 0;
  int count = 0;
};

/// Of the patches on the outline, of those inside it, or of all. Both sizes count alike.
std::optional<double> mean_over_scales(const std::vector<Patch>& fine, const std::vector<Patch>& coarse,
                                       std::optional<bool> on_silhouette) {
  constexpr int kFewest = 16;
  const MeanExcess small(fine, on_silhouette);
  const MeanExcess large(coarse, on_silhouette);
  if (small.count < kFewest) return std::nullopt;
  const double weight = std::min(1.0, static_cast<double>(large.count) / kFewest);
  return (small.value + weight * large.value) / (1 + weight);
}

}  // namespace

void measure_agreement(const ImagePair& images, const PointMapper& fixed_to_moving, const Survey& survey,
                       Evidence& evidence) {
  const Grid& grid = images.fixed->grid;
  const Bounds object = bounds_on(grid, survey.points, 0.01);
  const Vec3 extent_mm = (object.upper - object.lower + Vec3::Ones()).cwiseProduct(grid.spacing);
  const double face = extent_mm.prod() / (grid.dimension == 2 ? extent_mm[2] : extent_mm.minCoeff());
  const double step_mm =
      std::max(std::sqrt(face) / kStepsAcross, grid.spacing.head(grid.dimension).minCoeff());
  evidence.width = std::sqrt(face) / grid.spacing.head(grid.dimension).minCoeff();
  const double moving_step_mm = step_mm * std::sqrt(evidence.least_scale * evidence.greatest_scale);
  const PatchScale fine{thumbnail_around(images.fixed, survey.points, step_mm),
                        thumbnail_around(images.moving, survey.mapped, moving_step_mm), step_mm};
  const double growth = std::max(1.0, 2 * std::sqrt(face) / kStepsAcross / step_mm);
  const PatchScale coarse{fine.fixed.coarser(growth * step_mm), fine.moving.coarser(growth * moving_step_mm),
                          growth * step_mm};

  // A mask that is too thin to hold patches still says where they lie.
  for (const bool heeds_masks : {true, false}) {
    const PatchComparison comparison(images, fixed_to_moving, survey, extent_mm, heeds_masks);
    const std::vector<Patch> small = comparison.at(fine);
    const std::vector<Patch> large = comparison.at(coarse);
    evidence.patches = static_cast<int>(small.size() + large.size());
    evidence.outline_agreement = mean_over_scales(small, large, true);
    evidence.agreement = mean_over_scales(small, large, false);
    if (!evidence.agreement) evidence.agreement = mean_over_scales(small, large, std::nullopt);
    if (evidence.agreement || !(images.fixed_mask || images.moving_mask)) return;
  }
}

}  // namespace voxwarp
