#include "reading/checked_header.h"
#include "formats/dicom/dicom_module.h"
#include "headers.h"

namespace voxwarp::io {

std::string dicom_header(const ImageHeader& header) {
  std::string bytes = dicom_module().start_of_file(as_stated(header));
  // The last element, Pixel Data: its tag, its form, two spare bytes and its length.
  bytes.append("\xe0\x7f\x10\0", 4).append(size_of(header.pixel_type) == 1 ? "OB" : "OW").append(2, '\0');
  const std::int64_t length = divide_up(image_bytes(header), 2) * 2;
  for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(length >> shift);
  return bytes;
}

}  // namespace voxwarp::io
