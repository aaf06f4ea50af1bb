#include "level/field_of_view.h"

#include <cmath>
#include <numbers>

#include "constants.h"
#include "core/parallel.h"
#include "core/portable/sampling.h"

namespace voxwarp {
namespace {

using Vec2 = Eigen::Vector2d;
using Border = FieldOfView::Border;

constexpr int kOutlineRays = 240;

Vec2 plane_sides(const Grid& grid) {
  return (to_vector(grid.size) - Vec3::Ones()).cwiseProduct(grid.spacing).head<2>();
}

/// Tells the blank surround, which has the value of the corners, from the rest.
class Surround {
 public:
  explicit Surround(const Image& image) : image_(image) {
    const Index3& size = image.grid.size;
    std::vector<float> corners;
    for (int corner = 0; corner < 4; ++corner) {
      for (const std::int64_t inset : {1, 3, 5}) {
        const std::int64_t x = inset * size[0] / 200, y = inset * size[1] / 200;
        corners.push_back(image.at(corner % 2 == 0 ? x : size[0] - 1 - x,
                                   corner / 2 == 0 ? y : size[1] - 1 - y, size[2] / 2));
      }
    }
    value_ = quantile(std::move(corners), 0.5);
    const ImageStatistics statistics(image, nullptr);
    tolerance_ = static_cast<float>(kBlankContrast) * (statistics.high - statistics.low);
  }

  /// In each of a few slices.
  bool is_blank(const Vec2& point) const {
    const std::int64_t slices = image_.grid.size[2], skip = divide_up(slices, 8);
    for (std::int64_t z = skip / 2; z < slices; z += skip) {
      if (std::abs(value_at(point, z) - value_) > tolerance_) return false;
    }
    return true;
  }

  /// In the middle slice.
  float difference(const Vec2& a, const Vec2& b) const {
    const std::int64_t z = image_.grid.size[2] / 2;
    return std::abs(value_at(a, z) - value_at(b, z));
  }
  bool differ(const Vec2& a, const Vec2& b) const { return difference(a, b) > tolerance_; }

 private:
  float value_at(const Vec2& point, std::int64_t z) const {
    const Grid& grid = image_.grid;
    const auto index = [&](int axis) {
      return std::clamp<std::int64_t>(std::llround(point[axis] / grid.spacing[axis]), 0, grid.size[axis] - 1);
    };
    return image_.at(index(0), index(1), z);
  }

