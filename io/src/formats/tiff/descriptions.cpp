// The descriptions that are plain text: ImageJ's lines, Aperio's fields and tifffile's shape.
#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "formats/tiff/tiff.h"
#include "io/units.h"

namespace voxwarp::io {
namespace {

/// The text from after `opening` up to any of `closings`.
std::string_view text_after(std::string_view text, std::string_view opening, std::string_view closings) {
  const std::size_t at = text.find(opening);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + opening.size());
  return trimmed(text.substr(0, text.find_first_of(closings)));
}

std::optional<double> positive_length(std::string_view word, double scale = 1) {
  const std::optional<double> number = to_number(word);
  return number && std::isnormal(*number) ? std::optional(std::abs(*number) * scale) : std::nullopt;
}

}  // namespace

std::int64_t stack_count(const std::filesystem::path& file, std::string_view name, std::string_view text) {
  const double count = text.empty() ? 1 : finite_number(text).value_or(0);
  if (count < 1 || count > kMaxAxisVoxels || count != std::floor(count))
    refuse_input(file, "is corrupt: its description has {} for {}", excerpt(text), name);
  return static_cast<std::int64_t>(count);
}

std::int64_t plane_number(const TiffStack& stack, std::string_view order, std::int64_t channel,
                          std::int64_t slice, std::int64_t time) {
  std::int64_t number = 0;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    number *= *axis == 'C' ? stack.channels : *axis == 'T' ? stack.times : stack.slices.value_or(1);
    number += *axis == 'C' ? channel : *axis == 'T' ? time : slice;
  }
  return number;
}

TiffStack imagej_stack(const std::filesystem::path& file, const TiffListing& tiff) {
  const auto value = [&](const std::string& key) {
    return text_after(tiff.description, fmt::format("\n{}=", key), "\r\n");
  };
  const auto count = [&](const std::string& key) { return stack_count(file, key, value(key)); };
  TiffStack stack{.channels = count("channels"), .times = count("frames")};
  // The channels of RGB pages are sometimes counted too.
  const std::int64_t pages = value("images").empty() ? std::ssize(tiff.pages) : count("images");
  if (stack.channels == tiff.pages[0].shape.channels && count("slices") * stack.times == pages)
    stack.channels = 1;
  if (!value("slices").empty() && count("slices") * stack.channels * stack.times >= pages) {
    stack.slices = count("slices");
  } else if (!value("images").empty() || stack.channels * stack.times > 1) {
    stack.slices = divide_up(pages, stack.channels * stack.times);
  }

  stack.unit_mm = millimetres_in(value("unit"));
  const auto in_unit = [&](const std::string& key) {
    return stack.unit_mm ? millimetres_in(value(key)).value_or(*stack.unit_mm) / *stack.unit_mm : 1;
  };
  const auto [x, y] = tiff.resolution.value_or(std::array{1.0, 1.0});
  stack.spacing = {1 / x, in_unit("yunit") / y, positive_length(value("spacing"), in_unit("zunit"))};
  for (int a = 0; a < 3; ++a)
    stack.origin_voxels[a] = 0 - finite_number(value("xyz"[a] + std::string("origin"))).value_or(0);
  stack.frame_seconds = positive_length(value("finterval"), seconds_in(value("tunit")).value_or(1));
  return stack;
}

TiffStack aperio_stack(const TiffListing& tiff) {
  std::string digits(text_after(tiff.description, "|MPP =", "|"));
  std::ranges::replace(digits, ',', '.');  // Some scanners follow their locale.
  const std::optional<double> microns = positive_length(digits);
  return {.unit_mm = microns ? std::optional(1e-3) : std::nullopt, .spacing = {microns, microns}};
}

