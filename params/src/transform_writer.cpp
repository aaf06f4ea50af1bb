#include <fmt/format.h>

#include <cmath>

#include "components.h"
#include "core/error.h"
#include "file_links.h"
#include "params/transform_file.h"
#include "shared_settings.h"
#include "text.h"

namespace voxwarp::params {
namespace {

/// Entries, one a line. Numbers have no exponents, which some wrappers cannot read.
class Writer {
 public:
  Writer(const std::filesystem::path& file, std::string heading)
      : file_(file.string()), text_(std::move(heading)) {}

  void reserve(std::size_t numbers) { text_.reserve(24 * numbers + 4096); }
  void section(std::string_view title) { text_ += fmt::format("\n// {}\n", title); }

  void word(std::string_view key, std::string_view value) {
    if (!can_be_quoted(value)) fail(key, excerpt(value) + " cannot stand between quotes");
    text_ += fmt::format("({} \"{}\")\n", key, value);
  }
  void flag(std::string_view key, bool value) { word(key, value ? "true" : "false"); }

  void numbers(std::string_view key, std::span<const double> values) {
    text_.append("(").append(key);
    for (const double value : values) {
      if (!std::isfinite(value)) fail(key, "would hold a number that is not finite");
      text_ += ' ';
      append_decimal(text_, value);
    }
    text_ += ")\n";
  }
  void number(std::string_view key, double value) { numbers(key, {&value, 1}); }
  void axes(std::string_view key, const Vec3& values, int dimension) {
    numbers(key, std::span(values.data(), dimension));
  }

  void grid(const std::string& prefix, const Grid& grid) {
    const int dimension = grid.dimension;
    axes(prefix + "Size", to_vector(grid.size), dimension);
    axes(prefix + "Index", Vec3::Zero(), dimension);
    axes(prefix + "Spacing", grid.spacing, dimension);
    axes(prefix + "Origin", grid.origin.mm, dimension);
    std::vector<double> columns;
    for (int column = 0; column < dimension; ++column) {
      for (int row = 0; row < dimension; ++row) columns.push_back(grid.direction(row, column));
    }
    numbers(prefix + "Direction", columns);
  }

  std::string take() { return std::move(text_); }

 private:
  [[noreturn]] void fail(std::string_view key, std::string_view problem) const {
    throw OutputError(one_line(fmt::format("{}: {} {}", file_, key, problem)));
  }

  std::string file_;
  std::string text_;
};

Meaning meaning_of(const Link& link) {
  if (const auto* linear = std::get_if<LinearLink>(&link.shape)) return linear->kind;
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

void write_result(Writer& out, const ResultSettings& result) {
  const WarpOptions& warp = result.warp;
  out.section("Resampling");
  out.word("ResampleInterpolator", component_name(Role::resample_interpolator, warp.interpolation.kind));
  out.number("FinalBSplineInterpolationOrder", warp.interpolation.spline_order());
  out.word("Resampler", component_name(Role::resampler, Part::resampler));
  out.number("DefaultPixelValue", warp.default_value);
  out.word("ResultImageFormat", result.format);
  out.word("ResultImagePixelType", pixel_type_name(warp.pixel_type));
  out.flag("CompressResultImage", result.compress);
  // ResultImageName is left out, as by elastix: wrappers expect transformix to write result.*.
}

}  // namespace

std::string format_transform_file(const std::filesystem::path& file, const Link& link,
                                  const std::filesystem::path& initial, const Grid& grid,
                                  const ResultSettings& result) {
  const WrittenLink initial_link = write_link(file, initial);
  Writer out(file, initial_link.heading);
  out.reserve(link.parameters().size());
  out.word("Transform", component_name(Role::transform, meaning_of(link)));
  out.number("NumberOfParameters", static_cast<double>(link.parameters().size()));
  out.numbers(kBulkKey, link.parameters());
  out.word(kLinkKey, initial_link.value);
  out.word("HowToCombineTransforms", link.combination == Combination::compose ? "Compose" : "Add");

  out.section("Images");
  out.number("FixedImageDimension", grid.dimension);
  out.number("MovingImageDimension", grid.dimension);
  out.word("FixedInternalImagePixelType", pixel_type_name(result.fixed_internal_type));
  out.word("MovingInternalImagePixelType", pixel_type_name(result.warp.internal_type));
  out.grid("", grid);
  out.flag("UseDirectionCosines", result.use_direction_cosines);

  std::visit([&](const auto& shape) { write_shape(out, shape); }, link.shape);
  write_result(out, result);
  return out.take();
}

}  // namespace voxwarp::params
