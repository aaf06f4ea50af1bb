#include <gdcmImageApplyLookupTable.h>
#include <gdcmImageChangePhotometricInterpretation.h>
#include <gdcmPixmapReader.h>

#include <algorithm>

#include "formats/dicom/gdcm_tags.h"

namespace voxwarp::io {
namespace {

using Photometric = gdcm::PhotometricInterpretation;

/// Puts the three samples of each pixel side by side, and in RGB.
template <class Sample>
void to_rgb(const gdcm::Bitmap& image, std::span<std::byte> pixels) {
  const std::size_t area = std::size_t{image.GetColumns()} * image.GetRows();
  const Photometric meaning = image.GetPhotometricInterpretation();
  const bool ybr = meaning == Photometric::YBR_FULL || meaning == Photometric::YBR_FULL_422;
  const bool planar = image.GetPlanarConfiguration() == 1;
  std::vector<Sample> frame(3 * area);
  for (std::size_t at = 0; (ybr || planar) && at < pixels.size(); at += frame.size() * sizeof(Sample)) {
    std::memcpy(frame.data(), &pixels[at], frame.size() * sizeof(Sample));
    for (std::size_t i = 0; i < area; ++i) {
      std::array<Sample, 3> stored{};
      for (std::size_t c = 0; c < 3; ++c) stored[c] = frame[planar ? c * area + i : 3 * i + c];
      std::array<Sample, 3> rgb = stored;
      if (ybr) {
        gdcm::ImageChangePhotometricInterpretation::YBR2RGB(rgb.data(), stored.data(),
                                                            image.GetPixelFormat().GetBitsStored());
      }
      std::memcpy(&pixels[at + i * sizeof rgb], rgb.data(), sizeof rgb);
    }
  }
}

void copy_pixels(const gdcm::Bitmap& image, std::span<std::byte> pixels) {
  if (image.GetBufferLength() != pixels.size() || !image.GetBuffer(reinterpret_cast<char*>(pixels.data()))) {
    fail("is corrupt, or compressed in a way that is not read");
  }
  if (image.GetPixelFormat().GetSamplesPerPixel() != 3) return;
  image.GetPixelFormat().GetBitsAllocated() == 8 ? to_rgb<std::uint8_t>(image, pixels)
                                                 : to_rgb<std::uint16_t>(image, pixels);
}

/// Some writers compress signed values as unsigned ones, and GDCM then leaves their upper bits clear.
void restore_signs(const DataSet& set, std::span<std::byte> pixels) {
  if (short_in(set, kSigned, 0) == 0 || short_in(set, kBitsAllocated, 0) != 16) return;
  const int unused = 16 - short_in(set, kBitsStored, 16);
  for (std::size_t at = 0; unused > 0 && at < pixels.size(); at += 2) {
    std::int16_t value = 0;
    std::memcpy(&value, &pixels[at], 2);
    value = static_cast<std::int16_t>(static_cast<std::int16_t>(value << unused) >> unused);
    std::memcpy(&pixels[at], &value, 2);
  }
}

/// MONOCHROME1 falls with brightness. GDCM would invert only pixels that are not compressed; the ranges are
/// its own.
void invert_greys(const DataSet& set, std::span<std::byte> pixels) {
  const int bytes = short_in(set, kBitsAllocated, 8) / 8;
  const bool all_bits = bytes == 1 || short_in(set, kSigned, 0) != 0;
  const std::uint32_t top = all_bits ? ~0U : ~0U >> (32 - short_in(set, kBitsStored, 8 * bytes));
  for (std::size_t at = 0; at < pixels.size(); at += bytes) {
    std::uint32_t value = 0;
    std::memcpy(&value, &pixels[at], bytes);
    value = top - std::min(value, top);
    std::memcpy(&pixels[at], &value, bytes);
  }
}

}  // namespace

void decode_dicom(const std::string& file, std::span<std::byte> pixels) {
  gdcm::PixmapReader reader;  // ImageReader also interprets the geometry, and aborts on some.
  reader.SetFileName(file.c_str());
  if (!reader.Read()) fail("is corrupt: its pixels cannot be read");
  const gdcm::Bitmap& image = reader.GetPixmap();
  if (image.GetPhotometricInterpretation() == Photometric::PALETTE_COLOR) {
    gdcm::ImageApplyLookupTable lookup;
    lookup.SetInput(image);
    if (!lookup.Apply()) fail("is corrupt: its palette cannot be applied");
    return copy_pixels(lookup.GetOutputAsBitmap(), pixels);
  }
  const DataSet& set = reader.GetFile().GetDataSet();
  copy_pixels(image, pixels);
  restore_signs(set, pixels);
  if (text_in(set, kPhotometric) == "MONOCHROME1") invert_greys(set, pixels);
}

}  // namespace voxwarp::io
