#include <fmt/format.h>

#include <cmath>

#include "core/error.h"
#include "options/components.h"
#include "options/shared_settings.h"
#include "params/series_files.h"
#include "params/transform_file.h"
#include "syntax/text.h"
#include "transforms/file_links.h"

namespace voxwarp::params {
namespace {

/// Entries, one a line. Numbers have no exponents, which some wrappers cannot read.
class Writer {
 public:
  Writer(const std::filesystem::path& file, const ResultSettings& result, const ImageSpaces& spaces)
      : file_(file), toml_(has_extension(file, ".toml")) {
    add_heading(version_comment(spaces.moving_grid || result.warp.fills_with_background ? 2 : 1));
  }

  bool is_toml() const { return toml_; }
  const std::filesystem::path& file() const { return file_; }
  void reserve(std::size_t numbers) { text_.reserve(24 * numbers + 4096); }
  void section(std::string_view title) { text_ += '\n' + comment(title); }

  void word(std::string_view key, std::string_view value) {
    if (!can_be_quoted(value)) fail(key, excerpt(value) + " cannot stand between quotes");
    text_ += toml_ ? fmt::format("{} = {:?}\n", key, value) : fmt::format("({} \"{}\")\n", key, value);
  }
  void flag(std::string_view key, bool value) {
    text_ += toml_ ? fmt::format("{} = {}\n", key, value) : fmt::format("({} \"{}\")\n", key, value);
  }
  void link(std::string_view key, const WrittenLink& link) {
    word(key, link.value);
    if (!link.comment.empty()) add_heading(link.comment);
  }

  void numbers(std::string_view key, std::span<const double> values) {
    constexpr double kLargestInteger = 1e18;  // Of TOML.
    const bool list = toml_ && values.size() != 1;
    text_ += toml_ ? fmt::format("{} = {}", key, list ? "[" : "") : fmt::format("({} ", key);
    for (const double& value : values) {
      if (!std::isfinite(value)) fail(key, "would hold a number that is not finite");
      if (&value != values.data()) text_ += toml_ ? ", " : " ";
      append_decimal(text_, value);
      if (toml_ && std::abs(value) > kLargestInteger) text_ += ".0";
    }
    text_ += !toml_ ? ")\n" : list ? "]\n" : "\n";
  }
  void number(std::string_view key, double value) { numbers(key, {&value, 1}); }
  void axes(std::string_view key, const Vec3& values, int dimension) {
    numbers(key, std::span(values.data(), dimension));
  }

  /// `fourth` is a further axis, at right angles to the others.
  void grid(const std::string& prefix, const Grid& grid, const std::optional<TimeAxis>& fourth = {},
            const Index3& start = {0, 0, 0}) {
    const int dimension = grid.dimension;
    const TimeAxis time = fourth.value_or(TimeAxis{});
    const auto with_time = [&](const Vec3& space, double last) {
      std::vector<double> values(space.data(), space.data() + dimension);
      if (fourth) values.push_back(last);
      return values;
    };
    numbers(prefix + "Size", with_time(to_vector(grid.size), static_cast<double>(time.count)));
    numbers(prefix + "Index", with_time(to_vector(start), 0));
    numbers(prefix + "Spacing", with_time(grid.spacing, time.spacing));
    numbers(prefix + "Origin",
            with_time(start == Index3{0, 0, 0} ? grid.origin.mm : grid.to_point({-to_vector(start)}).mm,
                      time.origin));
    std::vector<double> columns;
    for (int column = 0; column < dimension; ++column) {
      for (const double value : with_time(grid.direction.col(column), 0)) columns.push_back(value);
    }
    if (fourth) columns.insert(columns.end(), {0, 0, 0, 1});
    numbers(prefix + "Direction", columns);
  }

  std::string take() { return std::move(text_.insert(0, heading_)); }

 private:
  std::string comment(std::string_view text) const {
    return fmt::format("{} {}\n", toml_ ? "#" : "//", text);
  }
  void add_heading(std::string_view text) { heading_ += comment(text); }
  [[noreturn]] void fail(std::string_view key, std::string_view problem) const {
    throw OutputError(one_line(fmt::format("{}: {} {}", file_.string(), key, problem)));
  }