// tifffile saves an array of any shape as pages, such as {"shape": [2, 6, 32, 48], "axes": "CZYX"}.
TiffStack tifffile_stack(const std::filesystem::path& file, const TiffListing& tiff) {
  const std::string_view shape = text_after(tiff.description, "\"shape\": [", "]");
  std::string numbers(shape);
  std::ranges::replace(numbers, ',', ' ');
  std::vector<std::int64_t> sizes;
  for (const std::string_view word : split_words(numbers))
    sizes.push_back(stack_count(file, "its shape", word));
  std::string axes = upper_case(text_after(tiff.description, "\"axes\": \"", "\""));
  axes.resize(sizes.size(), 'Q');
  const TiffShape& page = tiff.pages[0].shape;
  // The last axes lie within a page.
  for (std::int64_t left = page.width * page.height * page.channels; !sizes.empty() && left > 1;
       sizes.pop_back())
    left /= sizes.back();

  TiffStack stack{.order = ""};
  std::int64_t pages = 1;
  for (std::size_t a = sizes.size(); a-- > 0;) {
    if (sizes[a] == 1) continue;
    const bool named = std::string_view("CZT").find(axes[a]) != std::string_view::npos;
    const bool plain = axes[a] == 'Q' || axes[a] == 'I';
    const char axis = named ? axes[a] : !stack.slices && axes.find('Z') == std::string::npos ? 'Z' : 'T';
    if ((!named && !plain) || stack.order.find(axis) != std::string::npos) {
      refuse_input(file,
                   "holds an array of the shape [{}], whose axes are not channels, slices and times; save it "
                   "as an ImageJ hyperstack or OME-TIFF",
                   one_line(shape));
    }
    if (!named && axis == 'T')
      stack.warnings.push_back(about(file, "does not name its axes; the first is taken as time"));
    stack.order += axis;
    (axis == 'C' ? stack.channels : axis == 'T' ? stack.times : stack.slices.emplace()) = sizes[a];
    pages *= sizes[a];
  }
  if (pages == 1) return {};  // Planes that were appended one by one.
  stack.slices = stack.slices.value_or(1);
  return stack;
}

// With a count of `images`, ImageJ would take the pixels of all pages to follow each other without a gap.
void describe_for_imagej(const ImageHeader& header, TiffOutput& output) {
  const Grid& grid = header.grid;
  const bool planar_series = header.space.planes_are_times && !header.time;
  const std::int64_t slices = planar_series ? 1 : grid.size[2],
                     frames = planar_series ? grid.size[2] : header.frames();
  std::string& text = output.description = "ImageJ=1.11a\n";
  if (output.pages_in_plane > 1) text += fmt::format("channels={}\nmode=grayscale\n", output.pages_in_plane);
  if (slices > 1) text += fmt::format("slices={}\n", slices);
  if (frames > 1)
    text += fmt::format("frames={}\nfinterval={}\n", frames,
                        header.time ? header.time->spacing : grid.spacing[2]);
  if (output.pages_in_plane > 1 || (slices > 1 && frames > 1)) text += "hyperstack=true\n";

  // Centimetres mean the same to ImageJ and to the resolution tags, and so to ITK.
  const double stated = header.space.unit_mm.value_or(0);
  const auto [name, unit_mm] = stated == 0     ? std::pair("pixel", 1.0)
                               : stated < 1e-4 ? std::pair("nm", 1e-6)
                               : stated < 1    ? std::pair("micron", 1e-3)
                                               : std::pair("cm", 10.0);
  text += fmt::format("unit={}\n", name);
  if (slices > 1) text += fmt::format("spacing={:.12g}\n", grid.spacing[2] / unit_mm);
  for (int a = 0; a < (slices > 1 ? 3 : 2); ++a) {
    if (grid.origin.mm[a] != 0)
      text += fmt::format("{}origin={:.12g}\n", "xyz"[a], -grid.origin.mm[a] / grid.spacing[a]);
  }
  output.unit = unit_mm == 10 ? TiffUnit::centimetre : TiffUnit::none;
  output.resolution = {unit_mm / grid.spacing[0], unit_mm / grid.spacing[1]};
}

}  // namespace voxwarp::io
