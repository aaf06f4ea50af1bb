#include "report/planes.h"

#include <fmt/core.h>

#include <cmath>

#include "io/picture.h"

namespace voxwarp::library {
namespace {

float ranked(std::vector<float>& values, double share) {
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// Some tens of thousands of voxels, which follow no row or plane.
std::vector<std::int64_t> scattered_voxels(const Grid& grid) {
  std::vector<std::int64_t> voxels(std::min<std::int64_t>(grid.count(), 40000));
  for (std::int64_t i = 0; i < std::ssize(voxels); ++i) voxels[i] = i * 2654435761 % grid.count();
  return voxels;
}

/// An image, with the values that are shown as black and as white.
struct ShownImage {
  explicit ShownImage(const std::shared_ptr<const Image>& image) : view(Internals::view(image)) {
    std::vector<float> values;
    for (const std::int64_t voxel : scattered_voxels(image->grid)) values.push_back(image->voxels[voxel]);
    black = ranked(values, 0.005);
    usual = ranked(values, 0.5);
    white = ranked(values, 0.995);
    if (white > black) return;
    const auto [least, greatest] = std::ranges::minmax(image->voxels.span());
    black = least;
    white = greatest;
  }

  double brightness(double value) const {
    return white > black ? std::clamp((value - black) / (white - black), 0.0, 1.0) : 0;
  }

  ImageView view;
  double black, usual, white;
};

/// The voxel at the centre of all that stands out.
Vec3 middle_of_object(const Image& image, const ShownImage& shown) {
  const Index3& size = image.grid.size;
  Vec3 sum = Vec3::Zero();
  double total = 0;
  for (const std::int64_t voxel : scattered_voxels(image.grid)) {
    const double weight = std::abs(shown.brightness(image.voxels[voxel]) - shown.brightness(shown.usual));
    sum += weight * to_vector({voxel % size[0], voxel / size[0] % size[1], voxel / (size[0] * size[1])});
    total += weight;
  }
  return (total > 0 ? Vec3(sum / total) : Vec3((to_vector(size) - Vec3::Ones()) / 2)).array().round();
}

/// An axis of the fixed image's grid, and whether a picture runs along it (1) or against it (-1).
struct ViewAxis {
  int axis;
  double sign;
};

/// The grid's axes that lie nearest to x, y and z.
std::array<ViewAxis, 3> upright_axes(const Grid& grid) {
  if (grid.dimension == 2) return {{{0, 1}, {1, 1}, {2, 1}}};  // As it is stored.
  std::array<ViewAxis, 3> axes{};
  Mat3 nearness = grid.direction.cwiseAbs();
  for (int round = 0; round < 3; ++round) {
    int physical = 0;
    int axis = 0;
    nearness.maxCoeff(&physical, &axis);
    axes.at(physical) = {axis, grid.direction(physical, axis) < 0 ? -1.0 : 1.0};
    nearness.row(physical).fill(-1);
    nearness.col(axis).fill(-1);
  }
  return axes;
}

/// One plane of square pixels that spans the image.
Grid plane_through(const Grid& grid, Vec3 voxel, const std::array<ViewAxis, 3>& right_down_normal,
                   double pixel_mm) {
  Grid plane{.dimension = grid.dimension};
  for (int i = 0; i < grid.dimension; ++i) {
    const auto [axis, sign] = right_down_normal.at(i);
    plane.direction.col(i) = sign * grid.direction.col(axis);
    plane.spacing[i] = pixel_mm;
    if (i == 2) break;
    // From the first voxel's centre to the last's.
    const auto steps = static_cast<double>(grid.size[axis] - 1);
    plane.size[i] = 1 + static_cast<std::int64_t>(steps * grid.spacing[axis] / pixel_mm);
    voxel[axis] =
        steps / 2 - sign * static_cast<double>(plane.size[i] - 1) / 2 * pixel_mm / grid.spacing[axis];
  }
  plane.origin = grid.to_point({voxel});
  return plane;
}

/// Each pixel is the mean of `fine` x `fine` samples.
std::vector<std::uint8_t> grey_pixels(Context& context, const ShownImage& image, const Transform& transform,
                                      const Grid& plane, std::int64_t fine) {
  Grid samples = plane;
  const double inset = 0.5 / static_cast<double>(fine) - 0.5;
  samples.origin = plane.to_point({{inset, inset, 0}});
  for (int axis = 0; axis < 2; ++axis) {
    samples.size[axis] *= fine;
    samples.spacing[axis] /= static_cast<double>(fine);
  }
  std::vector<float> values(samples.count());
  context.warp(transform, image.view, {values.data(), geometry_of(samples)},
               {Interpolator::linear, image.black});
  std::vector<double> sums(plane.count());
  for (std::int64_t i = 0; i < samples.count(); ++i)
    sums[i / samples.size[0] / fine * plane.size[0] + i % samples.size[0] / fine] +=
        image.brightness(values[i]);
  std::vector<std::uint8_t> pixels;
  pixels.reserve(sums.size());
  for (const double sum : sums) pixels.push_back(std::lround(255 * sum / static_cast<double>(fine * fine)));
  return pixels;
}

/// page.css repeats these colours in the legend.
std::string jacobian_picture(const std::vector<float>& determinants, std::int64_t width,
                             const Pictures& scale) {
  const Vec3 shrunk(33, 102, 172);
  const Vec3 same(255, 255, 255);
  const Vec3 grown(200, 50, 35);
  const Vec3 folded(255, 230, 0);
  std::vector<std::uint8_t> pixels;
  for (const float determinant : determinants) {
    const double ratio = determinant / scale.jacobian_centre;
    const double share =
        ratio > 0 ? std::clamp(std::log(ratio) / std::log(scale.jacobian_span), -1.0, 1.0) : 0;
    const Vec3 colour =
        ratio > 0 ? Vec3(same + std::abs(share) * ((share < 0 ? shrunk : grown) - same)) : folded;
    for (int channel = 0; channel < 3; ++channel) pixels.push_back(std::lround(colour[channel]));
  }
  return io::png_address(pixels, width, 3);
}

/// The least round factor that takes in nearly all of them.
double span_of(const std::vector<std::vector<float>>& determinants, double centre) {
  std::vector<float> factors{1};
  for (const std::vector<float>& plane : determinants) {
    for (const float determinant : plane) {
      const auto ratio = static_cast<float>(determinant / centre);
      if (ratio > 0) factors.push_back(std::max(ratio, 1 / ratio));
    }
  }
  const double needed = ranked(factors, 0.98);
  for (const double span : {1.1, 1.25, 1.5, 2.0}) {
    if (needed <= span) return span;
  }
  return 4;
}

/// The orthogonal factor of a matrix, by Newton's iteration.
Mat3 turn_of(Mat3 matrix) {
  if (!(std::abs(determinant(matrix)) > 1e-30)) return Mat3::Identity();
  for (int round = 0; round < 40; ++round) matrix = (matrix + inverse(matrix).transpose()) / 2;
  return matrix;
}

/// Where the lines of a regular grid go, once `undo` has been applied and their mean shift is taken out.
std::string grid_path(const Chain& chain, const Grid& plane, const Mat3& undo, double cell_pixels) {
  constexpr int kPointsPerCell = 4;
  const Vec3 last = to_vector(plane.size) - Vec3::Ones();
  const Affine to_point = plane.index_to_point();
  std::vector<Point> points;
  std::vector<bool> starts_line;
  for (int along = 0; along < 2; ++along) {
    const int across = 1 - along;
    const int lines = 1 + static_cast<int>(last[across] / cell_pixels);
    const int steps = 1 + static_cast<int>(kPointsPerCell * last[along] / cell_pixels);
    for (int i = 0; i < lines * (steps + 1); ++i) {
      const int line = i / (steps + 1);
      Vec3 pixel = Vec3::Zero();
      pixel[across] = last[across] / 2 + (line - (lines - 1) / 2.0) * cell_pixels;
      pixel[along] = last[along] * (i % (steps + 1)) / steps;
      points.push_back({to_point(pixel)});
      starts_line.push_back(i % (steps + 1) == 0);
    }
  }
  const std::vector<Point> moved = map_points(chain, points);
  Vec3 shift = Vec3::Zero();
  for (std::size_t i = 0; i < points.size(); ++i)
    shift += (undo * moved[i].mm - points[i].mm) / static_cast<double>(points.size());
  const Affine to_pixel = plane.point_to_index();
  std::string path;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Vec3 pixel = to_pixel(undo * moved[i].mm - shift);
    path += fmt::format("{}{:.1f} {:.1f}", starts_line[i] ? 'M' : 'L', pixel[0] + 0.5, pixel[1] + 0.5);
  }
  return path;
}

struct NamedPlane {
  std::string name;
  Grid grid;
};

double longest_side(const Grid& grid) {
  const Vec3 sides = to_vector(grid.size).cwiseProduct(grid.spacing);
  return *std::max_element(sides.data(), sides.data() + grid.dimension);
}

double finest_spacing(const Grid& grid) {
  return *std::min_element(grid.spacing.data(), grid.spacing.data() + grid.dimension);
}

/// The image's own plane in 2D, and in 3D three through the middle of the object.
std::vector<NamedPlane> planes_of(const Image& image, const ShownImage& shown, double pixel_mm) {
  const Grid& grid = image.grid;
  const auto [x, y, z] = upright_axes(grid);
  const ViewAxis downward{z.axis, -z.sign};
  const Vec3 middle = middle_of_object(image, shown);
  const std::array<std::array<ViewAxis, 3>, 3> views{{{x, y, z}, {x, downward, y}, {y, downward, x}}};
  if (grid.dimension == 2) return {{"", plane_through(grid, middle, views.front(), pixel_mm)}};
  const std::array names{"Axial", "Coronal", "Sagittal"};
  std::vector<NamedPlane> planes;
  for (std::size_t view = 0; view < views.size(); ++view) {
    const auto& [right, down, normal] = views.at(view);
    const bool is_edge_on = grid.size[right.axis] == 1 || grid.size[down.axis] == 1;
    if (is_edge_on && std::ranges::count(grid.size, 1) == 1) continue;
    planes.push_back(
        {fmt::format("{}, {} = {}", names.at(view), "ijk"[normal.axis], std::lround(middle[normal.axis])),
         plane_through(grid, middle, views.at(view), pixel_mm)});
  }
  return planes;
}

/// `chain` may be null.
Pictures draw_planes(const std::shared_ptr<const Image>& fixed, const std::shared_ptr<const Image>& moving,
                     const Chain* chain) {
  constexpr double kGridCells = 24;
  const Grid& grid = fixed->grid;
  const int dimension = grid.dimension;
  const ShownImage shown_fixed(fixed);
  const ShownImage shown_moving(moving);
  const double pixels = dimension == 2 ? 720 : 400;
  const double pixel_mm = longest_side(grid) / pixels;
  const std::int64_t fine = std::lround(std::clamp(std::ceil(pixel_mm / finest_spacing(grid)), 1.0, 4.0));

  Context context({.device = Device::cpu});
  const Transform identity = Internals::transform({{}, dimension});
  const Transform transform = chain != nullptr ? Internals::transform({*chain, dimension}) : identity;
  // Images in different units, or a mirror, would otherwise drown the deformation.
  const Mat3 linear = linear_part(Internals::of(transform).chain).matrix;
  const double growth = determinant(linear);
  Pictures pictures{.jacobian_centre = (growth > 0.5 && growth < 2) || growth == 0 ? 1 : growth};
  const Mat3 undo =
      turn_of(linear).transpose() / std::pow(std::abs(pictures.jacobian_centre), 1.0 / dimension);

  std::vector<std::vector<float>> determinants;
  for (const NamedPlane& named : planes_of(*fixed, shown_fixed, pixel_mm)) {
    const Grid& plane = named.grid;
    const auto picture = [&](const ShownImage& image, const Transform& through) {
      return io::png_address(grey_pixels(context, image, through, plane, fine), plane.size[0], 1);
    };
    pictures.planes.push_back({named.name, plane.size[0], plane.size[1], picture(shown_fixed, identity),
                               picture(shown_moving, identity)});
    if (chain == nullptr) continue;
    pictures.planes.back().after = picture(shown_moving, transform);
    pictures.planes.back().grid = grid_path(*chain, plane, undo, pixels / kGridCells);
    context.sample(transform, Quantity::determinant,
                   {determinants.emplace_back(plane.count()).data(), geometry_of(plane)});
  }
  pictures.jacobian_span = span_of(determinants, pictures.jacobian_centre);
  for (std::size_t view = 0; view < determinants.size(); ++view)
    pictures.planes[view].jacobian =
        jacobian_picture(determinants[view], pictures.planes[view].width, pictures);
  return pictures;
}

/// An X-ray image as a 2D one, which borrows nothing.
std::shared_ptr<Image> flattened(const Image& xray) {
  const auto flat = std::make_shared<Image>(
      Grid{2, {xray.grid.size[0], xray.grid.size[1], 1}, {xray.grid.spacing[0], xray.grid.spacing[1], 1}});
  std::copy_n(xray.voxels.data(), flat->grid.count(), flat->voxels.data());
  return flat;
}

std::shared_ptr<Image> simulation_of(const Image& xray, const std::shared_ptr<const Image>& volume,
                                     const Chain& chain, const params::ResultSettings& result) {
  const std::shared_ptr<Image> simulated = flattened(xray);
  ImageTarget target(simulated->voxels.data(), geometry_of(xray.grid));
  target.region = {{}, simulated->grid.size};
  try {
    Context({.device = Device::cpu})
        .warp(Internals::transform({.chain = chain, .dimension = 3, .result = result}),
              Internals::view(volume), target);
  } catch (const InputError&) {  // Without the initial transform, the camera may miss the volume.
    std::ranges::fill(simulated->voxels.span(), 0.0F);
  }
  return simulated;
}

Preview side_by_side(const std::shared_ptr<const Image>& fixed, const std::shared_ptr<const Image>& moving,
                     const Chain& chain) {
  const Grid& grid = fixed->grid;
  const ShownImage shown_fixed(fixed);
  const ShownImage shown_moving(moving);
  const double pixel_mm =
      std::max(longest_side(grid) / (grid.dimension == 2 ? 400 : 160), finest_spacing(grid));
  const std::vector<NamedPlane> planes = planes_of(*fixed, shown_fixed, pixel_mm);
  std::int64_t width = 0, height = 0, left = 0;
  for (const NamedPlane& plane : planes) {
    width += plane.grid.size[0];
    height = std::max(height, plane.grid.size[1]);
  }
  const std::vector<std::uint8_t> black(width * height);
  Preview preview{width, black, black, black};
  Context context({.device = Device::cpu});
  for (const NamedPlane& plane : planes) {
    const std::int64_t own_width = plane.grid.size[0];
    const auto draw = [&](const ShownImage& image, const Chain& through, std::vector<std::uint8_t>& into) {
      const auto pixels =
          grey_pixels(context, image, Internals::transform({through, grid.dimension}), plane.grid, 1);
      for (std::int64_t row = 0; row < plane.grid.size[1]; ++row)
        std::copy_n(&pixels[row * own_width], own_width, &into[row * width + left]);
    };
    draw(shown_fixed, {}, preview.fixed);
    draw(shown_moving, {}, preview.before);
    draw(shown_moving, chain, preview.after);
    left += own_width;
  }
  return preview;
}

}  // namespace

Pictures draw_pictures(const std::shared_ptr<const Image>& fixed, const std::shared_ptr<const Image>& moving,
                       const TransformData* found) {
  if (found == nullptr || !found->result.warp.rays)
    return draw_planes(fixed, moving, found != nullptr ? &found->chain : nullptr);
  const auto beside = [&](const Chain& chain) {
    return draw_planes(flattened(*fixed), simulation_of(*fixed, moving, chain, found->result), nullptr);
  };
  Pictures pictures = beside({});
  pictures.planes.front().after = beside(found->chain).planes.front().before;
  return pictures;
}

Preview draw_preview(const std::shared_ptr<const Image>& fixed, const std::shared_ptr<const Image>& moving,
                     const TransformData& found) {
  if (!found.result.warp.rays) return side_by_side(fixed, moving, found.chain);
  Preview preview =
      side_by_side(flattened(*fixed), simulation_of(*fixed, moving, found.chain, found.result), {});
  preview.before.clear();
  return preview;
}

}  // namespace voxwarp::library
