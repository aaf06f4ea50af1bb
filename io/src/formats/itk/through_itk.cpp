// The rarer formats, which ITK reads.
#include "formats/itk/through_itk.h"

#include <utility>

#include "core/archive.h"
#include "core/bytes.h"
#include "core/platform/module.h"
#include "core/platform/sandbox.h"
#include "reading/rearrange.h"

namespace voxwarp::io {
namespace {

ItkDescription ask_itk(ItkReader reader, const std::filesystem::path& file,
                       std::span<std::byte> shared_pixels) {
  static const ItkModule& module = platform::module_table<ItkModule>("itk", "voxwarp_itk");
  const platform::SandboxResult result =
      platform::run_sandboxed(1, {InputFile(file).size(), std::ssize(shared_pixels)}, [&](std::int64_t) {
        return archived(naming_file(file, [&] { return module.read(reader, file, shared_pixels); }));
      });
  if (result.fatal_item) refuse_input(file, "is truncated or corrupt: ITK cannot read it");
  return unarchived<ItkDescription>(result.replies[0]);
}

/// ITK would fill in missing rows. It makes RGB of a palette of greys, and puts the spare byte of 32-bit
/// pixels first.
Inspection inspect_bmp(const InputFile& file, const ReadOptions& options) {
  constexpr std::size_t kLength = 2, kPixels = 10, kHeaderLength = 14, kBits = 28, kMostBeforePixels = 2048;
  const std::string start = file.text(0, kMostBeforePixels);
  const auto number = [&](std::size_t at) -> std::size_t {
    return binary_at<std::uint32_t>(start, at, std::endian::little);
  };
  if (!std::string_view("BM").starts_with(start.substr(0, 2))) refuse_input(file.path(), "is not a BMP file");
  if (std::cmp_greater(number(kLength), file.size()))
    refuse_input(file.path(), "is truncated: it has {} of {} bytes", file.size(), number(kLength));
  Inspection found = inspect_through_itk(ItkReader::bmp, file, options);
  ImageHeader& header = found.header;
  const std::size_t palette = kHeaderLength + number(kHeaderLength),
                    end = std::min(number(kPixels), start.size());
  bool grey = binary_at<std::uint16_t>(start, kBits, std::endian::little) <= 8 && palette + 4 <= end;
  for (std::size_t at = palette; grey && at + 4 <= end; at += 4)
    grey = start[at] == start[at + 1] && start[at] == start[at + 2];
  const int kept = grey ? 1 : std::min(header.channels, 3);
  found.storage =
      rearranged(found.storage, {{header.channels, 1, header.channels - kept}, {header.grid.count(), kept}});
  header.channels = kept;
  header.colour = kept == 3;
  return found;
}

/// ITK would fill in missing voxels. They follow 1024 bytes of header, and any extension of it.
Inspection inspect_mrc(const InputFile& file, const ReadOptions& options) {
  constexpr std::int64_t kHeaderBytes = 1024, kExtensionLength = 92;
  Inspection found = inspect_through_itk(ItkReader::mrc, file, options);
  const std::string length = file.text(kExtensionLength, 4);
  const std::int64_t extension = std::min(binary_at<std::uint32_t>(length, 0, std::endian::little),
                                          binary_at<std::uint32_t>(length, 0, std::endian::big));
  check_length({.files = {file.path()}, .offset = kHeaderBytes + extension, .type = found.header.pixel_type},
               found.header.voxel_count() * found.header.channels);
  return found;
}

template <ItkReader kReader>
Inspection inspect_by(const InputFile& file, const ReadOptions& options) {
  return inspect_through_itk(kReader, file, options);
}

}  // namespace

Inspection inspect_through_itk(ItkReader reader, const InputFile& file, const ReadOptions& options) {
  const ItkDescription described = ask_itk(reader, file.path(), {});
  Inspection found{
      checked_header(file.path(), described.header),
      decoded_by(described.header.pixel_type, [reader, path = file.path()](std::span<std::byte> pixels) {
        ask_itk(reader, path, pixels);
      })};
  found.storage.sandboxed = true;
  ImageHeader& header = found.header;
  if (described.tensors && header.grid.dimension == 3) header.values.content = Content::tensors;
  if (reader == ItkReader::minc || reader == ItkReader::vtk) header.space.unit_mm = 1;
  // MINC's world is RAS, but ITK reads and writes it as LPS. MINC's own tools leave a history, and ITK does
  // not.
  if (described.has_history && options.calibration == Calibration::declared) {
    header.grid.origin.mm.head<2>() *= -1;
    header.grid.direction.topRows<2>() *= -1;
  }
  return found;
}

Format bmp_format() { return {.name = "BMP", .extensions = {".bmp"}, .inspect = inspect_bmp}; }

Format jpeg2000_format() {
  return {.name = "JPEG 2000", .extensions = {".jp2", ".j2k"}, .inspect = inspect_by<ItkReader::jpeg2000>};
}

Format minc_format() {
  return {.name = "MINC",
          .extensions = {".mnc", ".mnc2"},
          .inspect = inspect_by<ItkReader::minc>,
          .declares_more = true};
}

Format mrc_format() { return {.name = "MRC", .extensions = {".mrc"}, .inspect = inspect_mrc}; }

}  // namespace voxwarp::io