  std::filesystem::path file_;
  bool toml_;
  std::string heading_, text_;
};

Meaning meaning_of(const Link& link) {
  if (const auto* linear = std::get_if<LinearLink>(&link.shape)) return linear->kind;
  if (is_a<FieldLink>(link)) return Part::field;
  if (is_a<KernelLink>(link)) return Part::kernel_spline;
  return std::get<SplineLink>(link.shape).recursive ? Part::recursive_spline : Part::spline;
}

void write_shape(Writer& out, const LinearLink& link) {
  if (link.kind == LinearKind::translation) return;
  out.section("Centre");
  out.axes("CenterOfRotationPoint", link.centre.mm, link.dimension);
  if (link.kind == LinearKind::euler && link.dimension == 3) out.flag("ComputeZYX", link.zyx);
}

void write_shape(Writer& out, const SplineLink& link) {
  out.section("Control points");
  out.grid("Grid", link.lattice);
  out.number("BSplineTransformSplineOrder", link.order);
  out.flag("UseCyclicTransform", false);
}

void write_shape(Writer& out, const FieldLink& link) {
  out.section("Field");
  out.link("DeformationFieldFileName", write_data_link(out.file(), link.file));
  out.number("DeformationFieldInterpolationOrder", link.order);
}

void write_shape(Writer& out, const KernelLink& link) {
  const KernelOptions& options = link.spline->options();
  out.section("Landmarks");
  out.word("SplineKernelType", kernel_name(options.kind));
  out.number("SplineRelaxationFactor", options.relaxation);
  out.number("SplinePoissonRatio", options.poisson_ratio);
  std::vector<double> coordinates;
  for (const Point& point : link.spline->landmarks())
    coordinates.insert(coordinates.end(), point.mm.data(), point.mm.data() + link.spline->dimension());
  out.numbers("FixedImageLandmarks", coordinates);
}

/// The name that a series' files have for a component, if they have one.
std::string_view series_name(Role role, const Meaning& meaning) {
  for (const SeriesComponent& component : series_components()) {
    if (component.role == role && component.for_frame == component_name(role, meaning)) return component.name;
  }
  return component_name(role, meaning);
}

/// A B-spline over space and time lists one component after another, and time's last.
std::vector<double> listed_parameters(const Stack& stack) {
  if (stack.order == 0) return stack.parameters();
  const Grid& lattice = std::get<SplineLink>(stack.knots.front().shape).lattice;
  std::vector<double> values;
  for (int component = 0; component < lattice.dimension; ++component) {
    for (const Link& knot : stack.knots) {
      const auto first = knot.parameters().begin() + component * lattice.count();
      values.insert(values.end(), first, first + lattice.count());
    }
  }
  values.resize(values.size() + stack.knots.size() * lattice.count());
  return values;
}

void write_setting(Writer& out, const Link& link, const std::filesystem::path& initial, const Grid& grid,
                   const std::optional<TimeAxis>& fourth, const ResultSettings& result,
                   const Index3& start_index = {0, 0, 0}) {
  out.link(out.is_toml() ? kNewLinkKey : kLinkKey, write_link(out.file(), initial));
  out.word("HowToCombineTransforms", link.combination == Combination::compose ? "Compose" : "Add");

  out.section("Images");
  out.number("FixedImageDimension", fourth ? 4 : grid.dimension);
  out.number("MovingImageDimension", fourth ? 4 : grid.dimension);
  out.word("FixedInternalImagePixelType", name_of(result.fixed_internal_type));
  out.word("MovingInternalImagePixelType", name_of(result.warp.internal_type));
  out.grid("", grid, fourth, start_index);
  out.flag("UseDirectionCosines", result.use_direction_cosines);
}

void write_spaces(Writer& out, const ImageSpaces& spaces) {
  if (!spaces.moving_grid) return;
  const auto write_space = [&](const std::string& side, const io::SpaceInfo& space) {
    if (space.unit_mm) out.number(side + "ImageUnit", *space.unit_mm);
    if (space.qform_code != 1 || space.sform_code != 1)
      out.numbers(side + "ImageSpaceCodes", std::array{1.0 * space.qform_code, 1.0 * space.sform_code});
  };
  write_space("Fixed", spaces.fixed);
  out.grid("MovingImage", *spaces.moving_grid);
  write_space("Moving", spaces.moving);
}

/// transformix turns the view about the file's CenterOfRotationPoint, which is `centre`.
void write_rays(Writer& out, const RayOptions& rays, const Point& centre) {
  std::vector<double> view = rays.view.parameters;
  Eigen::Map<Vec3>(view.data() + 3) +=
      (rays.view.affine().matrix - Mat3::Identity()) * (centre.mm - rays.view.centre.mm);
  out.axes("FocalPoint", rays.source.mm, 3);
  out.numbers("PreParameters", view);
  out.number("Threshold", rays.threshold);
  if (rays.uses_geometry) out.flag("UseVolumeGeometry", true);
}

void write_result(Writer& out, const ResultSettings& result, bool of_series, const Point& centre = {}) {
  const WarpOptions& warp = result.warp;
  out.section("Resampling");
  out.word("ResampleInterpolator",
           (of_series ? series_name : component_name)(
               Role::resample_interpolator, warp.rays ? Meaning(Part::ray_cast) : warp.interpolation.kind));
  if (warp.rays) write_rays(out, *warp.rays, centre);
  out.number("FinalBSplineInterpolationOrder", warp.interpolation.spline_order());
  out.word("Resampler", component_name(Role::resampler, Part::resampler));
  out.number("DefaultPixelValue", warp.default_value);
  if (warp.fills_with_background) out.number("MovingImageBackground", warp.default_value);
  out.word("ResultImageFormat", result.format);
  if (!result.pixel_type_is_open) out.word("ResultImagePixelType", name_of(warp.pixel_type));
  out.flag("CompressResultImage", result.compress);
  // ResultImageName is left out, as by elastix: wrappers expect transformix to write result.*.
}

}  // namespace

std::string format_transform_file(const std::filesystem::path& file, const Link& link,
                                  const std::filesystem::path& initial, const Grid& grid,
                                  const ResultSettings& result, const std::filesystem::path& itk_file,
                                  const Index3& start_index, const ImageSpaces& spaces) {
  Writer out(file, result, spaces);
  out.word("Transform",
           component_name(Role::transform, itk_file.empty() ? meaning_of(link) : Part::itk_file));
  if (itk_file.empty()) {
    out.reserve(link.parameters().size());
    out.number("NumberOfParameters", static_cast<double>(link.parameters().size()));
    if (!link.parameters().empty()) out.numbers(kBulkKey, link.parameters());
  } else {
    out.word("TransformFileName", itk_file.filename().string());
  }
  write_setting(out, link, initial, grid, std::nullopt, result, start_index);
  write_spaces(out, spaces);

  if (itk_file.empty()) std::visit([&](const auto& shape) { write_shape(out, shape); }, link.shape);
  const auto* linear = itk_file.empty() ? std::get_if<LinearLink>(&link.shape) : nullptr;
  write_result(out, result, false,
               linear != nullptr && linear->kind != LinearKind::translation ? linear->centre : Point{});
  return out.take();
}

std::string format_stack_file(const std::filesystem::path& file, const Stack& stack,
                              const std::filesystem::path& initial, const SeriesGrid& grid,
                              const ResultSettings& result, const ImageSpaces& spaces) {
  const Link& knot = stack.knots.front();
  const std::vector<double> parameters = listed_parameters(stack);
  Writer out(file, result, spaces);
  out.reserve(parameters.size());
  out.word("Transform", stack.order == 0 ? series_name(Role::transform, meaning_of(knot))
                                         : component_name(Role::transform, Part::spline));
  out.number("NumberOfParameters", static_cast<double>(parameters.size()));
  out.numbers(kBulkKey, parameters);
  write_setting(out, knot, initial, grid.stated, grid.fourth, result);
  write_spaces(out, spaces);
  if (stack.order == 0) {
    std::visit([&](const auto& shape) { write_shape(out, shape); }, knot.shape);
    out.section("Frames");
    out.number("NumberOfSubTransforms", static_cast<double>(stack.time.count));
    out.number("StackOrigin", stack.time.origin);
    out.number("StackSpacing", stack.time.spacing);
  } else {
    const SeriesGrid lattice = SeriesGrid::of(std::get<SplineLink>(knot.shape).lattice, stack.time);
    out.section("Control points");
    out.grid("Grid", lattice.stated, lattice.fourth);
    out.number("BSplineTransformSplineOrder", stack.order);
    out.flag("UseCyclicTransform", stack.cyclic);
  }
  write_result(out, result, true);
  return out.take();
}

}  // namespace voxwarp::params
