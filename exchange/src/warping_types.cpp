// B-splines, displacement fields and kernel splines.
#include <cmath>

#include "core/limits.h"
#include "exchange/itk_transform.h"
#include "types.h"

namespace voxwarp::exchange {
namespace {

/// The fixed parameters are the size, origin and spacing, then the direction row by row. Before ITK 3.10
/// there was no direction.
Grid fixed_grid(const TypedRecord& typed, int least_size, std::int64_t most_points) {
  const std::vector<double>& fixed = typed.record.fixed;
  const std::size_t n = typed.dimension;
  const bool directed = fixed.size() != 3 * n || typed.name != "BSplineDeformable";
  if (directed) typed.expect_fixed(n * (3 + n));
  Grid grid{.dimension = typed.dimension};
  for (int axis = 0; axis < typed.dimension; ++axis) {
    const double size = fixed[axis];
    if (size < least_size || size > kMaxAxisVoxels || size != std::floor(size)) {
      typed.refuse(
          fmt::format("has a grid of size {}; it must be from {} to {}", size, least_size, kMaxAxisVoxels));
    }
    grid.size[axis] = static_cast<std::int64_t>(size);
    grid.origin.mm[axis] = fixed[n + axis];
    grid.spacing[axis] = fixed[2 * n + axis];
    for (int column = 0; directed && column < typed.dimension; ++column) {
      grid.direction(axis, column) = fixed[(3 + axis) * n + column];
    }
  }
  if (grid.count() > most_points || grid.size[0] * grid.size[1] > kMaxPlaneVoxels) {
    typed.refuse(fmt::format("has {} grid points, which is too many", grid.count()));
  }
  if (grid.spacing.minCoeff() <= 0) typed.refuse("has a spacing that is not positive");
  if (std::abs(determinant(grid.direction)) < 1e-6 || !grid.point_to_index().matrix.allFinite()) {
    typed.refuse("has a singular grid");
  }
  typed.expect_parameters(n * grid.count());
  return grid;
}

std::vector<double> grid_numbers(const Grid& grid) {
  std::vector<double> fixed;
  for (const Vec3& row : {to_vector(grid.size), grid.origin.mm, grid.spacing}) {
    fixed.insert(fixed.end(), row.data(), row.data() + grid.dimension);
  }
  for (int i = 0; i < grid.dimension * grid.dimension; ++i) {
    fixed.push_back(grid.direction(i / grid.dimension, i % grid.dimension));
  }
  return fixed;
}

/// itk::BSplineTransform applies on the upper faces of its domain, where its users often put an image's last
/// voxels; a SplineLink stops just short of them. Growing the lattice about its centre takes them in, by a
/// share that outweighs rounding in double, or in float.
constexpr double kGrowthForPoints = 1e-10;
constexpr double kGrowthForVoxels = 2e-6;

void grow(Grid& lattice, double share) {
  const Vec3 centre = lattice.centre().mm;
  lattice.spacing.head(lattice.dimension) *= 1 + share;
  lattice.origin.mm += share * (lattice.origin.mm - centre);
}

SplineLink spline_link(const TypedRecord& typed) {
  if (typed.order < 1 || typed.order > 3) typed.refuse("is not of order 1, 2 or 3");
  SplineLink link{.lattice = fixed_grid(typed, typed.order + 1, kMaxControlPoints),
                  .order = typed.order,
                  .parameters = typed.record.parameters};
  if (typed.name == "BSpline") grow(link.lattice, kGrowthForPoints);
  return link;
}

FieldLink field_link(const TypedRecord& typed) {
  const auto field = std::make_shared<Field>(fixed_grid(typed, 1, kMaxImageVoxels));
  const double* next = typed.record.parameters.data();
  for (Field::Vector& vector : field->vectors.span()) {
    vector = {};
    for (int axis = 0; axis < typed.dimension; ++axis) vector[axis] = static_cast<float>(*next++);
  }
  return {.field = field};
}

/// Whether the landmarks lie in a plane, or in 2D on a line. The spline is then open off it, and programs
/// differ.
bool is_flat(const KernelSpline& spline) {
  Mat3 spread = Mat3::Zero();
  for (const Point& landmark : spline.landmarks()) {
    const Vec3 offset = landmark.mm - spline.centre().mm;
    spread += offset * offset.transpose();
  }
  spread /= spread.trace();
  if (spline.dimension() == 2) spread(2, 2) = 1;
  return !(determinant(spread) > 1e-14);
}

/// The parameters are the landmarks, and the fixed parameters their targets.
Link kernel_link(const TypedRecord& typed, std::vector<std::string>& warnings) {
  const std::vector<double>& sources = typed.record.parameters;
  const std::size_t n = typed.dimension;
  if (sources.empty() || sources.size() % n != 0 || sources.size() / n > kMaxKernelLandmarks) {
    typed.refuse(fmt::format("has {} parameters, and needs {} for each of 1 to {} landmarks", sources.size(),
                             n, kMaxKernelLandmarks));
  }
  typed.expect_fixed(sources.size());
  std::vector<Point> landmarks(sources.size() / n);
  for (std::size_t i = 0; i < sources.size(); ++i) landmarks[i / n].mm[static_cast<int>(i % n)] = sources[i];
  const KernelOptions options{typed.name == "VolumeSplineKernel" ? KernelKind::volume
                                                                 : KernelKind::thin_plate};
  const KernelLink link{std::make_shared<KernelSpline>(options, typed.dimension, std::move(landmarks)),
                        typed.record.fixed};
  if (is_flat(*link.spline)) {
    warnings.push_back(
        typed.file.message("the landmarks do not span the space; away from them, programs differ"));
  }
  return {link};
}

Record field_record(const Field& field) {
  const int dimension = field.grid.dimension;
  Record record{type_name("DisplacementField", dimension), {}, grid_numbers(field.grid)};
  record.parameters.reserve(field.vectors.size() * dimension);
  for (const Field::Vector& vector : field.vectors.span()) {
    for (int axis = 0; axis < dimension; ++axis) record.parameters.push_back(vector[axis]);
  }
  return record;
}

}  // namespace

std::optional<Link> warping_link(const TypedRecord& typed, std::vector<std::string>& warnings) {
  const std::string& name = typed.name;
  if (name == "BSpline" || name == "BSplineDeformable") return Link{spline_link(typed)};
  if (name == "DisplacementField" || name.ends_with("SmoothingOnUpdateDisplacementField")) {
    return Link{field_link(typed)};
  }
  if (typed.dimension == 2 ? name == "ThinPlateR2LogRSplineKernel"
                           : name == "ThinPlateSplineKernel" || name == "VolumeSplineKernel") {
    return kernel_link(typed, warnings);
  }
  return std::nullopt;
}

void take_in_outer_voxels(Chain& chain, const Grid& grid) {
  constexpr double kOnFaceCells = 1e-5;
  const auto first = std::find_if_not(chain.begin(), chain.end(), is_a<LinearLink>);
  if (first == chain.end() || !is_a<SplineLink>(*first)) return;
  auto& spline = std::get<SplineLink>(first->shape);
  const Affine to_lattice =
      spline.lattice.point_to_index() * linear_part({chain.begin(), first}) * grid.index_to_point();
  const Bounds voxels = map_bounds(to_lattice, centres_of(grid.box()));
  const double margin = (spline.order - 1) / 2.0;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const double end = static_cast<double>(spline.lattice.size[axis] - 1) - margin;
    if (std::abs(voxels.lower[axis] - margin) < kOnFaceCells ||
        std::abs(voxels.upper[axis] - end) < kOnFaceCells) {
      return grow(spline.lattice, kGrowthForVoxels);
    }
  }
}

