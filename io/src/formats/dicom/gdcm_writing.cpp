// Results are Secondary Capture images, as ITK's are. A 3D one has a frame for each slice, placed by
// functional groups.
#include "formats/dicom/gdcm_writing.h"

#include <gdcmSequenceOfItems.h>
#include <gdcmUIDGenerator.h>
#include <gdcmWriter.h>

#include <array>
#include <charconv>
#include <mutex>
#include <sstream>

namespace voxwarp::io {
namespace {

using gdcm::VR;

void put(gdcm::DataSet& set, std::uint32_t tag, VR::VRType form, std::string bytes) {
  if (bytes.size() % 2 != 0) bytes += form == VR::UI ? '\0' : ' ';
  gdcm::DataElement element(gdcm::Tag(tag), 0, form);
  element.SetByteValue(bytes.data(), static_cast<std::uint32_t>(bytes.size()));
  set.Replace(element);
}

void put_short(gdcm::DataSet& set, std::uint32_t tag, std::int64_t value) {
  const auto narrow = static_cast<std::uint16_t>(value);
  put(set, tag, VR::US, {reinterpret_cast<const char*>(&narrow), sizeof narrow});
}

/// Each number has as many digits as fit in a Decimal String's 16 characters.
void put_decimals(gdcm::DataSet& set, std::uint32_t tag, const std::vector<double>& numbers) {
  std::string text;
  for (const double number : numbers) {
    std::array<char, 16> digits{};
    std::to_chars_result result{nullptr, std::errc::value_too_large};
    for (int precision = 15; result.ec != std::errc(); --precision) {
      result =
          std::to_chars(digits.begin(), digits.end(), number + 0.0, std::chars_format::general, precision);
    }
    if (!text.empty()) text += '\\';
    text.append(digits.begin(), result.ptr);
  }
  put(set, tag, VR::DS, text);
}

void put_sequence(gdcm::DataSet& set, std::uint32_t tag, const std::vector<gdcm::DataSet>& items) {
  const gdcm::SmartPointer<gdcm::SequenceOfItems> sequence = new gdcm::SequenceOfItems;
  for (const gdcm::DataSet& contents : items) {
    gdcm::Item item;
    item.SetVLToUndefined();
    item.SetNestedDataSet(contents);
    sequence->AddItem(item);
  }
  gdcm::DataElement element(gdcm::Tag(tag), 0, VR::SQ);
  element.SetValue(*sequence);
  element.SetVLToUndefined();
  set.Replace(element);
}

const char* storage_class(const StatedHeader& header) {
  if (header.axes.size() == 2) return "1.2.840.10008.5.1.4.1.1.7";
  if (header.channels > 1) return "1.2.840.10008.5.1.4.1.1.7.4";
  return size_of(header.pixel_type) == 1 ? "1.2.840.10008.5.1.4.1.1.7.2" : "1.2.840.10008.5.1.4.1.1.7.3";
}

/// A result belongs to no patient, and is a study of its own.
void put_identity(gdcm::DataSet& set, const StatedHeader& header) {
  static std::mutex turn;  // The generator keeps its root in a static variable.
  const std::scoped_lock lock(turn);
  gdcm::UIDGenerator uids;
  put(set, 0x0008'0016, VR::UI, storage_class(header));
  // The instance, study, series and frame of reference.
  for (const std::uint32_t tag : {0x0008'0018, 0x0020'000d, 0x0020'000e, 0x0020'0052})
    put(set, tag, VR::UI, uids.Generate());
  put(set, 0x0008'0008, VR::CS, "DERIVED\\SECONDARY");
  put(set, 0x0008'0060, VR::CS, "OT");   // Modality
  put(set, 0x0008'0064, VR::CS, "WSD");  // Conversion Type
  put(set, 0x0020'0013, VR::IS, "1");    // Instance Number
  constexpr std::array<std::pair<std::uint32_t, VR::VRType>, 11> kRequiredThoughEmpty{
      {{0x0008'0020, VR::DA},
       {0x0008'0030, VR::TM},
       {0x0008'0050, VR::SH},
       {0x0008'0090, VR::PN},
       {0x0010'0010, VR::PN},
       {0x0010'0020, VR::LO},
       {0x0010'0030, VR::DA},
       {0x0010'0040, VR::CS},
       {0x0020'0010, VR::SH},
       {0x0020'0011, VR::IS},
       {0x0020'0020, VR::CS}}};
  for (const auto& element : kRequiredThoughEmpty) put(set, element.first, element.second, "");
}

void put_pixel_format(gdcm::DataSet& set, const StatedHeader& header) {
  const auto bits = static_cast<int>(8 * size_of(header.pixel_type));
  const bool sign =
      with_pixel_type(header.pixel_type, [](auto zero) { return std::is_signed_v<decltype(zero)>; });
  put_short(set, 0x0028'0002, header.channels);
  put(set, 0x0028'0004, VR::CS, header.channels > 1 ? "RGB" : "MONOCHROME2");
  put_short(set, 0x0028'0010, header.axes[1].size);
  put_short(set, 0x0028'0011, header.axes[0].size);
  put_short(set, 0x0028'0100, bits);                               // Bits Allocated
  put_short(set, 0x0028'0101, bits);                               // Bits Stored
  put_short(set, 0x0028'0102, bits - 1);                           // High Bit
  put_short(set, 0x0028'0103, sign ? 1 : 0);                       // Pixel Representation
  if (header.channels > 1) return put_short(set, 0x0028'0006, 0);  // Planar Configuration
  put(set, 0x0028'1052, VR::DS, "0");                              // Rescale Intercept, Slope and Type
  put(set, 0x0028'1053, VR::DS, "1");
  put(set, 0x0028'1054, VR::LO, "US");
}

void put_frames(gdcm::DataSet& set, const std::vector<StatedAxis>& axes) {
  const StatedAxis& z = axes[2];
  gdcm::DataSet measures;
  put_decimals(measures, 0x0028'0030, {axes[1].spacing, axes[0].spacing});
  put_decimals(measures, 0x0018'0050, {z.spacing});  // Slice Thickness
  put_decimals(measures, 0x0018'0088, {z.spacing});  // Spacing Between Slices
  std::vector<double> cosines = axes[0].direction;
  cosines.insert(cosines.end(), axes[1].direction.begin(), axes[1].direction.end());
  gdcm::DataSet orientation;
  put_decimals(orientation, 0x0020'0037, cosines);
  gdcm::DataSet shared;
  put_sequence(shared, 0x0028'9110, {measures});
  put_sequence(shared, 0x0020'9116, {orientation});
  put_sequence(set, 0x5200'9229, {shared});

  std::vector<gdcm::DataSet> frames(z.size);
  for (std::int64_t k = 0; k < z.size; ++k) {
    std::vector<double> position(3);
    for (int a = 0; a < 3; ++a)
      position[a] = axes[a].origin + static_cast<double>(k) * z.spacing * z.direction[a];
    gdcm::DataSet plane;
    put_decimals(plane, 0x0020'0032, position);
    put_sequence(frames[k], 0x0020'9113, {plane});
  }
  put_sequence(set, 0x5200'9230, frames);
  put(set, 0x0028'0008, VR::IS, std::to_string(z.size));
  put(set, 0x0028'0301, VR::CS, "NO");  // Burned In Annotation
}

}  // namespace

std::string start_of_dicom_file(const StatedHeader& header) {
  gdcm::Writer writer;
  gdcm::DataSet& set = writer.GetFile().GetDataSet();
  put_identity(set, header);
  put_pixel_format(set, header);
  if (header.axes.size() == 3) {
    put_frames(set, header.axes);
  } else {
    // Pixel Spacing, and the Nominal Scanned Pixel Spacing that ITK reads.
    for (const std::uint32_t tag : {0x0028'0030, 0x0018'2010}) {
      put_decimals(set, tag, {header.axes[1].spacing, header.axes[0].spacing});
    }
  }
  writer.GetFile().GetHeader().SetDataSetTransferSyntax(gdcm::TransferSyntax::ExplicitVRLittleEndian);
  std::ostringstream bytes;
  writer.SetStream(bytes);
  if (!writer.Write()) throw std::logic_error("GDCM refuses the header of a result");
  return bytes.str();
}

}  // namespace voxwarp::io
