// VTK's legacy format, for structured points: lines of text, and then big-endian voxels. ITK reads it.
#include <algorithm>

#include "formats/itk/through_itk.h"
#include "formats/pixel_names.h"

namespace voxwarp::io {
namespace {

bool starts_as_vtk_image(std::string_view start) {
  return start.starts_with("# vtk DataFile") && start.find("STRUCTURED_POINTS") != std::string_view::npos;
}

Inspection inspect_vtk(const InputFile& file, const ReadOptions& options) {
  const std::string start = file.text(0, kSignatureBytes);
  if (!starts_as_vtk_image(start))
    refuse_input(file.path(), "is truncated, or is not a VTK image of structured points");
  Inspection found = inspect_through_itk(ItkReader::vtk, file, options);
  if (start.find("\nBINARY") != std::string::npos && file.size() < image_bytes(found.header))
    refuse_input(file.path(), "is truncated: its header calls for {} bytes of voxels",
                 image_bytes(found.header));
  return found;
}

VolumeLayout vtk_layout(const std::filesystem::path& file, const ImageHeader& header, bool /*compress*/) {
  const Grid& grid = header.grid;
  const auto three = [](const Vec3& vector) {
    return fmt::format("{} {} {}", vector[0], vector[1], vector[2]);
  };
  std::string type(names_of(header.pixel_type).elastix);
  std::ranges::replace(type, ' ', '_');
  std::string text = fmt::format(
      "# vtk DataFile Version 3.0\nvoxwarp\nBINARY\nDATASET STRUCTURED_POINTS\nDIMENSIONS {}\nSPACING {}\n"
      "ORIGIN {}\nPOINT_DATA {}\n",
      three(to_vector(grid.size)), three(grid.spacing), three(grid.origin.mm), grid.count());
  if (header.colour && header.pixel_type == PixelType::uint8) {
    text += fmt::format("COLOR_SCALARS color_scalars {}\n", header.channels);
  } else if (header.channels == 3 && !header.colour && !is_integer(header.pixel_type)) {
    text += fmt::format("VECTORS vectors {}\n", type);
  } else {
    text += fmt::format("SCALARS scalars {} {}\nLOOKUP_TABLE default\n", type, header.channels);
  }
  return {.header_file = file, .header = [text](std::int64_t) { return text; }, .order = std::endian::big};
}

}  // namespace

Format vtk_format() {
  return {.name = "VTK",
          .extensions = {".vtk"},
          .recognises = starts_as_vtk_image,
          .inspect = inspect_vtk,
          .capacity = {.dimension = 3},
          .layout = vtk_layout,
          .losses = lost_direction};
}

}  // namespace voxwarp::io
