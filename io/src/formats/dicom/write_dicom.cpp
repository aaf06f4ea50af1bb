// Results are Secondary Capture images in the explicit little-endian syntax, as ITK's are. A 3D one has a
// frame for each slice, placed by functional groups.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "core/bytes.h"
#include "core/text.h"
#include "formats/dicom/dicom.h"
#include "writing/writers.h"

namespace voxwarp::io {
namespace {

/// An element is a tag, two letters for its form, a length and a value (DICOM part 5, chapter 7).
class DicomSet {
 public:
  DicomSet& put(std::uint32_t tag, std::string_view form, std::string value) {
    if (value.size() % 2 != 0) value += form == "UI" ? '\0' : ' ';
    elements_[tag] = start(tag, form, value.size()) + value;
    return *this;
  }

  template <class Number>
  DicomSet& put_binary(std::uint32_t tag, std::int64_t value) {
    std::string bytes;
    append_binary(bytes, static_cast<Number>(value), std::endian::little);
    return put(tag, sizeof(Number) == 2 ? "US" : "UL", bytes);
  }

  /// Each number has as many digits as fit in a Decimal String's 16 characters.
  DicomSet& put_decimals(std::uint32_t tag, const std::vector<double>& numbers) {
    std::vector<std::string> texts;
    for (const double number : numbers) {
      std::string& text = texts.emplace_back();
      for (int digits = 15; text.empty() || text.size() > 16; --digits)
        text = fmt::format("{:.{}g}", number + 0.0, digits);
    }
    return put(tag, "DS", fmt::format("{}", fmt::join(texts, "\\")));
  }

