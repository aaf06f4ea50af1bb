// GDCM parses and decompresses. Geometry and scale come straight from the tags, because GDCM and ITK take
// those of the first frame for all.
#include <gdcmReader.h>
#include <gdcmSequenceOfItems.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <stdexcept>

#include "core/bytes.h"
#include "formats/dicom/gdcm_tags.h"

namespace voxwarp::io {
namespace {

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
    if (between_rows_and_columns && (*between_rows_and_columns)[0] != 0 &&
        (*between_rows_and_columns)[1] != 0)
      frame.spacing = {(*between_rows_and_columns)[1], (*between_rows_and_columns)[0]};
  }
  frame.slope = number_in(set, kSlope).value_or(frame.slope);
  if (frame.slope == 0) frame.slope = 1;
  frame.intercept = number_in(set, kIntercept).value_or(frame.intercept);
  if (const std::string_view index = bytes_in(set, kTemporalIndex); !index.empty())
    frame.order[0] = binary_at<std::uint32_t>(index, 0, std::endian::native);
  if (const auto own = number_in(set, kSpacingBetweenSlices); own && *own != 0) step = own;
}

void update_from_groups(DicomFrame& frame, std::optional<double>& step, const DataSet& groups) {
  for (const Tag tag : {kContentGroup, kPositionGroup, kOrientationGroup, kMeasuresGroup, kRescaleGroup}) {
    for (const DataSet& group : items_in(groups, tag)) update_frame(frame, step, group);
  }
}

/// `offsets` are the frames' distances along the normal.
void place_frames(const std::vector<double>& offsets, std::vector<DicomFrame>& frames) {
  if (offsets.size() != frames.size() || !frames[0].position || !frames[0].orientation) return;
  const std::array<double, 6>& o = *frames[0].orientation;
  const std::array normal{o[1] * o[5] - o[2] * o[4], o[2] * o[3] - o[0] * o[5], o[0] * o[4] - o[1] * o[3]};
  for (std::size_t k = 1; k < frames.size(); ++k) {
    frames[k].position = frames[0].position;
    for (int a = 0; a < 3; ++a) (*frames[k].position)[a] += (offsets[k] - offsets[0]) * normal[a];
  }
}

std::vector<double> shorts_in(const DataSet& set, Tag tag) {
  std::vector<double> numbers;
  for (std::string_view rest = bytes_in(set, tag); rest.size() >= 2;)
    numbers.push_back(take_binary<std::uint16_t>(rest, std::endian::native));
  return numbers;
}

/// Nuclear medicine lists the slice and the gate of each frame.
void place_gated_frames(const DataSet& set, DicomDescription& found) {
  std::vector<DicomFrame>& frames = found.frames;
  std::vector<double> slices = shorts_in(set, kSliceVector);
  const std::vector<double> gates = shorts_in(set, kTimeSlotVector);
  const bool gated = short_in(set, kTimeSlots, 1) > 1 ||
                     std::ranges::any_of(gates, [&](double gate) { return gate != gates[0]; });
  if (!gated && text_in(set, kImageType).find("GATED TOMO") == std::string::npos) return;
  if (!bytes_in(set, kAngularViewVector).empty())
    fail("holds the projections of a gated SPECT scan; reconstruct them first");
  if (slices.empty() && text_in(set, kImageType).find("TOMO") == std::string::npos)
    return;  // One plane, over time.
  if (slices.size() != frames.size() || gates.size() != frames.size() || !frames[0].position ||
      !frames[0].orientation || !found.frame_step)
    fail(
        "is a gated SPECT scan that does not place each of its frames; export each gate as an image of its "
        "own");
  for (std::size_t k = 0; k < frames.size(); ++k) {
    slices[k] *= *found.frame_step;
    frames[k].order[0] = gates[k];
  }
  place_frames(slices, frames);
}

/// Anonymisers leave words in these tags, which must not stop a series that has no need of them.
double hint_in(const DataSet& set, Tag tag) {
  const std::string text = text_in(set, tag);
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::isfinite(number) ? number : 0;
}

