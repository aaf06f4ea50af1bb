// Editing the bytes of files.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

namespace voxwarp::testing {

/// Offsets in a NIfTI-1 header.
namespace nifti {
constexpr std::size_t kDim = 40, kIntent = 68, kDatatype = 70, kPixdim = 76, kVoxOffset = 108, kSlope = 112,
                      kIntercept = 116, kUnits = 123, kQformCode = 252, kSformCode = 254, kSrowX = 280,
                      kMagic = 344, kVoxels = 352;
}  // namespace nifti

template <class Value>
std::string patched(std::string bytes, std::size_t offset, Value value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
  return bytes;
}

inline std::string replaced(std::string text, std::string_view old, std::string_view replacement) {
  return text.replace(text.find(old), old.size(), replacement);
}

/// A JPEG file with a segment of EXIF data that holds only an orientation.
inline std::string with_exif(std::string jpeg, char orientation) {
  const std::string segment(
      "\xff\xe1\0\x22"
      "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0?\0\0\0\0\0\0",
      36);
  return jpeg.insert(2, patched(segment, segment.find('?'), orientation));
}

/// A MetaImage header for 2 x 1 x 2 shorts, up to ElementDataFile.
inline std::string meta_start(const std::string& more_fields = "") {
  return "ObjectType = Image\nNDims = 3\nDimSize = 2 1 2\nElementType = MET_SHORT\n" + more_fields;
}

/// The shorts 1, 2, 3 and -2.
inline std::string little_shorts() { return {"\1\0\2\0\3\0\xfe\xff", 8}; }
inline std::string big_shorts() { return {"\0\1\0\2\0\3\xff\xfe", 8}; }

inline std::string local_meta(const std::string& more_fields = "",
                              const std::string& data = little_shorts()) {
  return meta_start(more_fields) + "ElementDataFile = LOCAL\n" + data;
}

}  // namespace voxwarp::testing
