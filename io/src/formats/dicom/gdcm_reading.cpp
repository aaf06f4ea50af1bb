// GDCM parses and decompresses. Geometry and scale come straight from the tags, because GDCM and ITK take
// those of the first frame for all.
#include <gdcmImageApplyLookupTable.h>
#include <gdcmImageChangePhotometricInterpretation.h>
#include <gdcmPixmapReader.h>
#include <gdcmSequenceOfItems.h>
#include <gdcmTrace.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "formats/dicom/dicom_module.h"
#include "formats/dicom/gdcm_writing.h"

namespace voxwarp::io {
namespace {

using gdcm::DataSet;
using Photometric = gdcm::PhotometricInterpretation;

enum Tag : std::uint32_t {
  kImageType = 0x0008'0008,
  kInstanceUid = 0x0008'0018,
  kModality = 0x0008'0060,
  kSeriesDescription = 0x0008'103e,
  kSpacingBetweenSlices = 0x0018'0088,
  kImagerPixelSpacing = 0x0018'1164,
  kScannedPixelSpacing = 0x0018'2010,
  kSeriesUid = 0x0020'000e,
  kSeriesNumber = 0x0020'0011,
  kInstanceNumber = 0x0020'0013,
  kPosition = 0x0020'0032,
  kOrientation = 0x0020'0037,
  kPositionGroup = 0x0020'9113,
  kOrientationGroup = 0x0020'9116,
  kSamples = 0x0028'0002,
  kPhotometric = 0x0028'0004,
  kPlanarConfiguration = 0x0028'0006,
  kFrames = 0x0028'0008,
  kRows = 0x0028'0010,
  kColumns = 0x0028'0011,
  kPixelSpacing = 0x0028'0030,
  kBitsAllocated = 0x0028'0100,
  kBitsStored = 0x0028'0101,
  kSigned = 0x0028'0103,
  kIntercept = 0x0028'1052,
  kSlope = 0x0028'1053,
  kMeasuresGroup = 0x0028'9110,
  kRescaleGroup = 0x0028'9145,
  kDetectors = 0x0054'0022,
  kImagePlaneSpacing = 0x3002'0011,
  kDoseOffsets = 0x3004'000c,
  kDoseScale = 0x3004'000e,
  kSharedGroups = 0x5200'9229,
  kFrameGroups = 0x5200'9230,
  kPixelData = 0x7fe0'0010,
};

[[noreturn]] void fail(const std::string& problem) { throw std::runtime_error(problem); }

std::string_view bytes_in(const DataSet& set, Tag tag) {
  if (!set.FindDataElement(gdcm::Tag(tag))) return {};
  const gdcm::ByteValue* value = set.GetDataElement(gdcm::Tag(tag)).GetByteValue();
  return value == nullptr || value->GetPointer() == nullptr
             ? ""
             : std::string_view(value->GetPointer(), value->GetLength());
}

/// Without padding or control characters.
std::string text_in(const DataSet& set, Tag tag) {
  std::string text(bytes_in(set, tag));
  std::erase_if(text, [](unsigned char c) { return c < ' '; });
  text.erase(text.find_last_not_of(' ') + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

int short_in(const DataSet& set, Tag tag, std::uint16_t otherwise) {
  const std::string_view bytes = bytes_in(set, tag);
  if (bytes.size() == sizeof otherwise) std::memcpy(&otherwise, bytes.data(), sizeof otherwise);
  return otherwise;
}

std::vector<double> numbers_in(const DataSet& set, Tag tag) {
  std::string text = text_in(set, tag);
  std::erase_if(text, [](char c) { return c == ' ' || c == '+'; });
  std::vector<double> numbers;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find('\\', at), text.size());
    const auto result = std::from_chars(&text[at], &text[end], numbers.emplace_back());
    if (result.ec != std::errc() || result.ptr != &text[end] || !std::isfinite(numbers.back())) {
      fail("is corrupt: it has \"" + text.substr(at, std::min<std::size_t>(end - at, 16)) +
           "\" in place of a number");
    }
    at = end + 1;
  }
  return numbers;
}

std::optional<double> number_in(const DataSet& set, Tag tag) {
  const std::vector<double> numbers = numbers_in(set, tag);
  return numbers.empty() ? std::nullopt : std::optional(numbers[0]);
}

/// Leaves `target` as it is if the tag is absent or empty.
template <std::size_t kCount>
void update(std::optional<std::array<double, kCount>>& target, const DataSet& set, Tag tag) {
  const std::vector<double> numbers = numbers_in(set, tag);
  if (numbers.empty()) return;
  if (numbers.size() != kCount)
    fail("is corrupt: a position, orientation or spacing has too many or too few numbers");
  std::ranges::copy(numbers, target.emplace().begin());
}

std::vector<DataSet> items_in(const DataSet& set, Tag tag) {
  std::vector<DataSet> items;
  if (!set.FindDataElement(gdcm::Tag(tag))) return items;
  const auto sequence = set.GetDataElement(gdcm::Tag(tag)).GetValueAsSQ();
  for (std::size_t i = 1; sequence && i <= sequence->GetNumberOfItems(); ++i) {
    items.push_back(sequence->GetItem(i).GetNestedDataSet());
  }
  return items;
}

void update_frame(DicomFrame& frame, std::optional<double>& step, const DataSet& set) {
  update(frame.position, set, kPosition);
  update(frame.orientation, set, kOrientation);
  for (const Tag tag : {kScannedPixelSpacing, kImagePlaneSpacing, kImagerPixelSpacing, kPixelSpacing}) {
    std::optional<std::array<double, 2>> between_rows_and_columns;
    update(between_rows_and_columns, set, tag);
    if (between_rows_and_columns)
      frame.spacing = {(*between_rows_and_columns)[1], (*between_rows_and_columns)[0]};
  }
  frame.slope = number_in(set, kSlope).value_or(number_in(set, kDoseScale).value_or(frame.slope));
  if (frame.slope == 0) frame.slope = 1;
  frame.intercept = number_in(set, kIntercept).value_or(frame.intercept);
  if (const auto own = number_in(set, kSpacingBetweenSlices); own && *own != 0) step = own;
}

void update_from_groups(DicomFrame& frame, std::optional<double>& step, const DataSet& groups) {
  for (const Tag tag : {kPositionGroup, kOrientationGroup, kMeasuresGroup, kRescaleGroup}) {
    for (const DataSet& group : items_in(groups, tag)) update_frame(frame, step, group);
  }
}

/// A dose grid gives each frame's distance along the normal.
void place_dose_frames(const std::vector<double>& offsets, std::vector<DicomFrame>& frames) {
  if (offsets.size() != frames.size() || !frames[0].position || !frames[0].orientation) return;
  const std::array<double, 6>& o = *frames[0].orientation;
  const std::array normal{o[1] * o[5] - o[2] * o[4], o[2] * o[3] - o[0] * o[5], o[0] * o[4] - o[1] * o[3]};
  for (std::size_t k = 1; k < frames.size(); ++k) {
    frames[k].position = frames[0].position;
    for (int a = 0; a < 3; ++a) (*frames[k].position)[a] += (offsets[k] - offsets[0]) * normal[a];
  }
}

void describe_frames(const DataSet& set, std::size_t count, DicomDescription& found) {
  DicomFrame common;
  for (const DataSet& detector : items_in(set, kDetectors)) update_frame(common, found.frame_step, detector);
  update_frame(common, found.frame_step, set);
  for (const DataSet& groups : items_in(set, kSharedGroups))
    update_from_groups(common, found.frame_step, groups);
  found.frames.assign(count, common);
  for (std::size_t k = 1; k < count; ++k) found.frames[k].position.reset();
  const std::vector<DataSet> own = items_in(set, kFrameGroups);
  for (std::size_t k = 0; k < std::min(count, own.size()); ++k)
    update_from_groups(found.frames[k], found.frame_step, own[k]);
  place_dose_frames(numbers_in(set, kDoseOffsets), found.frames);
}

/// GDCM aborts on some of what this refuses.
void describe_pixels(const DataSet& set, DicomDescription& found) {
  using enum PixelType;
  const std::string meaning = text_in(set, kPhotometric);
  const int samples = short_in(set, kSamples, 1);
  const bool palette = meaning == "PALETTE COLOR";
  const bool grey = meaning.empty() || meaning == "MONOCHROME1" || meaning == "MONOCHROME2";
  const bool colour = meaning == "RGB" || meaning == "YBR_FULL" || meaning == "YBR_FULL_422" ||
                      meaning == "YBR_RCT" || meaning == "YBR_ICT";
  if (!(samples == 1 && (grey || palette)) && !(samples == 3 && colour)) {
    fail("has " + std::to_string(samples) + " samples of the kind \"" + meaning + "\", which is not read");
  }
  const int allocated = short_in(set, kBitsAllocated, 0);
  const int sign = short_in(set, kSigned, 0);
  found.bits = short_in(set, kBitsStored, allocated);
  if (allocated != 8 && allocated != 16 && (allocated != 32 || !grey)) {
    fail("has pixels of " + std::to_string(allocated) + " bits; only 8, 16 and, in grey, 32 are read");
  }
  if (found.bits < 1 || found.bits > allocated || sign > 1 || short_in(set, kPlanarConfiguration, 0) > 1) {
    fail("is corrupt: it describes its pixels in an impossible way");
  }
  found.channels = grey ? 1 : 3;
  found.type = allocated == 8    ? (sign != 0 ? int8 : uint8)
               : allocated == 16 ? (sign != 0 ? int16 : uint16)
                                 : (sign != 0 ? int32 : uint32);
  found.plain_bytes = found.columns * found.rows * std::ssize(found.frames) *
                      (meaning == "YBR_FULL_422" ? 2 : samples) * allocated / 8;
}

DicomDescription describe_set(const DataSet& set, std::int64_t bytes) {
  DicomDescription found{.columns = short_in(set, kColumns, 0), .rows = short_in(set, kRows, 0)};
  found.is_image = found.rows > 0 && found.columns > 0;
  if (!found.is_image) return found;
  if (text_in(set, kImageType).find("MOSAIC") != std::string::npos) {
    fail("is a mosaic of slices in one frame; convert it to NIfTI first");
  }
  found.series_uid = text_in(set, kSeriesUid);
  for (const Tag tag : {kSeriesNumber, kModality, kSeriesDescription}) {
    const std::string part = text_in(set, tag);
    found.series_name += (found.series_name.empty() || part.empty() ? "" : " ") + part;
  }
  found.instance_uid = text_in(set, kInstanceUid);
  found.instance_number = number_in(set, kInstanceNumber);
  constexpr std::int64_t kMostFrames = 1 << 20;
  const double frames = std::max(number_in(set, kFrames).value_or(1), 1.0);
  if (frames > static_cast<double>(std::min(bytes, kMostFrames)))
    fail("is corrupt: it claims more frames than it can hold");
  describe_frames(set, static_cast<std::size_t>(frames), found);
  describe_pixels(set, found);
  return found;
}

DicomDescription describe(const std::string& file, std::int64_t bytes) {
  try {
    gdcm::Reader reader;
    reader.SetFileName(file.c_str());
    if (!reader.ReadUpToTag(gdcm::Tag(kPixelData), {gdcm::Tag(kPixelData)}))
      fail("is corrupt: its DICOM header cannot be parsed");
    DicomDescription found = describe_set(reader.GetFile().GetDataSet(), bytes);
    // GDCM swaps the halves of such pixels.
    if (size_of(found.type) == 4 && reader.GetFile().GetHeader().GetDataSetTransferSyntax() ==
                                        gdcm::TransferSyntax::ExplicitVRBigEndian) {
      fail("has big-endian pixels of 32 bits; save it in a little-endian syntax");
    }
    return found;
  } catch (const gdcm::Exception&) {
    fail("is corrupt: its DICOM header cannot be parsed");
  }
}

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

void decode(const std::string& file, std::span<std::byte> pixels) {
  try {
    gdcm::PixmapReader reader;  // ImageReader also interprets the geometry, and aborts on some.
    reader.SetFileName(file.c_str());
    if (!reader.Read()) fail("is corrupt: its pixels cannot be read");
    const gdcm::Bitmap& image = reader.GetPixmap();
    if (image.GetPhotometricInterpretation() == Photometric::PALETTE_COLOR) {
      gdcm::ImageApplyLookupTable lookup;
      lookup.SetInput(image);
      if (!lookup.Apply()) fail("is corrupt: its palette cannot be applied");
      copy_pixels(lookup.GetOutputAsBitmap(), pixels);
    } else if (image.GetPhotometricInterpretation() == Photometric::MONOCHROME1) {
      gdcm::ImageChangePhotometricInterpretation inversion;
      inversion.SetInput(image);
      inversion.SetPhotometricInterpretation(Photometric::MONOCHROME2);
      if (!inversion.Change()) fail("is corrupt: its grey values cannot be inverted");
      copy_pixels(inversion.GetOutputAsBitmap(), pixels);
    } else {
      copy_pixels(image, pixels);
      restore_signs(reader.GetFile().GetDataSet(), pixels);
    }
  } catch (const gdcm::Exception&) {
    fail("is corrupt: its pixels cannot be read");
  }
}

}  // namespace

extern "C" const DicomModule* voxwarp_dicom() {
  static const DicomModule kTable = [] {
    gdcm::Trace::WarningOff();
    gdcm::Trace::ErrorOff();
    return DicomModule{describe, decode, start_of_dicom_file};
  }();
  return &kTable;
}

}  // namespace voxwarp::io