  const Image& image_;
  float value_ = 0, tolerance_ = 0;
};

/// Where rays from the image's border toward its centre leave the surround, for those that start in it.
std::vector<Vec2> surround_outline(const Surround& surround, const Vec2& sides, double pixel) {
  std::vector<Vec2> outline;
  for (int ray = 0; ray < kOutlineRays; ++ray) {
    const double angle = 2 * std::numbers::pi * (ray + 0.5) / kOutlineRays;
    const Vec2 outward(std::cos(angle), std::sin(angle));
    const double border = sides.cwiseQuotient(outward.cwiseAbs()).minCoeff() / 2;
    const auto is_blank = [&](double reach) { return surround.is_blank(sides / 2 + reach * outward); };
    double reach = border;
    // Lettering and specks are thinner than the field of view.
    while (reach > 0 &&
           (is_blank(reach) || is_blank(reach - 0.02 * border) || is_blank(reach - 0.04 * border)))
      reach -= pixel / 2;
    // A bright field glows into the surround, so its edge is where the value first rises steeply.
    const auto rise = [&](double at) {
      return surround.difference(sides / 2 + (at + pixel) * outward, sides / 2 + (at - pixel) * outward);
    };
    const int steps = static_cast<int>(kWidestGlow * border / pixel);
    float steepest = 0;
    for (int step = 0; step <= steps; ++step) steepest = std::max(steepest, rise(reach - step * pixel));
    for (int step = 0; step < steps && rise(reach) < steepest / 2; ++step) reach -= pixel;
    if (is_blank(border) && reach < border - pixel)
      outline.emplace_back(sides / 2 + std::max(reach, 0.0) * outward);
  }
  return outline;
}

std::optional<Border> circle_through(const Vec2& a, const Vec2& b, const Vec2& c) {
  const Vec2 u = b - a, v = c - a;
  const double twice_area = u[0] * v[1] - u[1] * v[0];
  if (twice_area == 0) return std::nullopt;
  const Vec2 centre =
      Vec2(v[1] * u.squaredNorm() - u[1] * v.squaredNorm(), u[0] * v.squaredNorm() - v[0] * u.squaredNorm()) /
      (2 * twice_area);
  return Border{a + centre, centre.norm()};
}

std::optional<Border> line_through(const Vec2& a, const Vec2& b, const Vec2& inside) {
  if (a == b) return std::nullopt;
  Vec2 normal = Vec2(a[1] - b[1], b[0] - a[0]).normalized();
  if (normal.dot(a - inside) < 0) normal = -normal;
  return Border{normal, 0, normal.dot(a)};
}

/// By random sample consensus: the circle or line that most points lie on, and few beyond. Those are removed.
std::optional<Border> take_border(std::vector<Vec2>& points, bool round, const Vec2& sides,
                                  double tolerance) {
  constexpr std::uint32_t kTrials = 300;
  std::ptrdiff_t most = std::lround(kOutlineRays * (round ? kShortestArc : kShortestLine));
  std::optional<Border> best;
  for (std::uint32_t trial = 0; trial < kTrials && std::ssize(points) >= most; ++trial) {
    const auto draw = portable::random4(trial, 0, 0, 0);
    const Vec2 &a = points[draw.x % points.size()], &b = points[draw.y % points.size()];
    const std::optional<Border> border =
        round ? circle_through(a, b, points[draw.z % points.size()]) : line_through(a, b, sides / 2);
    // An instrument's circle about fills the picture.
    if (!border || (round && (border->radius < sides.minCoeff() / 3 || border->radius > sides.norm())))
      continue;
    std::ptrdiff_t support = 0;
    for (const Vec2& point : points)
      support += std::abs(border->beyond(point)) <= tolerance ? 1 : border->beyond(point) > 0 ? -1 : 0;
    if (support <= most) continue;
    most = support;
    best = border;
  }
  if (best)
    std::erase_if(points, [&](const Vec2& point) { return std::abs(best->beyond(point)) <= tolerance; });
  return best;
}

}  // namespace

std::optional<FieldOfView> FieldOfView::of(const Image& image) {
  constexpr std::int64_t kFewestPixels = 48;
  constexpr int kMostLines = 4;
  const Grid& grid = image.grid;
  if (std::min(grid.size[0], grid.size[1]) < kFewestPixels) return std::nullopt;
  const Vec2 sides = plane_sides(grid);
  const double pixel = std::max({grid.spacing[0], grid.spacing[1], sides.minCoeff() / 1000});
  const Surround surround(image);
  const std::vector<Vec2> outline = surround_outline(surround, sides, pixel);
  const double tolerance = std::max(0.75 * pixel, kBorderTolerance * sides.minCoeff());

  std::vector<Vec2> unexplained = outline;
  std::vector<Border> borders;
  if (const std::optional<Border> circle = take_border(unexplained, true, sides, tolerance))
    borders.push_back(*circle);
  const std::size_t on_circle = outline.size() - unexplained.size();
  for (int line = 0; line < kMostLines; ++line) {
    if (const std::optional<Border> found = take_border(unexplained, false, sides, tolerance / 2 + pixel / 4))
      borders.push_back(*found);
  }
  const auto share_of = [&](std::size_t points) {
    return static_cast<double>(points) / static_cast<double>(outline.size());
  };
  // A photograph may fade into its surround on one side.
  const bool is_round_picture = grid.size[2] == 1 && share_of(on_circle) > kRoundOutline;
  if (borders.empty() || (share_of(unexplained.size()) > kUnexplainedOutline && !is_round_picture))
    return std::nullopt;

  // A plain disc or square has nothing but its outline.
  const auto has_structure = [&](const Vec2& point) {
    const auto inward = [&](double share) -> Vec2 { return sides / 2 + share * (point - sides / 2); };
    return surround.differ(inward(0.85), inward(0.55)) || surround.differ(inward(0.55), inward(0.25));
  };
  if (4 * std::ranges::count_if(outline, has_structure) < std::ssize(outline)) return std::nullopt;
  const double inset = std::max(2 * pixel, kBorderInset * sides.minCoeff());
  for (Border& border : borders) (border.radius > 0 ? border.radius : border.offset) -= inset;
  const auto excludes_centre = [&](const Border& border) { return border.beyond(sides / 2) > -inset; };
  if (std::ranges::any_of(borders, excludes_centre)) return std::nullopt;
  return FieldOfView(grid, std::move(borders));
}

std::optional<std::int64_t> FieldOfView::stand_in(std::int64_t x, std::int64_t y) const {
  Vec2 point(static_cast<double>(x) * grid_.spacing[0], static_cast<double>(y) * grid_.spacing[1]);
  bool outside = false;
  for (const Border& border : borders_) {
    const double beyond = border.beyond(point);
    if (beyond <= 0) continue;
    point -= beyond * (border.radius > 0 ? Vec2((point - border.vector).normalized()) : border.vector);
    outside = true;
  }
  const auto index = [&](int axis) {
    return std::clamp<std::int64_t>(std::llround(point[axis] / grid_.spacing[axis]), 0, grid_.size[axis] - 1);
  };
  return outside ? std::optional(index(1) * grid_.size[0] + index(0)) : std::nullopt;
}

std::shared_ptr<const Mask> FieldOfView::mask() const {
  // One thick slice stands for all.
  Grid plane = grid_;
  plane.origin = grid_.to_point({Vec3(0, 0, static_cast<double>(grid_.size[2] - 1) / 2)});
  plane.spacing[2] *= static_cast<double>(std::exchange(plane.size[2], 1));
  Image inside(plane);
  parallel_for(plane.size[1], [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t y = begin; y < end; ++y) {
      for (std::int64_t x = 0; x < plane.size[0]; ++x) inside.at(x, y, 0) = stand_in(x, y) ? 0 : 1;
    }
  });
  return std::make_shared<Mask>(inside);
}

std::shared_ptr<const Image> FieldOfView::continued(const Image& image) const {
  auto result = std::make_shared<Image>(grid_);
  const std::int64_t width = grid_.size[0], area = width * grid_.size[1];
  parallel_for(grid_.size[1], [&](std::int64_t begin, std::int64_t end) {
    std::vector<std::int64_t> sources(width);
    for (std::int64_t y = begin; y < end; ++y) {
      for (std::int64_t x = 0; x < width; ++x) sources[x] = stand_in(x, y).value_or(y * width + x);
      for (std::int64_t z = 0; z < grid_.size[2]; ++z) {
        for (std::int64_t x = 0; x < width; ++x) result->at(x, y, z) = image.voxels[z * area + sources[x]];
      }
    }
  });
  return result;
}

}  // namespace voxwarp
