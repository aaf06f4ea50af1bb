#include "core/text.h"
#include "formats/nrrd/nrrd.h"
#include "formats/pixel_names.h"
#include "formats/text_numbers.h"

namespace voxwarp::io {
namespace {

std::string nrrd_channel_kind(const ImageHeader& header) {
  if (header.colour && header.channels > 2) return header.channels == 3 ? "RGB-color" : "RGBA-color";
  if (header.values.content == Content::tensors)
    return fmt::format("{}D-symmetric-matrix", header.grid.dimension);
  return header.values.content == Content::labels ? "list" : "vector";
}

/// The frames of a `sequence` are a list outside space, as 3D Slicer has them, instead of its fourth axis.
std::string nrrd_header(const ImageHeader& header, const VolumeLayout& layout, bool sequence) {
  const Grid& grid = header.grid;
  ImageHeader spatial = header;
  if (sequence) spatial.time.reset();
  const int axes = axis_count(spatial);
  const TimeAxis time = header.time.value_or(TimeAxis{});
  const bool vector = header.channels > 1;
  const int all_axes = axis_count(header) + (vector ? 1 : 0);
  const auto columns = [&](const Mat3& matrix, double in_time) {
    std::string text;
    for (int a = 0; a < grid.dimension; ++a)
      text += fmt::format(" ({})", axis_numbers(spatial, matrix.col(a), 0, ","));
    return spatial.time ? text + fmt::format(" (0,0,0,{})", in_time) : text;
  };
  std::string text =
      fmt::format("NRRD0004\ntype: {}\ndimension: {}\n", names_of(header.pixel_type).nrrd, all_axes);
  text += axes == 3 ? "space: left-posterior-superior\n" : fmt::format("space dimension: {}\n", axes);
  text += fmt::format("sizes: {}{}\n", vector ? fmt::format("{} ", header.channels) : "", axis_sizes(header));
  text += fmt::format("space directions:{}{}{}\n", vector ? " none" : "",
                      columns(grid.index_to_point().matrix, time.spacing), sequence ? " none" : "");
  text += vector ? "kinds: " + nrrd_channel_kind(header) : "kinds:";
  for (int a = 0; a < axes; ++a) text += " domain";
  if (sequence) text += " list";
  text += fmt::format("\nendian: {}\n", std::endian::native == std::endian::big ? "big" : "little");
  text += fmt::format("encoding: {}\n", layout.compression == Compression::gzip ? "gzip" : "raw");
  text += fmt::format("space origin: ({})\n", axis_numbers(spatial, grid.origin.mm, time.origin, ","));
  if (header.values.content == Content::vectors || header.values.content == Content::tensors)
    text += fmt::format("measurement frame:{}\n", columns(header.values.frame_on(grid), 1));
  for (const std::string& line : header.values.segments) text += one_line(line) + "\n";
  if (sequence) {
    text += fmt::format("axis {0} index type:=numeric\naxis {0} index values:=", all_axes - 1);
    for (std::int64_t frame = 0; frame < time.count; ++frame)
      text += fmt::format("{}{}", time.at(frame), frame + 1 < time.count ? " " : "\n");
  }
  return text + (layout.data_file == layout.header_file
                     ? "\n"
                     : fmt::format("data file: {}\n", layout.data_file.filename().string()));
}

VolumeLayout nrrd_layout(const std::filesystem::path& file, const ImageHeader& header, bool compress) {
  VolumeLayout layout{.header_file = file, .compression = compress ? Compression::gzip : Compression::none};
  if (has_extension(file, ".nhdr")) layout.data_file = sibling(file, compress ? ".raw.gz" : ".raw");
  layout.header = [=](std::int64_t) {
    return nrrd_header(header, layout, header.time && has_extension(file, ".seq.nrrd"));
  };
  return layout;
}

}  // namespace

Format nrrd_format() {
  return {.name = "NRRD",
          .extensions = {".seq.nrrd", ".seg.nrrd", ".nrrd", ".nhdr"},
          .recognises = [](std::string_view start) { return start.starts_with("NRRD000"); },
          .inspect = inspect_nrrd,
          .names_other_files = true,
          .declares_more = true,
          .layout = nrrd_layout,
          .stored_values =
              [](const ImageHeader& header) {
                ValueInfo values = header.values;
                values.lower_triangle = false;
                if (values.content != Content::tensors)
                  values.frame = Mat3::Identity();  // As ITK would take them.
                return values;
              }};
}

}  // namespace voxwarp::io
