#include "verdict/survey.h"

#include <cmath>

namespace voxwarp {
namespace {

/// Whether a position lies in one of a grid's voxels.
bool is_within(const Vec3& index, const Index3& size) {
  return (index.array() >= -0.5).all() && (index.array() < to_vector(size).array() - 0.5).all();
}

/// Of a position that is within.
Index3 voxel_around(const Vec3& index) {
  const Vec3 from_corner = index.array() + 0.5;
  return {static_cast<std::int64_t>(from_corner[0]), static_cast<std::int64_t>(from_corner[1]),
          static_cast<std::int64_t>(from_corner[2])};
}

float value_around(const Image& image, const Vec3& index) {
  const Index3 voxel = voxel_around(index);
  return image.at(voxel[0], voxel[1], voxel[2]);
}

/// Point `number` of a Kronecker sequence over a box's voxel centres. Every run of it is evenly spread.
Vec3 spread_over(const Box& box, int dimension, int number) {
  // Powers of 1 / x, where x^(dimension + 1) = x + 1.
  const Vec3 stride = dimension == 2 ? Vec3(0.7548776662466927, 0.5698402909980532, 0)
                                     : Vec3(0.8191725133961644, 0.6710436067037892, 0.5497004779019702);
  Vec3 index = to_vector(box.start);
  for (int axis = 0; axis < dimension; ++axis) {
    const double turns = 0.5 + number * stride[axis];
    index[axis] += (turns - static_cast<int>(turns)) * static_cast<double>(box.size[axis] - 1);
  }
  return index;
}

float border_value(const Image& image) {
  constexpr int kProbes = 240;
  const Grid& grid = image.grid;
  const Vec3 extent = to_vector(grid.size).cwiseProduct(grid.spacing);
  std::vector<float> values;
  for (int number = 0; number < kProbes; ++number) {
    const int axis = number / 2 % grid.dimension;
    // The faces of a slab cut through the object.
    if (3 * extent[axis] < extent.head(grid.dimension).maxCoeff()) continue;
    Vec3 index = spread_over(grid.box(), grid.dimension, number);
    index[axis] = number % 2 == 0 ? 0 : static_cast<double>(grid.size[axis] - 1);
    values.push_back(value_around(image, index));
  }
  return quantile(std::move(values), 0.5);
}

/// Points of the fixed image that lie in its mask.
class Probes {
 public:
  explicit Probes(const ImagePair& images)
      : image_(*images.fixed),
        coverage_(image_.grid, images.fixed_mask.get()),
        box_(images.fixed_mask ? images.fixed_mask->bounds() : image_.grid.box()),
        to_point_((images.fixed_mask ? images.fixed_mask->grid() : image_.grid).index_to_point()),
        to_index_(image_.grid.point_to_index()) {}

  /// Moves to the next, unless a sparse object has used up the attempts.
  bool advance() {
    constexpr int kAttempts = 50000;
    while (number_ < kAttempts) {
      point = {to_point_(spread_over(box_, image_.grid.dimension, number_++))};
      if (coverage_(point.mm)) return true;
    }
    return false;
  }
  float value() const { return value_around(image_, to_index_(point.mm)); }

  Point point;

 private:
  const Image& image_;
  Coverage coverage_;
  Box box_;
  Affine to_point_, to_index_;
  int number_ = 0;
};

/// How far from the background a value must be to belong to the object.
float object_contrast(Probes probes, float background) {
  constexpr std::size_t kProbes = 1500;
  std::vector<float> contrasts;
  while (contrasts.size() < kProbes && probes.advance())
    contrasts.push_back(std::abs(probes.value() - background));
  return contrasts.empty() ? 0 : 0.1F * quantile(std::move(contrasts), 0.995);
}

}  // namespace

Coverage::Coverage(const Grid& grid, const Mask* mask)
    : grid_(grid),
      mask_(mask),
      to_image_(grid.point_to_index()),
      to_mask_(mask != nullptr ? mask->grid().point_to_index() : Affine()) {}

bool Coverage::on_image(const Vec3& mm) const { return is_within(to_image_(mm), grid_.size); }

bool Coverage::in_mask(const Vec3& mm) const {
  if (mask_ == nullptr) return true;
  const Vec3 index = to_mask_(mm);
  if (!is_within(index, mask_->grid().size)) return false;
  const Index3 voxel = voxel_around(index);
  return mask_->at(voxel[0], voxel[1], voxel[2]);
}

double Coverage::volume() const {
  const double whole = static_cast<double>(grid_.count()) * grid_.spacing.prod();
  if (mask_ == nullptr) return whole;
  return std::min(whole, static_cast<double>(mask_->count()) * mask_->grid().spacing.prod());
}

Survey::Survey(const ImagePair& images, const PointMapper& fixed_to_moving)
    : background(border_value(*images.fixed)) {
  constexpr std::size_t kPoints = 512;
  constexpr int kForShare = 256;
  constexpr int kMostMapped = 16000;
  const Coverage on_moving(images.moving->grid, images.moving_mask.get());
  Probes probes(images);
  if (!images.fixed_mask) contrast = object_contrast(probes, background);
  int counted = 0;
  int covered = 0;
  for (int tried = 0; points.size() < kPoints && tried < kMostMapped && probes.advance();) {
    const bool on_object = std::abs(probes.value() - background) > contrast;
    // A small overlap takes more points to measure.
    const bool counts = covered < kForShare;
    if (!on_object && !counts) continue;
    ++tried;
    const Point target = fixed_to_moving(probes.point);
    counted += counts ? 1 : 0;
    if (!on_moving(target.mm)) continue;
    covered += counts ? 1 : 0;
    if (!on_object) continue;
    points.push_back(probes.point);
    mapped.push_back(target);
  }
  covered_share = static_cast<double>(covered) / std::max(counted, 1);
}

}  // namespace voxwarp