void order_frame(const DataSet& set, DicomFrame& frame) {
  const double clock = hint_in(set, kAcquisitionTime);  // HHMMSS
  const auto kind = static_cast<double>(std::hash<std::string>()(text_in(set, kImageType)) >> 16);
  frame.order = {hint_in(set, kTemporalPosition),
                 hint_in(set, kTriggerTime),
                 hint_in(set, kAcquisitionNumber),
                 hint_in(set, kEchoTime),
                 kind,
                 hint_in(set, kAcquisitionDate),
                 clock,
                 hint_in(set, kInstanceNumber)};
  if (!text_in(set, kTriggerTime).empty()) {
    frame.seconds = frame.order[1] / 1000;
  } else if (clock > 0) {
    frame.seconds = std::floor(clock / 10000) * 3600 + std::fmod(std::floor(clock / 100), 100) * 60 +
                    std::fmod(clock, 100);
  }
}

void describe_frames(const DataSet& set, std::size_t count, DicomDescription& found) {
  DicomFrame common;
  order_frame(set, common);
  for (const DataSet& detector : items_in(set, kDetectors)) update_frame(common, found.frame_step, detector);
  update_frame(common, found.frame_step, set);
  for (const DataSet& groups : items_in(set, kSharedGroups))
    update_from_groups(common, found.frame_step, groups);
  found.frames.assign(count, common);
  for (std::size_t k = 1; k < count; ++k) found.frames[k].position.reset();
  const std::vector<DataSet> own = items_in(set, kFrameGroups);
  for (std::size_t k = 0; k < std::min(count, own.size()); ++k)
    update_from_groups(found.frames[k], found.frame_step, own[k]);
  place_frames(numbers_in(set, kDoseOffsets), found.frames);
  place_gated_frames(set, found);
  // A dose has its own scale. A slope beside it is a default of 1, or a copy.
  if (const double scale = number_in(set, kDoseScale).value_or(0); scale != 0) {
    for (DicomFrame& frame : found.frames) std::tie(frame.slope, frame.intercept) = std::pair(scale, 0.0);
  }
}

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

/// A storage class without its usual root.
std::string short_class(const gdcm::File& file) {
  constexpr std::string_view kRoot = "1.2.840.10008.5.1.4.1.1.";
  std::string uid = text_in(file.GetHeader(), kMetaClass);
  if (uid.empty()) uid = text_in(file.GetDataSet(), kClass);
  return uid.starts_with(kRoot) ? uid.substr(kRoot.size()) : uid;
}

/// Of a file without pixels. Throws if it should have had some.
std::string kind_of_class(const std::string& uid, bool has_rows) {
  constexpr std::pair<std::string_view, const char*> kKinds[] = {
      {"481.2", "an RT dose without a grid"},
      {"481.3", "an RT structure set"},
      {"481.5", "an RT plan"},
      {"481.8", "an RT plan"},
      {"66.1", "a spatial registration"},
      {"66.3", "a spatial registration"},
      {"4.2", "an MR spectrum"},
      {"88", "a structured report"},
      {"11", "a presentation state"},
      {"104", "an encapsulated document"},
      {"1.2.840.10008.1.3.10", "a DICOM directory of other files"}};
  for (const auto& [own, kind] : kKinds) {
    if ((uid == own || uid.starts_with(std::string(own) + ".")) && !(has_rows && uid == "481.2")) return kind;
  }
  // CT, MR, PET, radiographs and secondary captures, with the enhanced forms of the first two.
  constexpr std::array<std::string_view, 9> kImages{"", "1", "1.1", "2", "2.1", "4", "4.1", "7", "128"};
  if (has_rows || std::ranges::count(kImages, uid) != 0 || uid.starts_with("7."))
    fail("is truncated: it ends before its pixels");
  return "a DICOM object without pixels";
}

void describe_image(const DataSet& set, std::int64_t bytes, DicomDescription& found) {
  constexpr std::int64_t kMostFrames = 1 << 20;
  const std::string type = text_in(set, kImageType);
  if (type.find("MOSAIC") != std::string::npos || type.find("VFRAME") != std::string::npos ||
      (text_in(set, kManufacturer).starts_with("UIH") && hint_in(set, kUihSlicesInFrame) > 1)) {
    fail("is a mosaic of slices in one frame; convert it to NIfTI first, for example with dcm2niix");
  }
  if (set.FindDataElement(gdcm::Tag(kFloatPixels)) || set.FindDataElement(gdcm::Tag(kDoublePixels)))
    fail("has floating-point pixels, which are not read; convert it to NIfTI first");
  if (found.rows == 0 || found.columns == 0) fail("is corrupt: it has no rows or no columns");
  const double frames = std::max(number_in(set, kFrames).value_or(1), 1.0);
  if (frames > static_cast<double>(std::min(bytes, kMostFrames)))
    fail("is corrupt: it claims more frames than it can hold");
  describe_frames(set, static_cast<std::size_t>(frames), found);
  describe_pixels(set, found);
}

