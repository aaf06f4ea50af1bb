#include "preset/guide_labels.h"

#include <bit>
#include <map>
#include <numeric>

#include "constants.h"
#include "core/sampler.h"
#include "level/image_statistics.h"

namespace voxwarp::preset {
namespace {

/// For each label, how much it lies beside each other one.
using Contacts = std::vector<std::map<std::size_t, double>>;

/// Labels a few voxels apart count too, since they meet while the images are not yet aligned.
void add_contacts(const Image& numbers, const Box& box, Contacts& contacts) {
  constexpr std::int64_t kVisited = 400'000;
  const Grid& grid = numbers.grid;
  const std::int64_t step = grid_of_about(kVisited, box, grid.dimension).grid_spacing[0];
  for_each_grid_point(
      {.kind = SamplerKind::grid, .grid_spacing = {step, step, step}}, grid, nullptr, [&](const Index3& at) {
        const auto own = static_cast<std::size_t>(numbers.at(at[0], at[1], at[2]));
        for (int axis = 0; own != 0 && axis < grid.dimension; ++axis) {
          for (const int reach : {-4, -1, 1, 4}) {
            Index3 near = at;
            near[axis] = std::clamp<std::int64_t>(at[axis] + reach, 0, grid.size[axis] - 1);
            const auto other = static_cast<std::size_t>(numbers.at(near[0], near[1], near[2]));
            if (other == own || other == 0) continue;
            contacts[own][other] += 1.0 / (reach * reach);
            contacts[other][own] += 1.0 / (reach * reach);
          }
        }
        return true;
      });
}

/// Labels with the most neighbours choose first. Only the background has the code 0.
std::vector<std::uint8_t> codes_for(const Contacts& contacts, int bits) {
  // By the number of bits in which two neighbours differ.
  constexpr std::array kLikeness{1.0, 0.004, 0.001, 0.0, 0.0};
  std::vector<std::size_t> order(contacts.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t label) { return contacts[label].size(); });
  std::vector<std::uint8_t> codes(contacts.size());
  std::array<double, 1 << GuideLabels::kMostBits> uses{};
  for (const std::size_t label : order) {
    std::pair least(HUGE_VAL, HUGE_VAL);
    for (unsigned code = 1; code < 1U << bits; ++code) {
      std::pair cost(0.0, uses.at(code) + 0.1 * std::popcount(code));
      for (const auto& [other, contact] : contacts[label]) {
        if (codes[other] != 0) cost.first += contact * kLikeness.at(std::popcount(code ^ codes[other]));
      }
      if (cost < least) std::tie(least, codes[label]) = std::pair(cost, code);
    }
    ++uses.at(codes[label]);
  }
  return codes;
}

/// Its label, or 0 off the image.
float number_at(const Image& numbers, const Vec3& index) {
  const Eigen::Array3d voxel = index.array().round();
  if (!(voxel >= 0).all() || !(voxel < to_vector(numbers.grid.size).array()).all()) return 0;
  return numbers.at(std::llround(voxel[0]), std::llround(voxel[1]), std::llround(voxel[2]));
}

}  // namespace

