// What the two halves of the module around GDCM share.
#pragma once

#include <gdcmDataSet.h>

#include <cstring>
#include <stdexcept>

#include "formats/dicom/dicom_module.h"

namespace voxwarp::io {

using gdcm::DataSet;

enum Tag : std::uint32_t {
  kMetaClass = 0x0002'0002,
  kImageType = 0x0008'0008,
  kClass = 0x0008'0016,
  kInstanceUid = 0x0008'0018,
  kAcquisitionDate = 0x0008'0022,
  kAcquisitionTime = 0x0008'0032,
  kModality = 0x0008'0060,
  kManufacturer = 0x0008'0070,
  kSeriesDescription = 0x0008'103e,
  kEchoTime = 0x0018'0081,
  kSpacingBetweenSlices = 0x0018'0088,
  kTriggerTime = 0x0018'1060,
  kImagerPixelSpacing = 0x0018'1164,
  kScannedPixelSpacing = 0x0018'2010,
  kSeriesUid = 0x0020'000e,
  kSeriesNumber = 0x0020'0011,
  kAcquisitionNumber = 0x0020'0012,
  kInstanceNumber = 0x0020'0013,
  kPosition = 0x0020'0032,
  kOrientation = 0x0020'0037,
  kTemporalPosition = 0x0020'0100,
  kContentGroup = 0x0020'9111,
  kPositionGroup = 0x0020'9113,
  kOrientationGroup = 0x0020'9116,
  kTemporalIndex = 0x0020'9128,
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
  kTimeSlotVector = 0x0054'0070,
  kTimeSlots = 0x0054'0071,
  kSliceVector = 0x0054'0080,
  kAngularViewVector = 0x0054'0090,
  kUihSlicesInFrame = 0x0065'1050,
  kImagePlaneSpacing = 0x3002'0011,
  kDoseOffsets = 0x3004'000c,
  kDoseScale = 0x3004'000e,
  kSharedGroups = 0x5200'9229,
  kFrameGroups = 0x5200'9230,
  kFloatPixels = 0x7fe0'0008,
  kDoublePixels = 0x7fe0'0009,
  kPixelData = 0x7fe0'0010,
};

[[noreturn]] inline void fail(const std::string& problem) { throw std::runtime_error(problem); }

inline std::string_view bytes_in(const DataSet& set, Tag tag) {
  if (!set.FindDataElement(gdcm::Tag(tag))) return {};
  const gdcm::ByteValue* value = set.GetDataElement(gdcm::Tag(tag)).GetByteValue();
  return value == nullptr || value->GetPointer() == nullptr
             ? ""
             : std::string_view(value->GetPointer(), value->GetLength());
}

/// Without padding or control characters.
inline std::string text_in(const DataSet& set, Tag tag) {
  std::string text(bytes_in(set, tag));
  std::erase_if(text, [](unsigned char c) { return c < ' '; });
  text.erase(text.find_last_not_of(' ') + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

inline int short_in(const DataSet& set, Tag tag, std::uint16_t otherwise) {
  const std::string_view bytes = bytes_in(set, tag);
  if (bytes.size() == sizeof otherwise) std::memcpy(&otherwise, bytes.data(), sizeof otherwise);
  return otherwise;
}

/// As DicomModule::decode.
void decode_dicom(const std::string& file, std::span<std::byte> pixels);

}  // namespace voxwarp::io
