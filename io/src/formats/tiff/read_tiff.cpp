// TIFF has no slice spacing of its own. ImageJ and OME-TIFF put one in the first page's description.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "reading/inspect.h"
#include "module_calls.h"
#include "formats/tiff/tiff_module.h"
#include "formats/tiff/tiff_structure.h"
#include "core/text.h"

namespace voxwarp::io {
namespace {

/// What a description says about the pages.
struct Stack {
  std::optional<double> x, y, z;  ///< A voxel's size, in `unit`.
  std::string unit;
  double slices = 0;  ///< 0 if it does not say.
  double others = 1;  ///< Channels and times that have pages of their own.
};

std::optional<double> millimetres_in(std::string_view unit) {
  static const std::map<std::string_view, double> kUnits{
      {"nm", 1e-6},       {"um", 1e-3},      {"\u00b5m", 1e-3}, {"\u03bcm", 1e-3},
      {"\\u00B5m", 1e-3}, {"&#181;m", 1e-3}, {"micron", 1e-3},  {"microns", 1e-3},
      {"mm", 1},          {"cm", 10},        {"inch", 25.4},    {"m", 1e3}};
  const auto found = kUnits.find(unit);
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

/// The text from after `opening` up to any of `closings`.
std::string_view text_after(std::string_view text, const std::string& opening, std::string_view closings) {
  const std::size_t at = text.find(opening);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + opening.size());
  return text.substr(0, text.find_first_of(closings));
}

std::optional<double> length_in(std::string_view unit, std::string_view word, std::string_view own_unit) {
  const std::optional<double> number = to_number(word);
  if (!number || !std::isnormal(*number)) return std::nullopt;
  if (own_unit.empty() || own_unit == unit) return std::abs(*number);
  const std::optional<double> from = millimetres_in(own_unit);
  const std::optional<double> to = millimetres_in(unit);
  return from && to ? std::optional(std::abs(*number) * *from / *to) : std::nullopt;
}

Stack imagej_stack(const TiffDescription& tiff) {
  const auto value = [&](const std::string& key) { return text_after(tiff.text, "\n" + key + "=", "\r\n"); };
  const auto count = [&](const std::string& key) { return to_number(value(key)).value_or(1); };
  Stack stack{1 / tiff.resolution[0], 1 / tiff.resolution[1]};
  stack.unit = value("unit");
  stack.z = length_in(stack.unit, value("spacing"), value("zunit"));
  stack.others = count("channels") * count("frames");
  stack.slices = to_number(value("images")).value_or(0) / stack.others;
  return stack;
}

Stack ome_stack(const TiffDescription& tiff) {
  const std::string pixels = " " + std::string(text_after(tiff.text, "Pixels ", ">"));
  const auto value = [&](const std::string& key) { return text_after(pixels, " " + key + "=\"", "\""); };
  const auto count = [&](const std::string& key) { return to_number(value(key)).value_or(1); };
  const auto unit = [&](const std::string& key) {
    return value(key + "Unit").empty() ? "um" : value(key + "Unit");
  };
  const std::string_view common = unit("PhysicalSizeX");
  const auto length = [&](const std::string& key) { return length_in(common, value(key), unit(key)); };
  return {length("PhysicalSizeX"), length("PhysicalSizeY"),
          length("PhysicalSizeZ"), std::string(common),
          count("SizeZ"),          std::max(count("SizeC") / tiff.header.channels, 1.0) * count("SizeT")};
}

/// The factor from the description's unit to the grid's, if its x and y are the grid's in either.
std::optional<double> scale_to_grid(const Stack& stack, const Grid& grid) {
  constexpr double kSame = 1e-3;
  if (!stack.x || !stack.y) return std::nullopt;
  for (const double scale : {millimetres_in(stack.unit).value_or(1), 1.0}) {
    if (std::abs(*stack.x * scale / grid.spacing[0] - 1) < kSame &&
        std::abs(*stack.y * scale / grid.spacing[1] - 1) < kSame) {
      return scale;
    }
  }
  return std::nullopt;
}

/// The spacing in x and y stays ITK's, so that parameter and transform files mean what they do to elastix.
void apply_stack(const std::filesystem::path& file, const Stack& stack, Inspection& found) {
  Grid& grid = found.header.grid;
  const auto pages = static_cast<double>(grid.size[2]);
  if (stack.slices > 1 && stack.others > 1) {
    refuse_input(file, "has {} slices for each of {} channels or times; save one stack as a file of its own",
                 stack.slices, stack.others);
  }
  if (stack.slices > pages) {
    refuse_input(file,
                 "describes {} slices, but has pages for {}; save it as one ordinary TIFF or BigTIFF stack",
                 stack.slices, pages);
  }
  const std::optional<double> scale = scale_to_grid(stack, grid);
  const bool has_z = grid.dimension == 3 && stack.z && stack.others <= 1;
  if (has_z && scale) grid.spacing[2] = *stack.z * *scale;

  const std::string taken =
      fmt::format("{:.6g}", fmt::join(grid.spacing.data(), grid.spacing.data() + grid.dimension, " x "));
  if (grid.dimension == 3 && stack.others > 1) {
    found.warnings.push_back(
        about(file, "its pages are channels or times, but are taken as slices, as in ITK"));
  } else if (stack.x && stack.y && !scale) {
    found.warnings.push_back(about(file,
                                   "its description gives a spacing of {:.6g} x {:.6g}{} {}, which its "
                                   "resolution tags do not; {} is used, as in ITK",
                                   *stack.x, *stack.y, has_z ? fmt::format(" x {:.6g}", *stack.z) : "",
                                   stack.unit.empty() ? "units" : stack.unit, taken));
  } else if (grid.dimension == 3 && !(has_z && scale)) {
    found.warnings.push_back(
        about(file, "has no slice spacing in the unit of x and y, so its spacing is taken as {}", taken));
  }
}

}  // namespace

const TiffModule& tiff_module() { return module_table<TiffModule>("tiff", "voxwarp_tiff"); }

Inspection inspect_tiff(const InputFile& file) {
  check_tiff(file);
  const auto decode = [path = file.path()](std::span<std::byte> pixels) {
    return reading(path, [&] { return tiff_module().decode(path, pixels); });
  };
  const TiffDescription tiff = decode({});
  Inspection found{checked_header(file.path(), tiff.header), decoded_by(tiff.header.pixel_type, decode)};
  const Stack stack = tiff.text.starts_with("ImageJ=")              ? imagej_stack(tiff)
                      : tiff.text.find("<OME") != std::string::npos ? ome_stack(tiff)
                                                                    : Stack{};
  apply_stack(file.path(), stack, found);
  return found;
}

}  // namespace voxwarp::io
