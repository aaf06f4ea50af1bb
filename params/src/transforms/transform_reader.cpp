#include "transforms/transform_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/error.h"
#include "core/limits.h"
#include "exchange/itk_transform.h"
#include "io/image_file.h"
#include "options/audit.h"
#include "options/components.h"
#include "options/shared_settings.h"
#include "params/key_values.h"
#include "syntax/text.h"
#include "transforms/file_links.h"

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

/// That of an image. A file that has none lacks its Size, or gives zeros.
std::optional<IndexedGrid> read_image_grid(const Lookup& lookup, const std::string& prefix) {
  const IndexedGrid image = read_grid(lookup, prefix);
  const Index3& size = image.grid.size;
  const Entry* entry = lookup.entry(prefix + "Size");
  if (entry == nullptr || std::count(size.begin(), size.end(), 0) == lookup.dimension()) return std::nullopt;
  if (product(size) == 0) lookup.document().fail(*entry, "has a 0; give at least one voxel on each axis");
  if (size[0] * size[1] > kMaxPlaneVoxels || product(size) > kMaxImageVoxels) {
    lookup.document().fail(*entry, fmt::format("is too large; the limits are {} voxels a plane and {} in all",
                                               kMaxPlaneVoxels, kMaxImageVoxels));
  }
  return image;
}

io::SpaceInfo read_space(const Lookup& lookup, const std::string& side) {
  io::SpaceInfo space;
  lookup.read(side + "ImageUnit", space.unit_mm);
  if (const std::vector<Value> codes = lookup.list(side + "ImageSpaceCodes", 2); !codes.empty()) {
    space.qform_code = codes[0].as<int>();
    space.sform_code = codes[1].as<int>();
  }
  return space;
}

void read_images(const Lookup& lookup, TransformFile& result) {
  if (const auto output = read_image_grid(lookup, "")) {
    result.grid = output->grid;
    result.start_index = output->start;
  }
  result.spaces = {.fixed = read_space(lookup, "Fixed"), .moving = read_space(lookup, "Moving")};
  if (const auto moving = read_image_grid(lookup, "MovingImage")) result.spaces.moving_grid = moving->grid;
}

