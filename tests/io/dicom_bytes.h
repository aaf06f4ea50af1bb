// DICOM files in the implicit little-endian syntax, made byte by byte.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace voxwarp::testing {

using DicomTags = std::map<std::uint32_t, std::string>;

namespace dicom {
constexpr std::uint32_t kImageType = 0x0008'0008, kClass = 0x0008'0016, kInstanceUid = 0x0008'0018,
                        kDescription = 0x0008'103e, kSeriesUid = 0x0020'000e, kNumber = 0x0020'0013,
                        kPosition = 0x0020'0032, kOrientation = 0x0020'0037, kPositionGroup = 0x0020'9113,
                        kSamples = 0x0028'0002, kPhotometric = 0x0028'0004, kPlanar = 0x0028'0006,
                        kFrames = 0x0028'0008, kRows = 0x0028'0010, kColumns = 0x0028'0011,
                        kSpacing = 0x0028'0030, kAllocated = 0x0028'0100, kStored = 0x0028'0101,
                        kHighBit = 0x0028'0102, kSigned = 0x0028'0103, kIntercept = 0x0028'1052,
                        kSlope = 0x0028'1053, kRescaleGroup = 0x0028'9145, kDoseOffsets = 0x3004'000c,
                        kDoseScale = 0x3004'000e, kFrameGroups = 0x5200'9230, kPixels = 0x7fe0'0010,
                        kItem = 0xfffe'e000;
}  // namespace dicom

inline std::string shorts(const std::vector<std::size_t>& values) {
  std::string bytes;
  for (const std::size_t value : values) bytes += {static_cast<char>(value), static_cast<char>(value >> 8)};
  return bytes;
}

inline std::string dicom_elements(const DicomTags& tags) {
  std::string bytes;
  for (auto [tag, value] : tags) {
    if (value.size() % 2 != 0) value += value.starts_with("1.2.") ? '\0' : ' ';
    bytes += shorts({tag >> 16, tag, value.size(), value.size() >> 16}) + value;
  }
  return bytes;
}

inline std::string dicom_item(const DicomTags& tags) {
  return dicom_elements({{dicom::kItem, dicom_elements(tags)}});
}

inline std::string dicom_start(const DicomTags& tags, const std::string& syntax) {
  const auto uid = [](std::size_t element, std::string value) {
    value.resize(value.size() + value.size() % 2);
    return shorts({2, element}) + "UI" + shorts({value.size()}) + value;
  };
  const std::string meta = uid(2, tags.at(dicom::kClass)) + uid(0x10, syntax);
  return std::string(128, '\0') + "DICM" + shorts({2, 0}) + "UL" + shorts({4, meta.size(), 0}) + meta;
}

inline std::string dicom_file(const DicomTags& tags) {
  return dicom_start(tags, "1.2.840.10008.1.2") + dicom_elements(tags);
}

/// The same for two pixels of 16 bits, in the explicit syntax that compresses their upper and lower bytes
/// apart.
inline std::string run_length_file(const DicomTags& tags) {
  std::string bytes = dicom_start(tags, "1.2.840.10008.1.2.5");
  for (const auto& [tag, value] : tags) {
    if (tag == dicom::kPixels) break;
    const std::string padded = dicom_elements({{tag, value}}).substr(8);
    const char* form = value.starts_with("1.2.")    ? "UI"
                       : tag == dicom::kPhotometric ? "CS"
                       : value.size() == 2          ? "US"
                                                    : "DS";
    bytes += shorts({tag >> 16, tag}) + form + shorts({padded.size()}) + padded;
  }
  const std::string& pixels = tags.at(dicom::kPixels);
  std::string fragment = shorts({2, 0, 64, 0, 68, 0});
  fragment.resize(64);
  fragment += {1, pixels[1], pixels[3], 0, 1, pixels[0], pixels[2], 0};
  return bytes + shorts({0x7fe0, 0x10}) + "OB" + shorts({0, 0xffff, 0xffff}) +
         dicom_elements({{dicom::kItem, ""}}) + dicom_elements({{dicom::kItem, fragment}, {0xfffe'e0dd, ""}});
}

}  // namespace voxwarp::testing