std::string bytes_at(std::istream& stream, std::int64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  stream.clear();
  return stream.seekg(offset).read(bytes.data(), std::ssize(bytes)) ? bytes : "";
}

constexpr std::int64_t kCompressedPixels = -1, kNoPixels = -2;

/// The length of the pixels that start at `offset`, or one of those two. GDCM would fill in any that are
/// missing.
std::int64_t pixel_length(std::istream& stream, std::int64_t offset, std::int64_t file_bytes) {
  using namespace std::string_view_literals;
  constexpr std::uint32_t kUndefinedLength = 0xffffffff;
  const std::string start = bytes_at(stream, offset - 12, 12);
  const bool big = start.starts_with("\x7f\xe0\0\x10"sv);
  if (!big && start.find("\xe0\x7f\x10\0"sv) == std::string::npos) return kNoPixels;
  const std::int64_t length =
      binary_at<std::uint32_t>(start, 8, big ? std::endian::big : std::endian::little);
  if (length != kUndefinedLength && offset + length <= file_bytes) return length;
  // Compressed pixels are items, each with a tag and a length, up to a delimiter.
  for (std::string item; length == kUndefinedLength && !(item = bytes_at(stream, offset, 8)).empty();) {
    if (!item.starts_with("\xfe\xff\0\xe0"sv)) return kCompressedPixels;
    offset += 8 + std::int64_t{binary_at<std::uint32_t>(item, 4, std::endian::little)};
  }
  fail("is truncated: its pixels reach past its " + std::to_string(file_bytes) + " bytes");
}

DicomDescription describe(const std::string& file, std::int64_t bytes) {
  std::ifstream stream(file, std::ios::binary);
  gdcm::Reader reader;
  reader.SetStream(stream);
  if (!reader.ReadUpToTag(gdcm::Tag(kPixelData), {gdcm::Tag(kPixelData)}))
    fail("is truncated or corrupt: its DICOM header cannot be parsed");
  const DataSet& set = reader.GetFile().GetDataSet();
  const gdcm::TransferSyntax syntax = reader.GetFile().GetHeader().GetDataSetTransferSyntax();
  const std::string uid = short_class(reader.GetFile());
  DicomDescription found{
      .overlay = uid == "481.1" || uid == "481.2" || uid == "66.4" || text_in(set, kModality) == "RTDOSE",
      .deflated = syntax == gdcm::TransferSyntax::DeflatedExplicitVRLittleEndian,
      .series_uid = text_in(set, kSeriesUid),
      .instance_uid = text_in(set, kInstanceUid),
      .columns = short_in(set, kColumns, 0),
      .rows = short_in(set, kRows, 0)};
  // In a file whose syntax is not the one that it names, GDCM stops after the pixels instead of before them.
  const bool stopped = stream.good();
  std::int64_t length = found.deflated ? kNoPixels : pixel_length(stream, stream.tellg(), bytes);
  if (length == kNoPixels && found.rows > 0 && (stopped || found.deflated)) length = kCompressedPixels;
  if (length == kNoPixels && !set.FindDataElement(gdcm::Tag(kFloatPixels)) &&
      !set.FindDataElement(gdcm::Tag(kDoublePixels)))
    return {.other_kind = kind_of_class(uid, found.rows > 0)};
  for (const Tag tag : {kSeriesNumber, kModality, kSeriesDescription}) {
    const std::string part = text_in(set, tag);
    found.series_name += (found.series_name.empty() || part.empty() ? "" : " ") + part;
  }
  try {
    if (uid == "66.4" && short_in(set, kBitsAllocated, 0) == 1)
      fail("is a DICOM segmentation of 1-bit frames; convert it to a label image first");
    describe_image(set, bytes, found);
    if (length >= 0 && length < found.plain_bytes)
      fail("is truncated: it has " + std::to_string(length) + " bytes of pixels, but its header calls for " +
           std::to_string(found.plain_bytes));
    // GDCM swaps the halves of such pixels.
    if (size_of(found.type) == 4 && syntax == gdcm::TransferSyntax::ExplicitVRBigEndian)
      fail("has big-endian pixels of 32 bits; save it in a little-endian syntax");
  } catch (const std::runtime_error& error) {
    found.problem = error.what();
  }
  return found;
}

}  // namespace

extern "C" const DicomModule* voxwarp_dicom() {
  static constexpr DicomModule kTable{describe, decode_dicom};
  return &kTable;
}

}  // namespace voxwarp::io