std::optional<std::string_view> obstacle(const Link& link) {
  if (const auto* field = std::get_if<FieldLink>(&link.shape); field != nullptr && field->order == 0) {
    return "a field with nearest-neighbour interpolation";
  }
  if (const auto* kernel = std::get_if<KernelLink>(&link.shape)) {
    const KernelSpline& spline = *kernel->spline;
    const bool plain = spline.options().kind == KernelKind::thin_plate && spline.options().relaxation == 0;
    if (!plain || spline.dimension() != 3 || is_flat(spline)) return "this kernel spline";
  }
  return std::nullopt;
}

Record warping_record(const Link& link, std::optional<std::string>& warning) {
  constexpr std::string_view kCure = "for other programs, convert to a displacement field";
  if (const auto* spline = std::get_if<SplineLink>(&link.shape)) {
    Record record{type_name("BSpline", spline->lattice.dimension), spline->parameters,
                  grid_numbers(spline->lattice)};
    if (spline->order != 3) {
      record.type += fmt::format("_{}", spline->order);
      warning = fmt::format("SimpleITK reads B-splines of order {}, but plain ITK does not; {}",
                            spline->order, kCure);
    }
    return record;
  }
  if (const auto* kernel = std::get_if<KernelLink>(&link.shape)) {
    Record record{type_name("ThinPlateSplineKernel", 3), {}, kernel->parameters};
    for (const Point& landmark : kernel->spline->landmarks()) {
      record.parameters.insert(record.parameters.end(), landmark.mm.data(), landmark.mm.data() + 3);
    }
    warning = fmt::format("3D Slicer reads thin-plate splines, but plain ITK does not; {}", kCure);
    return record;
  }
  return field_record(*std::get<FieldLink>(link.shape).field);
}

}  // namespace voxwarp::exchange
