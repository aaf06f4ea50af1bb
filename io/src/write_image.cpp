#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "checked_header.h"
#include "core/limits.h"
#include "io/image_file.h"
#include "pixel_names.h"
#include "refuse.h"
#include "writers.h"

namespace voxwarp::io {
namespace {

/// What a format can hold.
struct Capacity {
  int dimension = 3;
  std::int64_t axis_voxels = kMaxAxisVoxels;
  std::int64_t pages = kMaxAxisVoxels;
  std::vector<PixelType> types;  ///< Empty for all.
};

Capacity capacity_of(Format format) {
  using enum PixelType;
  switch (format) {
    case Format::nifti: return {.axis_voxels = 32'767};
    case Format::tiff: return {.pages = 65'535, .types = {int8, uint8, int16, uint16, float32}};
    case Format::png: return {.dimension = 2, .axis_voxels = 1'000'000, .types = {uint8, uint16}};
    case Format::jpeg: return {.dimension = 2, .axis_voxels = 65'500, .types = {uint8}};
    default: return {};
  }
}

Ending writable_ending(const std::filesystem::path& file, const ImageHeader& header) {
  const std::optional<Ending> ending = ending_of(file);
  if (!ending) refuse_output(file, "no format has this ending; choose {}", kEndings);
  const Capacity capacity = capacity_of(ending->format);
  const std::string_view format = name_of(ending->format);
  const Grid& grid = header.grid;

  if (std::ranges::min(grid.size) < 1 || header.channels < 1) refuse_output(file, "the image has no voxels");
  if (std::ranges::max(grid.size) > kMaxAxisVoxels || grid.count() > kMaxImageVoxels) {
    refuse_output(file, "the limits are {} voxels on an axis and {} in all", kMaxAxisVoxels, kMaxImageVoxels);
  }
  if (grid.dimension > capacity.dimension) {
    refuse_output(file, "{} holds only 2D images; choose mha, nii, nrrd or tif", format);
  }
  if (header.channels > 1 && is_picture(ending->format)) {
    refuse_output(file, "{} cannot hold {} values in a voxel; choose mha, nii or nrrd", format,
                  header.channels);
  }
  if (std::ranges::max(grid.size) > capacity.axis_voxels) {
    refuse_output(file, "{} holds at most {} voxels on an axis; choose mha or nrrd", format,
                  capacity.axis_voxels);
  }
  if (grid.size[2] > capacity.pages) {
    refuse_output(file, "{} holds at most {} slices; choose mha or nrrd", format, capacity.pages);
  }
  if (!capacity.types.empty() && std::ranges::count(capacity.types, header.pixel_type) == 0) {
    std::vector<std::string_view> names;
    for (const PixelType type : capacity.types) names.push_back(names_of(type).elastix);
    refuse_output(file,
                  R"({} cannot hold "{}" pixels; choose the pixel type "{}", or the format mha, nii or nrrd)",
                  format, names_of(header.pixel_type).elastix, fmt::join(names, R"(" or ")"));
  }
  return *ending;
}

}  // namespace

void check_piece(const ImageHeader& header, std::int64_t received, std::span<const std::byte> rows) {
  if (std::ssize(rows) % (header.grid.size[0] * pixel_bytes(header)) != 0 ||
      received + std::ssize(rows) > image_bytes(header)) {
    throw std::logic_error("a piece of an image is not whole rows, or passes its end");
  }
}

void check_complete(const std::filesystem::path& file, const ImageHeader& header, std::int64_t received) {
  if (received != image_bytes(header)) {
    refuse_output(file, "only {} of its {} bytes were supplied", received, image_bytes(header));
  }
}

void check_writable(const std::filesystem::path& file, const ImageHeader& header) {
  writable_ending(file, header);
}

bool writes_in_pieces(const std::filesystem::path& file, bool /*compress*/) {
  const std::optional<Ending> ending = ending_of(file);
  return ending && !is_picture(ending->format);
}

std::unique_ptr<ImageWriter> open_image(const std::filesystem::path& file, const ImageHeader& header,
                                        bool compress) {
  const Ending ending = writable_ending(file, header);
  return (is_picture(ending.format) ? open_picture : open_volume)(file, ending, header, compress);
}

void write_image(const std::filesystem::path& file, const Image& image, PixelType pixel_type) {
  constexpr std::int64_t kPieceVoxels = 1 << 18;
  const auto writer = open_image(file, {image.grid, pixel_type});
  const std::size_t step = divide_up(kPieceVoxels, image.grid.size[0]) * image.grid.size[0];
  HostArray<std::byte> pixels(step * size_of(pixel_type));
  for (std::span<const float> rest = image.voxels.span(); !rest.empty();) {
    const auto piece = rest.first(std::min(rest.size(), step));
    from_float(piece, pixel_type, pixels.data());
    writer->append(pixels.span().first(piece.size() * size_of(pixel_type)));
    rest = rest.subspan(piece.size());
  }
  writer->commit();
}

}  // namespace voxwarp::io
