#include <algorithm>

#include "core/error.h"
#include "exchange/chains.h"

namespace voxwarp::exchange {
namespace {

/// Dividing by such a matrix loses few digits.
bool is_well_conditioned(const Mat3& matrix) { return matrix.norm() * inverse(matrix).norm() < 1e4; }

/// Multiplies `count` vectors, whose components lie `stride` apart, and whose starts lie `step` apart.
template <class Number>
void multiply_vectors(const Mat3& matrix, int dimension, Number* first, std::int64_t count, std::int64_t step,
                      std::int64_t stride) {
  for (std::int64_t i = 0; i < count; ++i, first += step) {
    Vec3 vector = Vec3::Zero();
    for (int axis = 0; axis < dimension; ++axis) vector[axis] = first[axis * stride];
    vector = matrix * vector;
    for (int axis = 0; axis < dimension; ++axis) first[axis * stride] = static_cast<Number>(vector[axis]);
  }
}

std::shared_ptr<Field> copy_of(const Field& field) {
  auto copy = std::make_shared<Field>(field.grid);
  std::copy_n(field.vectors.data(), field.vectors.size(), copy->vectors.data());
  return copy;
}

/// Turns x + d(x) into x + matrix d(x), as a composed link.
std::optional<Link> with_displacement_times(const Mat3& matrix, Link link, int dimension) {
  link.combination = Combination::compose;
  if (auto* spline = std::get_if<SplineLink>(&link.shape)) {
    const std::int64_t count = spline->lattice.count();
    multiply_vectors(matrix, dimension, spline->parameters.data(), count, 1, count);
  } else if (auto* field = std::get_if<FieldLink>(&link.shape)) {
    const std::shared_ptr<Field> copy = copy_of(*field->field);
    for (Field::Vector& vector : copy->vectors.span())
      multiply_vectors(matrix, dimension, vector.data(), 1, 0, 1);
    *field = {.field = copy, .order = field->order};
  } else {
    auto& kernel = std::get<KernelLink>(link.shape);
    // An elastic kernel couples the components, so it does not commute with the matrix.
    if (kernel.spline->form().across != 0) return std::nullopt;
    const std::vector<double> before = kernel.displacements();
    std::vector<double> after = before;
    multiply_vectors(matrix, dimension, after.data(), std::ssize(after) / dimension, dimension, 1);
    for (std::size_t i = 0; i < after.size(); ++i) kernel.parameters[i] += after[i] - before[i];
  }
  return link;
}

bool same_places(const Grid& a, const Grid& b) {
  return a.size == b.size && a.origin.mm == b.origin.mm && a.spacing == b.spacing &&
         a.direction == b.direction;
}

/// Adds the displacements of `other`, if the two have one grid and one order.
bool absorb(Link& link, const Link& other) {
  if (link.shape.index() != other.shape.index()) return false;
  if (auto* spline = std::get_if<SplineLink>(&link.shape)) {
    const auto& added = std::get<SplineLink>(other.shape);
    if (spline->order != added.order || !same_places(spline->lattice, added.lattice)) return false;
    for (std::size_t i = 0; i < added.parameters.size(); ++i) spline->parameters[i] += added.parameters[i];
    return true;
  }
  if (auto* field = std::get_if<FieldLink>(&link.shape)) {
    const auto& added = std::get<FieldLink>(other.shape);
    if (field->order != added.order || !same_places(field->field->grid, added.field->grid)) return false;
    const std::shared_ptr<Field> sum = copy_of(*field->field);
    for (std::size_t i = 0; i < sum->vectors.size(); ++i) {
      for (int axis = 0; axis < 3; ++axis) sum->vectors[i][axis] += added.field->vectors[i][axis];
    }
    *field = {.field = sum, .order = field->order};
    return true;
  }
  return false;
}

/// Makes the composed chain T into one for T(x) + link(x) - x, if it can.
bool add_link(Chain& chain, const Link& link, int dimension) {
  const auto warp = std::find_if_not(chain.begin(), chain.end(), is_a<LinearLink>);
  const Chain before(chain.begin(), warp);
  const Affine inner = linear_part(before);
  if (warp == chain.end()) {
    if (is_a<LinearLink>(link)) {
      chain.push_back(link);
      chain = {{affine_link(linear_part(chain), dimension, std::get<LinearLink>(link.shape).centre)}};
      return true;
    }
    // A(x) + d(x) = A(x + M^-1 d(x)), where M is the matrix of A.
    if (!is_well_conditioned(inner.matrix)) return false;
    const std::optional<Link> first = with_displacement_times(inverse(inner.matrix), link, dimension);
    if (first) chain.insert(chain.begin(), *first);
    return first.has_value();
  }

  // What remains is T(x) = outer(y + d(y)), with y = inner(x).
  const Chain after(warp + 1, chain.end());
  if (!is_linear(after)) return false;
  const Affine outer = linear_part(after);
  if (!is_a<LinearLink>(link)) {
    const bool unmoved = inner.matrix == Mat3::Identity() && inner.offset == Vec3::Zero();
    if (!unmoved || !is_well_conditioned(outer.matrix)) return false;
    const std::optional<Link> added = with_displacement_times(inverse(outer.matrix), link, dimension);
    return added && absorb(*warp, *added);
  }
  // The link's displacement is linear in y too, and joins outer.
  if (!is_well_conditioned(inner.matrix)) return false;
  Affine displacement = std::get<LinearLink>(link.shape).affine();
  displacement.matrix -= Mat3::Identity();
  displacement = displacement * inner.inverse();
  const Affine joined{outer.matrix + displacement.matrix, outer.offset + displacement.offset};
  if (!is_well_conditioned(joined.matrix)) return false;
  const std::optional<Link> middle =
      with_displacement_times(inverse(joined.matrix) * outer.matrix, *warp, dimension);
  if (!middle) return false;
  chain = before;
  chain.push_back(*middle);
  chain.push_back({affine_link(joined, dimension)});
  return true;
}

}  // namespace

std::optional<Chain> without_addition(const Chain& chain, int dimension) {
  Chain result;
  for (const Link& link : chain) {
    if (result.empty() || link.combination == Combination::compose) {
      result.push_back({link.shape});
    } else if (!add_link(result, link, dimension)) {
      return std::nullopt;
    }
  }
  return result;
}

FieldLink sample_field(const Chain& chain, const Grid& grid) {
  constexpr std::int64_t kBatch = 1 << 18;
  const auto field = std::make_shared<Field>(grid);
  const Affine to_point = grid.index_to_point();
  for (std::int64_t first = 0; first < grid.count(); first += kBatch) {
    std::vector<Point> points(std::min(kBatch, grid.count() - first));
    for (std::int64_t i = 0; i < std::ssize(points); ++i) {
      const std::int64_t row = (first + i) / grid.size[0];
      points[i].mm =
          to_point(to_vector({(first + i) % grid.size[0], row % grid.size[1], row / grid.size[1]}));
    }
    const std::vector<Point> mapped = map_points(chain, points);
    for (std::int64_t i = 0; i < std::ssize(points); ++i) {
      const Eigen::Vector3f shift = (mapped[i].mm - points[i].mm).cast<float>();
      if (!shift.allFinite())
        throw InputError("the transform sends a voxel too far for a displacement field");
      field->vectors[first + i] = {shift[0], shift[1], shift[2], 0};
    }
  }
  return {.field = field};
}

}  // namespace voxwarp::exchange
