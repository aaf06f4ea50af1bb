#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "audit.h"
#include "components.h"
#include "core/limits.h"
#include "file_links.h"
#include "params/transform_file.h"
#include "shared_settings.h"
#include "text.h"

namespace voxwarp::params {
namespace {

struct IndexedGrid {
  Grid grid;  ///< Its origin is the position of `start`.
  Index3 start{0, 0, 0};
};

/// Reads Size, Index, Spacing, Origin and Direction, each after `prefix`.
IndexedGrid read_grid(const Lookup& lookup, const std::string& prefix) {
  const int dimension = lookup.dimension();
  IndexedGrid result;
  Grid& grid = result.grid;
  grid.dimension = dimension;
  lookup.read_axes(prefix + "Size", grid.size);
  lookup.read_axes(prefix + "Index", result.start);
  lookup.read_axes(prefix + "Spacing", grid.spacing);
  lookup.read_axes(prefix + "Origin", grid.origin.mm);
  const std::vector<Value> direction = lookup.list(prefix + "Direction", dimension * dimension);
  for (int i = 0; i < std::ssize(direction); ++i)
    grid.direction(i % dimension, i / dimension) = direction[i].real();
  if (std::abs(determinant(grid.direction)) < 1e-6) {
    direction[0].fail("is singular; give a unit vector for each axis, one after the other");
  }
  grid.origin = grid.to_point({to_vector(result.start)});
  return result;
}

void read_output_grid(const Lookup& lookup, TransformFile& result) {
  const IndexedGrid output = read_grid(lookup, "");
  const Index3& size = output.grid.size;
  const Entry* entry = lookup.entry("Size");
  if (entry == nullptr || std::count(size.begin(), size.end(), 0) == lookup.dimension()) return;
  if (product(size) == 0) lookup.document().fail(*entry, "has a 0; give at least one voxel on each axis");
  if (size[0] * size[1] > kMaxPlaneVoxels || product(size) > kMaxImageVoxels) {
    lookup.document().fail(*entry, fmt::format("is too large; the limits are {} voxels a plane and {} in all",
                                               kMaxPlaneVoxels, kMaxImageVoxels));
  }
  result.grid = output.grid;
  result.start_index = output.start;
}

std::vector<double> read_binary_parameters(const Document& document, const Entry& entry) {
  if (entry.values.size() != 1 || !entry.numbers.empty()) {
    document.fail(entry, "must name one file, as UseBinaryFormatForTransformationParameters is on");
  }
  const std::string bytes = read_bytes(find_data_file(document, entry), kMaxDataFileBytes);
  if (bytes.empty() || bytes.size() % sizeof(double) != 0) {
    document.fail(entry, "names a file that is truncated, or does not hold 8-byte numbers");
  }
  std::vector<double> numbers(bytes.size() / sizeof(double));
  std::memcpy(numbers.data(), bytes.data(), bytes.size());
  if (!std::all_of(numbers.begin(), numbers.end(), [](double number) { return std::isfinite(number); })) {
    document.fail(entry, "names a file that holds a number that is not finite");
  }
  return numbers;
}

/// `owner` describes the transform that needs `count` of them.
std::vector<double> read_parameters(const Lookup& lookup, std::int64_t count, std::string_view owner) {
  Document& document = lookup.document();
  const Entry& entry = document.require(kBulkKey, "0 0 0");
  const bool binary = lookup.flag("UseBinaryFormatForTransformationParameters", false);
  if (!binary && !entry.values.empty()) document.fail(entry, not_a_number(entry.values[0]));
  std::vector<double> numbers = binary ? read_binary_parameters(document, entry) : document.take_numbers();
  if (std::ssize(numbers) != count) {
    document.fail(entry, fmt::format("has {} values, but {} needs {}", numbers.size(), owner, count));
  }
  if (const auto stated = lookup.find("NumberOfParameters"); stated && stated->integer() != count) {
    stated->fail(fmt::format("is {}, but TransformParameters has {} values", stated->integer(), count));
  }
  return numbers;
}

LinearLink read_linear_link(const Lookup& lookup, LinearKind kind) {
  const Document& document = lookup.document();
  LinearLink link = LinearLink::identity(kind, lookup.dimension());
  link.parameters =
      read_parameters(lookup, std::ssize(link.parameters),
                      fmt::format("a {}D {}", link.dimension, component_name(Role::transform, kind)));
  if (kind == LinearKind::translation) return link;
  if (!lookup.read_axes("CenterOfRotationPoint", link.centre.mm)) {
    document.require("CenterOfRotationPoint", link.dimension == 2 ? "0 0" : "0 0 0");
  }
  if (kind == LinearKind::euler && link.dimension == 3) lookup.read("ComputeZYX", link.zyx);
  // The slack is for elastix's six decimals.
  if (kind == LinearKind::similarity && link.dimension == 3 &&
      Vec3(link.parameters.data()).norm() > 1 + 1e-5) {
    document.fail(*document.find(kBulkKey), "must start with the vector part of a unit quaternion");
  }
  return link;
}

SplineLink read_spline_link(const Lookup& lookup, bool recursive) {
  Document& document = lookup.document();
  const Entry& size = document.require("GridSize", lookup.dimension() == 2 ? "8 8" : "8 8 8");
  const IndexedGrid lattice = read_grid(lookup, "Grid");
  SplineLink link{.lattice = lattice.grid, .recursive = recursive};
  lookup.read("BSplineTransformSplineOrder", link.order);
  for (int axis = 0; axis < lookup.dimension(); ++axis) {
    if (link.lattice.size[axis] <= link.order) {
      document.fail(size, fmt::format("needs at least {} control points on each axis", link.order + 1));
    }
  }
  if (link.lattice.count() > kMaxControlPoints) {
    document.fail(size, fmt::format("is too large; the limit is {} control points", kMaxControlPoints));
  }
  if (recursive && lattice.start != Index3{0, 0, 0}) {
    document.warn(
        *lookup.entry("GridIndex"),
        "is not zero; it is read as for BSplineTransform, where transformix treats the two differently");
  }
  link.parameters = read_parameters(lookup, lookup.dimension() * link.lattice.count(), "this GridSize");
  return link;
}

Link read_link(const Lookup& lookup) {
  const Meaning transform = read_component(lookup.document(), Role::transform);
  check_dimensions(lookup);
  Link link{.combination = read_combination(lookup)};
  if (const auto* kind = std::get_if<LinearKind>(&transform)) {
    link.shape = read_linear_link(lookup, *kind);
  } else {
    link.shape = read_spline_link(lookup, transform == Meaning(Part::recursive_spline));
  }
  audit_keys(lookup.document(), FileKind::transform);
  return link;
}

int read_dimension(Document& document) {
  read_component(document, Role::transform);  // A file that is no transform at all should hear that first.
  document.require("FixedImageDimension", "3");
  return Lookup(document, 3).find("FixedImageDimension")->as<int>();
}

/// Adds the document's link to the end of `result.chain`, and gives the file that it links to.
std::optional<std::filesystem::path> add_link(Document& document, std::vector<std::filesystem::path>& visited,
                                              TransformFile& result) {
  result.chain.push_back(read_link(Lookup(document, result.dimension)));
  visited.push_back(document.file());
  const auto initial = follow_link(document);
  const std::vector<std::string> warnings = document.warnings();
  result.warnings.insert(result.warnings.end(), warnings.begin(), warnings.end());
  if (!initial) return std::nullopt;
  for (const std::filesystem::path& file : visited) {
    if (std::error_code ignored; std::filesystem::equivalent(file, initial->file, ignored)) {
      document.fail(*initial->entry, fmt::format("leads back to {}, so the chain loops; end it with "
                                                 "\"NoInitialTransform\"",
                                                 file.string()));
    }
  }
  if (visited.size() == kMaxChainLinks) {
    document.fail(*initial->entry, fmt::format("takes the chain past {} transforms", kMaxChainLinks));
  }
  return initial->file;
}

}  // namespace

TransformFile read_transform_file(const std::filesystem::path& file, int dimension) {
  Document outermost(file, kMaxDataFileBytes);
  TransformFile result{.dimension = dimension != 0 ? dimension : read_dimension(outermost)};
  const Lookup lookup(outermost, result.dimension);
  check_dimensions(lookup);
  read_output_grid(lookup, result);
  result.result = read_result_settings(lookup);
  result.device = read_device(lookup);
  result.keys = key_lines(outermost);

  std::vector<std::filesystem::path> visited;
  for (auto next = add_link(outermost, visited, result); next;) {
    Document initial(*next, kMaxDataFileBytes);
    next = add_link(initial, visited, result);
  }
  std::reverse(result.chain.begin(), result.chain.end());
  result.files = std::move(visited);
  return result;
}

}  // namespace voxwarp::params