  DicomSet& put_sequence(std::uint32_t tag, const std::vector<DicomSet>& items) {
    std::string value;
    for (const DicomSet& item : items) value += start(0xfffe'e000, "", item.bytes().size()) + item.bytes();
    return put(tag, "SQ", value);
  }

  std::string bytes() const {
    std::string all;
    for (const auto& element : elements_) all += element.second;
    return all;
  }

  static std::string start(std::uint32_t tag, std::string_view form, std::size_t length) {
    std::string bytes;
    for (const std::uint32_t half : {tag >> 16, tag})
      append_binary(bytes, static_cast<std::uint16_t>(half), std::endian::little);
    bytes += form;
    const bool wide = form == "OB" || form == "OW" || form == "SQ";
    if (wide) bytes.append(2, '\0');
    append_binary(bytes, static_cast<std::uint32_t>(length), std::endian::little);
    if (!wide && !form.empty()) bytes.resize(bytes.size() - 2);
    return bytes;
  }

 private:
  std::map<std::uint32_t, std::string> elements_;
};

/// Under the root for universally unique identifiers.
std::string new_uid() {
  std::random_device random;
  std::uniform_int_distribution<std::uint64_t> digits(100'000'000'000'000'000, 999'999'999'999'999'999);
  return fmt::format("2.25.{}{}", digits(random), digits(random));
}

const char* storage_class(const ImageHeader& header) {
  if (header.grid.dimension == 2) return "1.2.840.10008.5.1.4.1.1.7";
  if (header.channels > 1) return "1.2.840.10008.5.1.4.1.1.7.4";
  return size_of(header.pixel_type) == 1 ? "1.2.840.10008.5.1.4.1.1.7.2" : "1.2.840.10008.5.1.4.1.1.7.3";
}

/// A result belongs to no patient, and is a study of its own.
void put_identity(DicomSet& set, const ImageHeader& header, const std::string& instance) {
  set.put(0x0008'0016, "UI", storage_class(header)).put(0x0008'0018, "UI", instance);
  // The study, series and frame of reference.
  for (const std::uint32_t tag : {0x0020'000d, 0x0020'000e, 0x0020'0052}) set.put(tag, "UI", new_uid());
  set.put(0x0008'0008, "CS", "DERIVED\\SECONDARY");
  set.put(0x0008'0060, "CS", "OT");   // Modality
  set.put(0x0008'0064, "CS", "WSD");  // Conversion Type
  set.put(0x0020'0013, "IS", "1");    // Instance Number
  constexpr std::pair<std::uint32_t, std::string_view> kRequiredThoughEmpty[] = {
      {0x0008'0020, "DA"}, {0x0008'0030, "TM"}, {0x0008'0050, "SH"}, {0x0008'0090, "PN"},
      {0x0010'0010, "PN"}, {0x0010'0020, "LO"}, {0x0010'0030, "DA"}, {0x0010'0040, "CS"},
      {0x0020'0010, "SH"}, {0x0020'0011, "IS"}, {0x0020'0020, "CS"}};
  for (const auto& element : kRequiredThoughEmpty) set.put(element.first, element.second, "");
}

/// A value is its stored number times the slope, plus the intercept.
struct DicomScale {
  double slope = 1;
  double intercept = 0;
};

void put_pixel_format(DicomSet& set, const ImageHeader& header, const DicomScale& scale) {
  const auto bits = static_cast<int>(8 * size_of(header.pixel_type));
  const bool sign =
      with_pixel_type(header.pixel_type, [](auto zero) { return std::is_signed_v<decltype(zero)>; });
  const auto put_short = [&](std::uint32_t tag, std::int64_t value) {
    set.put_binary<std::uint16_t>(tag, value);
  };
  put_short(0x0028'0002, header.channels);
  set.put(0x0028'0004, "CS", header.channels > 1 ? "RGB" : "MONOCHROME2");
  put_short(0x0028'0010, header.grid.size[1]);
  put_short(0x0028'0011, header.grid.size[0]);
  put_short(0x0028'0100, bits);                               // Bits Allocated
  put_short(0x0028'0101, bits);                               // Bits Stored
  put_short(0x0028'0102, bits - 1);                           // High Bit
  put_short(0x0028'0103, sign ? 1 : 0);                       // Pixel Representation
  if (header.channels > 1) return put_short(0x0028'0006, 0);  // Planar Configuration
  set.put_decimals(0x0028'1052, {scale.intercept})
      .put_decimals(0x0028'1053, {scale.slope})
      .put(0x0028'1054, "LO", "US");
}

void put_frames(DicomSet& set, const Grid& grid) {
  DicomSet measures;
  measures.put_decimals(0x0028'0030, {grid.spacing[1], grid.spacing[0]});
  measures.put_decimals(0x0018'0050, {grid.spacing[2]});  // Slice Thickness
  measures.put_decimals(0x0018'0088, {grid.spacing[2]});  // Spacing Between Slices
  const DicomSet orientation =
      DicomSet().put_decimals(0x0020'0037, {grid.direction.data(), grid.direction.data() + 6});
  set.put_sequence(
      0x5200'9229,
      {DicomSet().put_sequence(0x0028'9110, {measures}).put_sequence(0x0020'9116, {orientation})});
  std::vector<DicomSet> frames(grid.size[2]);
  for (std::int64_t k = 0; k < grid.size[2]; ++k) {
    const Vec3 position = grid.to_point({to_vector({0, 0, k})}).mm;
    frames[k].put_sequence(0x0020'9113,
                           {DicomSet().put_decimals(0x0020'0032, {position.begin(), position.end()})});
  }
  set.put_sequence(0x5200'9230, frames).put(0x0028'0008, "IS", std::to_string(grid.size[2]));
  set.put(0x0028'0301, "CS", "NO");  // Burned In Annotation
}

VolumeLayout scaled_layout(const std::filesystem::path& file, const ImageHeader& header,
                           const DicomScale& scale) {
  const std::string instance = new_uid();
  DicomSet meta;
  meta.put(0x0002'0001, "OB", {0, 1})
      .put(0x0002'0002, "UI", storage_class(header))
      .put(0x0002'0003, "UI", instance);
  meta.put(0x0002'0010, "UI", "1.2.840.10008.1.2.1")
      .put(0x0002'0012, "UI", "2.25.186204357709431856021749350862471195");
  meta.put_binary<std::uint32_t>(0x0002'0000, std::ssize(meta.bytes()));
  DicomSet set;
  put_identity(set, header, instance);
  put_pixel_format(set, header, scale);
  if (header.grid.dimension == 3) {
    put_frames(set, header.grid);
  } else {
    // Pixel Spacing, and the Nominal Scanned Pixel Spacing that ITK reads.
    for (const std::uint32_t tag : {0x0028'0030, 0x0018'2010})
      set.put_decimals(tag, {header.grid.spacing[1], header.grid.spacing[0]});
  }
  const std::string padding(image_bytes(header) % 2, '\0');
  const std::string start = std::string(128, '\0') + "DICM" + meta.bytes() + set.bytes() +
                            DicomSet::start(0x7fe0'0010, size_of(header.pixel_type) == 1 ? "OB" : "OW",
                                            image_bytes(header) + padding.size());
  return {.header_file = file,
          .header = [start](std::int64_t) { return start; },
          .order = std::endian::little,
          .trailer = padding};
}

VolumeLayout dicom_layout(const std::filesystem::path& file, const ImageHeader& header, bool /*compress*/) {
  return scaled_layout(file, header, {});
}

/// DICOM's pixels are integers. Floats wait in a file of their own until their range is known. Whole numbers
/// are then stored as they are, and others in 16 bits, which every viewer reads, with a slope and an
/// intercept.
class RescalingWriter : public ImageWriter {
 public:
  RescalingWriter(const std::filesystem::path& file, const ImageHeader& header)
      : header_(header), floats_(file) {}

  void append(std::span<const std::byte> rows) override {
    check_piece(header_, floats_.size(), rows);
    std::vector<float> row(header_.grid.size[0]);
    for (std::size_t at = 0; at < rows.size(); at += row.size() * size_of(header_.pixel_type)) {
      to_float(header_.pixel_type, &rows[at], row);
      for (const double value : row) {
        lowest_ = std::min(lowest_, value);
        highest_ = std::max(highest_, value);
        whole_ &= value == std::floor(value);
      }
    }
    floats_.append(rows);
  }

  void commit() override {
    check_complete(floats_.destination(), header_, floats_.size());
    ImageHeader stored = header_;
    const DicomScale scale = choose_scale(stored.pixel_type);
    check_writable(floats_.destination(), stored);
    const auto writer = open_volume(scaled_layout(floats_.destination(), stored, scale), stored);
    const InputFile source(floats_.hidden_path());
    std::vector<float> row(header_.grid.size[0]);
    std::vector<std::byte> given(row.size() * size_of(header_.pixel_type)),
        pixels(row.size() * size_of(stored.pixel_type));
    for (std::int64_t at = 0; at < source.size(); at += std::ssize(given)) {
      source.read(at, given);
      to_float(header_.pixel_type, given.data(), row);
      for (float& value : row)
        value = static_cast<float>(std::round((value - scale.intercept) / scale.slope));
      from_float(row, stored.pixel_type, pixels.data());
      writer->append(pixels);
    }
    writer->commit();
  }

 private:
  /// The slope has few digits, so that the intercept can be an exact multiple of it, and 0 stays 0.
  DicomScale choose_scale(PixelType& type) const {
    using enum PixelType;
    if (whole_ && std::max(-lowest_, highest_) < 0x1p31) {
      type = lowest_ >= 0 && highest_ <= 0xffff        ? uint16
             : lowest_ >= -0x8000 && highest_ < 0x8000 ? int16
                                                       : int32;
      return {};
    }
    constexpr double kSteps = 65'530;  // The rest are for rounding the slope and the intercept.
    type = uint16;
    const double low = lowest_ > highest_ / 2 || highest_ < lowest_ / 2 ? lowest_ : std::min(lowest_, 0.0);
    const double range = highest_ > low ? highest_ - low : std::abs(low);
    const double slope = to_number(fmt::format("{:.6g}", range / kSteps)).value_or(1);
    return {slope, std::floor(low / slope) * slope};
  }

  ImageHeader header_;
  PendingFile floats_;
  double lowest_ = INFINITY;
  double highest_ = -INFINITY;
  bool whole_ = true;
};

std::unique_ptr<ImageWriter> open_dicom(const std::filesystem::path& file, const ImageHeader& header,
                                        bool /*compress*/) {
  if (!is_integer(header.pixel_type)) return std::make_unique<RescalingWriter>(file, header);
  return open_volume(scaled_layout(file, header, {}), header);
}

std::vector<std::string_view> dicom_losses(const std::filesystem::path& file, const ImageHeader& header) {
  if (header.grid.dimension == 2) return lost_placement(file, header);
  if (!is_sheared(header.grid) && determinant(header.grid.direction) > 0) return {};
  return {"the direction of the third axis, except in the frames' positions, which some readers pass over"};
}

}  // namespace

Format dicom_format() {
  using enum PixelType;
  return {.name = "DICOM",
          .extensions = {".dcm"},
          .recognises = has_dicom_signature,
          .inspect = inspect_dicom,
          .capacity = {.dimension = 3,
                       .axis_voxels = 65'535,
                       .bytes = 0xfffffffe,
                       .any_channels = false,
                       .colour_channels = {3},
                       .types = {int8, uint8, int16, uint16, int32, uint32, float32, float64},
                       .colour_types = {uint8, uint16}},
          .layout = dicom_layout,
          .open = open_dicom,
          .losses = dicom_losses};
}

}  // namespace voxwarp::io