GuideLabels::GuideLabels(const ImagePtr& fixed, const ImagePtr& moving, RunContext& context)
    : sides_{Side{fixed}, Side{moving}} {
  const auto count = static_cast<std::size_t>(std::ranges::max(fixed->voxels.span())) + 1;
  Contacts contacts(count);
  for (Side& side : sides_) {
    const Grid& grid = side.numbers->grid;
    std::vector<Eigen::Vector4d> sums(count, Eigen::Vector4d::Zero());
    Bounds reach{Vec3::Constant(HUGE_VAL), Vec3::Constant(-HUGE_VAL)};
    const float* number = side.numbers->voxels.data();
    for (std::int64_t row = 0; row < grid.size[1] * grid.size[2]; ++row) {
      Vec3 at = to_vector({0, row % grid.size[1], row / grid.size[1]});
      for (const float* end = number + grid.size[0]; number != end; ++number, ++at[0]) {
        if (*number == 0) continue;
        sums[static_cast<std::size_t>(*number)] += Eigen::Vector4d(at[0], at[1], at[2], 1);
        reach = {reach.lower.cwiseMin(at), reach.upper.cwiseMax(at)};
      }
    }
    for (const Eigen::Vector4d& sum : std::span(sums).subspan(1))
      side.centroids.push_back(grid.to_point({sum.head<3>() / sum[3]}));
    for (int axis = 0; axis < 3; ++axis) {
      side.box.start[axis] = std::llround(reach.lower[axis]);
      side.box.size[axis] = std::llround(reach.upper[axis] - reach.lower[axis]) + 1;
    }
    add_contacts(*side.numbers, side.box, contacts);
    side.surroundings = mask_of_box(with_margin(side.box, grid, kEdgeMargin), grid);
  }
  codes_ = codes_for(contacts, static_cast<int>(std::min<std::size_t>(kMostBits, count - 1)));

  const auto used = static_cast<int>(std::bit_width(std::ranges::max(codes_)));
  for (Side& side : sides_) {
    const Grid& grid = side.numbers->grid;
    const double across = thick_axes(grid) == 3 ? kValidationVoxels3D : kValidationVoxels2D;
    // Mean squares needs a slope at the borders, so even small labels are blurred.
    const Filter shrinking = shrinking_to(grid, 1.3 * extent_of(side.box, grid) / across);
    const Filter filter = shrinking.is_identity() ? on_each_axis(gaussian(1), grid, grid) : shrinking;
    for (int bit = 0; bit < used; ++bit)
      side.small.push_back(filtered(bit_image(bit, &side == &sides_[1]), filter, "the labels", context));
  }
}

ImagePtr GuideLabels::bit_image(int bit, bool of_moving) const {
  const Image& numbers = *sides_.at(of_moving ? 1 : 0).numbers;
  const auto image = std::make_shared<Image>(numbers.grid);
  for_each_offset(numbers.grid, [&](std::int64_t at) {
    image->voxels[at] = static_cast<float>(codes_[static_cast<std::size_t>(numbers.voxels[at])] >> bit & 1);
  });
  return image;
}

ImagePair GuideLabels::small_pair(int bit) const {
  return {sides_[0].small[bit], sides_[1].small[bit], sides_[0].surroundings};
}

std::vector<Point> GuideLabels::corners(bool of_moving) const {
  const Side& side = sides_.at(of_moving ? 1 : 0);
  return corners_of(side.box, side.numbers->grid);
}

double GuideLabels::mismatch(const Route& route) const {
  constexpr std::int64_t kPoints = 30'000;
  const Image &fixed = *sides_[0].numbers, &moving = *sides_[1].numbers;
  const Box box = with_margin(sides_[0].box, fixed.grid, kEdgeMargin);
  const PointMapper to_fixed(route.to_fixed), to_moving(route.to_moving);
  const Affine to_point = fixed.grid.index_to_point(), in_fixed = fixed.grid.point_to_index(),
               in_moving = moving.grid.point_to_index();
  double labelled = 1e-9, different = 0;
  for (std::uint32_t i = 0; i < kPoints; ++i) {
    const Index3 voxel =
        voxel_at_offset(box.size, static_cast<std::int64_t>(i * 2654435761ULL % box.count()));
    const Point point{to_point(to_vector(box.start) + to_vector(voxel))};
    const float ours = number_at(fixed, in_fixed(to_fixed(point).mm)),
                theirs = number_at(moving, in_moving(to_moving(point).mm));
    labelled += ours != 0 || theirs != 0 ? 1 : 0;
    different += ours != theirs ? 1 : 0;
  }
  return different / labelled;
}

}  // namespace voxwarp::preset
