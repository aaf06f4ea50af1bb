#include "core/text.h"
#include "formats/tiff/tiff.h"
#include "writing/writers.h"

namespace voxwarp::io {
namespace {

bool is_ome_name(const std::filesystem::path& file) { return has_extension(file.stem(), ".ome"); }

/// A plain picture stays one. So does whatever the programs that stand in for elastix's write.
bool needs_imagej(const ImageHeader& header) {
  return header.space.unit_mm || header.time || header.space.planes_are_times || header.values.hyperstack;
}

std::unique_ptr<ImageWriter> open_tiff(const std::filesystem::path& file, const ImageHeader& header,
                                       bool compress) {
  const Grid& grid = header.grid;
  const bool apart = !header.colour && (is_ome_name(file) || header.values.hyperstack || header.time);
  TiffOutput output{
      .shape = {grid.size[0], grid.size[1], apart ? 1 : header.channels, header.pixel_type, header.colour},
      .planes = grid.size[2] * header.frames(),
      .pages_in_plane = apart ? header.channels : 1,
      .resolution = {kInchMm / grid.spacing[0], kInchMm / grid.spacing[1]},
      .compress = compress,
      .big = !extension_of(file).starts_with(".tif")};
  if (is_ome_name(file)) {
    describe_for_ome(header, output);
  } else if (needs_imagej(header)) {
    describe_for_imagej(header, output);
  }
  return gather_image(file, header, [output](PendingFile& pending, const std::byte* pixels) {
    const TiffModule& tiff = tiff_module();
    try {
      tiff.write(pending.hidden_path(), output, pixels);
    } catch (const std::runtime_error& error) {
      refuse_output(pending.destination(), "{}", error.what());
    }
  });
}

std::vector<std::string_view> tiff_losses(const std::filesystem::path& file, const ImageHeader& header) {
  if (!is_ome_name(file) && needs_imagej(header)) return lost_direction(file, header);
  std::vector<std::string_view> parts = lost_placement(file, header);
  if (!is_ome_name(file) && header.grid.dimension == 3 && header.grid.spacing[2] != 1)
    parts.emplace_back("the slice spacing");
  return parts;
}

bool starts_as_tiff(std::string_view start) {
  using namespace std::string_view_literals;
  const std::string_view four = start.substr(0, 4);
  return four == "II*\0"sv || four == "MM\0*"sv || four == "II+\0"sv || four == "MM\0+"sv;
}

}  // namespace

Format tiff_format() {
  using enum PixelType;
  return {.name = "TIFF",
          .extensions = {".ome.tif", ".ome.tiff", ".ome.btf", ".tif", ".tiff", ".btf", ".tf8", ".svs"},
          .read_only = {".svs"},
          .recognises = starts_as_tiff,
          .inspect = inspect_tiff,
          .names_other_files = true,
          .declares_more = true,
          .capacity = {.slices = 65'535, .types = {int8, uint8, int16, uint16, float32}},
          .open = open_tiff,
          .losses = tiff_losses};
}

}  // namespace voxwarp::io