std::vector<double> read_binary_parameters(Document& document, const Entry& entry) {
  if (entry.values.size() != 1 || !entry.numbers.empty()) {
    document.fail(entry, "must name one file, as UseBinaryFormatForTransformationParameters is on");
  }
  const std::string bytes =
      read_bytes(document.note_file(find_data_file(document, entry)), kMaxDataFileBytes);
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
  std::vector<double> numbers = read_bulk_numbers(lookup);
  if (std::ssize(numbers) != count) {
    document.fail(*document.find(kBulkKey),
                  fmt::format("has {} values, but {} needs {}", numbers.size(), owner, count));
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
  if (lookup.flag("UseCyclicTransform", false))
    refuse_series(lookup.document(), *lookup.entry("UseCyclicTransform"));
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

KernelLink read_kernel_link(const Lookup& lookup) {
  const int dimension = lookup.dimension();
  const Entry& entry = lookup.document().require("FixedImageLandmarks", "0 0 0");
  const std::vector<Value> coordinates = lookup.list("FixedImageLandmarks");
  const std::int64_t count = std::ssize(coordinates) / dimension;
  if (count * dimension != std::ssize(coordinates) || count > kMaxKernelLandmarks) {
    lookup.document().fail(entry, fmt::format("has {} values; give {} for each of at most {} points",
                                              coordinates.size(), dimension, kMaxKernelLandmarks));
  }
  std::vector<Point> landmarks(count);
  for (int i = 0; i < count * dimension; ++i)
    landmarks[i / dimension].mm[i % dimension] = coordinates[i].real();
  std::vector<double> targets =
      read_parameters(lookup, count * dimension, "this list of FixedImageLandmarks");
  return {std::make_shared<KernelSpline>(read_kernel_options(lookup), dimension, std::move(landmarks)),
          std::move(targets)};
}

/// A file that holds a link's data, and what came of reading it.
template <class Read>
auto read_named(const Lookup& lookup, std::string_view key, TransformFile& result, Read read) {
  Document& document = lookup.document();
  const Entry& entry = document.require(key, "\"file\"");
  const std::filesystem::path file = follow_data_link(document, entry);
  for (const std::filesystem::path& part : io::files_of(file)) result.files.push_back(part);
  auto [data, dimension, warnings] = read(file);
  if (dimension != lookup.dimension())
    document.fail(entry,
                  fmt::format("names a {}D transform, but the run is {}D", dimension, lookup.dimension()));
  result.warnings.insert(result.warnings.end(), warnings.begin(), warnings.end());
  return std::move(data);
}

FieldLink read_field_link(const Lookup& lookup, TransformFile& result) {
  return read_named(lookup, "DeformationFieldFileName", result, [&](const std::filesystem::path& file) {
    const io::LoadedField loaded = io::read_field(file, io::Calibration::itk_in_plane);
    loaded.field->grid = as_seen(lookup, loaded.field->grid);
    FieldLink link{loaded.field, 0, file.string()};
    lookup.read("DeformationFieldInterpolationOrder", link.order);
    return std::tuple(link, loaded.field->grid.dimension, loaded.warnings);
  });
}

/// One link, unless the file refers to a composite of ITK's.
Chain read_links(const Lookup& lookup, TransformFile& result) {
  const Meaning transform = read_component(lookup.document(), Role::transform);
  check_dimensions(lookup);
  Chain links(1);
  if (const auto* kind = std::get_if<LinearKind>(&transform)) {
    links[0].shape = read_linear_link(lookup, *kind);
  } else if (transform == Meaning(Part::kernel_spline)) {
    links[0].shape = read_kernel_link(lookup);
  } else if (transform == Meaning(Part::field)) {
    links[0].shape = read_field_link(lookup, result);
  } else if (transform == Meaning(Part::itk_file)) {
    links = read_named(lookup, "TransformFileName", result, [](const std::filesystem::path& file) {
      exchange::ItkTransform itk = exchange::read_itk_transform(file);
      if (itk.chain.empty())
        itk.chain.push_back({LinearLink::identity(LinearKind::translation, itk.dimension)});
      return std::tuple(std::move(itk.chain), itk.dimension, itk.warnings);
    });
  } else {
    links[0].shape = read_spline_link(lookup, transform == Meaning(Part::recursive_spline));
  }
  links[0].combination = read_combination(lookup);
  audit_keys(lookup.document(), FileKind::transform);
  return links;
}

int read_dimension(Document& document) {
  read_component(document, Role::transform);  // A file that is no transform at all should hear that first.
  if (document.find(kBulkKey) == nullptr && document.find("Optimizer") != nullptr)
    document.fail(0, "is a parameter file; give the TransformParameters file that a registration wrote");
  const Entry& entry = document.require("FixedImageDimension", "3");
  const int dimension = Lookup(document, 3).find(entry.key)->as<int>();
  if (dimension == 4) refuse_series(document, entry);
  return dimension;
}

/// Adds the document's links to the end of `result.chain`, last first, and gives the file that it links to.
std::optional<std::filesystem::path> add_link(Document& document, std::vector<std::filesystem::path>& visited,
                                              TransformFile& result) {
  Chain links = read_links(Lookup(document, result.dimension), result);
  visited.push_back(document.file());
  result.files.insert(result.files.end(), document.named_files().begin(), document.named_files().end());
  const auto initial = follow_link(document);
  if (initial && links.size() > 1 && links[0].combination == Combination::add) {
    document.fail(*document.find("HowToCombineTransforms"),
                  R"(cannot add a composite transform; use "Compose")");
  }
  result.chain.insert(result.chain.end(), std::make_move_iterator(links.rbegin()),
                      std::make_move_iterator(links.rend()));
  const std::vector<std::string> warnings = document.warnings();
  result.warnings.insert(result.warnings.end(), warnings.begin(), warnings.end());
  if (!initial) return std::nullopt;
  check_link(document, *initial, visited, result.chain.size());
  return initial->file;
}

/// All but the chain.
TransformFile read_outermost(Document& document, int dimension) {
  TransformFile result{.dimension = dimension != 0 ? dimension : read_dimension(document)};
  const Lookup lookup(document, result.dimension);
  check_dimensions(lookup);
  read_images(lookup, result);
  result.result = read_result_settings(lookup);
  result.device = read_device(lookup);
  result.keys = key_lines(document);
  return result;
}

/// Adds the document's links and all before them, and puts the chain in order.
void finish_chain(Document& document, TransformFile& result) {
  std::vector<std::filesystem::path> visited;
  for (auto next = add_link(document, visited, result); next;) {
    Document initial(*next, kMaxDataFileBytes);
    next = add_link(initial, visited, result);
  }
  std::reverse(result.chain.begin(), result.chain.end());
  result.files.insert(result.files.begin(), visited.begin(), visited.end());
}

}  // namespace

std::vector<double> read_bulk_numbers(const Lookup& lookup) {
  Document& document = lookup.document();
  const Entry& entry = document.require(kBulkKey, "0 0 0");
  const bool binary = lookup.flag("UseBinaryFormatForTransformationParameters", false);
  if (!binary && !entry.values.empty()) document.fail(entry, not_a_number(entry.values[0]));
  return binary ? read_binary_parameters(document, entry) : document.take_numbers();
}

void check_link(const Document& document, const FollowedLink& link,
                std::span<const std::filesystem::path> visited, std::size_t links) {
  for (const std::filesystem::path& file : visited) {
    if (std::error_code ignored; std::filesystem::equivalent(file, link.file, ignored)) {
      document.fail(*link.entry, fmt::format("leads back to {}, so the chain loops; end it with "
                                             "\"NoInitialTransform\"",
                                             file.string()));
    }
  }
  if (links >= kMaxChainLinks) {
    document.fail(*link.entry, fmt::format("takes the chain past {} transforms", kMaxChainLinks));
  }
}

TransformFile read_transform_file(const std::filesystem::path& file, int dimension) {
  Document outermost(file, kMaxDataFileBytes);
  return read_chain(outermost, dimension);
}

TransformFile read_chain(Document& outermost, int dimension) {
  TransformFile result = read_outermost(outermost, dimension);
  finish_chain(outermost, result);
  return result;
}

TransformFile parse_transforms(std::span<const KeyValues> chain) {
  if (chain.empty() || chain.size() > kMaxChainLinks)
    throw InputError(fmt::format("a transform needs 1 to {} maps", kMaxChainLinks));
  Document document(chain.back());
  TransformFile result = read_outermost(document, 0);
  for (std::size_t i = chain.size() - 1; i > 0; document = Document(chain[--i])) {
    const Chain links = read_links(Lookup(document, result.dimension), result);
    result.chain.insert(result.chain.end(), links.rbegin(), links.rend());
    const std::vector<std::string> warnings = document.warnings();
    result.warnings.insert(result.warnings.end(), warnings.begin(), warnings.end());
  }
  finish_chain(document, result);
  return result;
}

}  // namespace voxwarp::params
