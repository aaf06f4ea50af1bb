// MetaImage: lines of `key = value`, of which ElementDataFile is the last.
#include <algorithm>
#include <map>

#include "core/text.h"
#include "formats/data_files.h"
#include "formats/format.h"
#include "formats/pixel_names.h"
#include "formats/text_numbers.h"
#include "io/units.h"

namespace voxwarp::io {
namespace {

/// MetaImage has no key for colour, so results borrow DICOM's. Other readers pass over it.
constexpr std::string_view kMetaColourKey = "PhotometricInterpretation";

class MetaFields {
 public:
  /// Leaves `lines` just after the header.
  MetaFields(const InputFile& file, LineReader& lines) : file_(file.path()) {
    constexpr std::size_t kLongestKey = 254;
    while (!values_.contains("ElementDataFile")) {
      const std::optional<std::string> line = lines.next();
      const std::size_t mark = line ? line->find_first_of("=:") : std::string::npos;
      if (lines.at_end() && !values_.empty() && !(line && line->starts_with("ElementDataFile")))
        refuse_input(file_, "is truncated: its header ends before ElementDataFile");
      if (line && line->empty()) continue;
      if (mark > kLongestKey) {
        refuse_input(file_, "{}",
                     lines.at_end() ? "is truncated, or not a MetaImage file"
                                    : "is not a MetaImage file, or its header is corrupt");
      }
      const std::string_view whole = without_byte_order_mark(*line);
      const std::size_t at = whole.find_first_of("=:");
      values_[std::string(trimmed(whole.substr(0, at)))] = trimmed(whole.substr(at + 1));
    }
    if (text("ElementDataFile").empty()) refuse_input(file_, "is truncated: ElementDataFile has no value");
    for (const std::string_view key : {"NDims", "DimSize", "ElementType"}) {
      if (text(key).empty()) refuse_input(file_, "has no {} in its header", key);
    }
  }

  /// Empty if the key is absent.
  std::string_view text(std::string_view key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::string_view() : found->second;
  }

  bool flag(std::string_view key, bool otherwise) const {
    const std::string_view value = text(key);
    return value.empty() ? otherwise : value[0] == 'T' || value[0] == 't' || value[0] == '1';
  }

  /// Those of the first of `keys` that is present; empty if none is.
  std::vector<double> numbers(std::initializer_list<std::string_view> keys, std::int64_t count) const {
    std::vector<double> found;
    const auto key =
        std::ranges::find_if(keys, [&](std::string_view name) { return values_.contains(name); });
    if (key == keys.end()) return found;
    for (std::string_view rest = text(*key); std::ssize(found) < count;) {
      const std::optional<double> number = finite_number(take_word(rest));
      if (!number) refuse_input(file_, "needs {} finite number{} for {}", count, count == 1 ? "" : "s", *key);
      found.push_back(*number);
    }
    return found;
  }

  std::int64_t whole(std::string_view key, double number, double least, double most) const {
    if (number < least || number > most) refuse_input(file_, "has an impossible {} of {}", key, number);
    return static_cast<std::int64_t>(number);
  }

  std::int64_t integer(std::string_view key, std::int64_t otherwise, double least = -1e18,
                       double most = 1e18) const {
    const std::vector<double> found = numbers({key}, 1);
    return found.empty() ? otherwise : whole(key, found[0], least, most);
  }

 private:
  const std::filesystem::path& file_;
  std::map<std::string, std::string, std::less<>> values_;
};

PixelType meta_type(const std::filesystem::path& file, std::string_view name) {
  if (name.ends_with("_ARRAY")) name.remove_suffix(6);
  if (name == "MET_LONG" || name == "MET_ULONG")
    return name == "MET_LONG" ? PixelType::int32 : PixelType::uint32;
  const auto found = std::ranges::find(kPixelNames, name, &PixelNames::meta);
  if (found == kPixelNames.end()) refuse_input(file, "has the unknown pixel type {}", excerpt(name));
  return found->type;
}

/// Where keys are synonyms, they are tried in the order in which MetaIO lets them override each other.
StatedHeader stated_by_meta(const std::filesystem::path& file, const MetaFields& fields, double unit_mm) {
  constexpr double kMostAxes = 10, kLargestInt = std::numeric_limits<int>::max();
  const std::int64_t axes = fields.integer("NDims", 0, 1, kMostAxes);
  const std::vector<double> sizes = fields.numbers({"DimSize"}, axes);
  const std::vector<double> spacings = fields.numbers({"ElementSpacing", "ElementSize"}, axes);
  const std::vector<double> origin = fields.numbers({"ImagePosition", "Origin", "Offset", "Position"}, axes);
  const std::vector<double> matrix =
      fields.numbers({"TransformMatrix", "Rotation", "Orientation"}, axes * axes);
  StatedHeader stated{
      .pixel_type = meta_type(file, fields.text("ElementType")),
      .channels = static_cast<int>(fields.integer("ElementNumberOfChannels", 1, -kLargestInt, kLargestInt)),
      .colour = fields.text(kMetaColourKey) == "RGB"};
  for (std::int64_t a = 0; a < axes; ++a) {
    StatedAxis& axis =
        stated.axes.emplace_back(plain_axis(a, fields.whole("DimSize", sizes[a], 0, kLargestInt)));
    const double unit = a < 3 ? unit_mm : 1;
    axis.spacing = unit * (spacings.empty() ? 1 : spacings[a]);
    if (!origin.empty()) axis.origin = unit * origin[a];
    for (std::int64_t row = 0; !matrix.empty() && row < std::min<std::int64_t>(axes, 4); ++row)
      axis.direction[row] = matrix[a * axes + row];
  }
  return stated;
}

/// The files that hold the voxels of a header that has none itself.
std::vector<std::filesystem::path> meta_data_files(const InputFile& file, const MetaFields& fields,
                                                   LineReader& lines, const StatedHeader& stated) {
  std::string_view value = fields.text("ElementDataFile");
  std::error_code ignored;
  const bool listed = value.starts_with("LIST");
  if (std::filesystem::exists(file.path().parent_path() / value, ignored) ||
      (!listed && value.find('%') == std::string_view::npos)) {
    return {data_file_named(file, value)};
  }
  if (!listed) return numbered_files(file, value, stated.axes.back().size);
  take_word(value);  // `LIST 2D` gives the number of axes within a file.
  auto within = static_cast<std::size_t>(to_number(take_word(value).substr(0, 1)).value_or(0));
  if (within == 0 || within > stated.axes.size()) within = stated.axes.size() - 1;
  std::int64_t count = 1;
  for (std::size_t a = within; a < stated.axes.size(); ++a) count *= stated.axes[a].size;
  return listed_files(file, lines, count);
}

Inspection inspect_meta(const InputFile& file, const ReadOptions& options) {
  LineReader lines(file);
  const MetaFields fields(file, lines);
  const std::string data_file = lower_case(fields.text("ElementDataFile"));
  const bool local = data_file == "local";
  if (lines.at_end() && std::string_view("local").starts_with(data_file))
    refuse_input(file.path(), "is truncated: it ends with its header");
  const double unit_mm = options.calibration == Calibration::declared
                             ? millimetres_in(fields.text("DistanceUnits")).value_or(1)
                             : 1;
  const StatedHeader stated = stated_by_meta(file.path(), fields, unit_mm);
  ImageHeader header = checked_header(file.path(), stated);
  header.space.unit_mm = unit_mm;

  Storage storage{.type = header.pixel_type};
  storage.files = local ? std::vector{file.path()} : meta_data_files(file, fields, lines, stated);
  storage.offset = local ? lines.offset() : 0;
  const bool big_endian = fields.flag("BinaryDataByteOrderMSB", fields.flag("ElementByteOrderMSB", false));
  storage.swapped = big_endian != (std::endian::native == std::endian::big);
  if (!fields.flag("BinaryData", true)) {
    storage.encoding = Encoding::text;
  } else if (fields.flag("CompressedData", false)) {
    storage.encoding = Encoding::deflate;
    if (storage.files.size() == 1) storage.packed_bytes = fields.integer("CompressedDataSize", 0);
  }
  const std::int64_t skip = fields.integer("HeaderSize", 0);
  if (skip > 0 || (skip == Storage::kAtEnd && storage.encoding == Encoding::raw)) storage.offset = skip;
  if (local && storage.offset == Storage::kAtEnd)
    storage.offset = std::max(lines.offset(), file.size() - image_bytes(header));
  return {header, storage};
}

/// The side of the body that each axis starts from.
std::string anatomical_orientation(const Grid& grid) {
  if (grid.dimension == 2) return "??";
  std::string sides;
  for (int a = 0; a < 3; ++a) {
    int nearest = 0;
    grid.direction.col(a).cwiseAbs().maxCoeff(&nearest);
    sides += (grid.direction(nearest, a) > 0 ? "RAI" : "LPS")[nearest];
  }
  return sides;
}

std::string meta_header(const ImageHeader& header, const std::string& data_file, bool compressed,
                        std::int64_t stored_bytes) {
  const Grid& grid = header.grid;
  const TimeAxis time = header.time.value_or(TimeAxis{});
  std::string text = fmt::format("ObjectType = Image\nNDims = {}\nBinaryData = True\n", axis_count(header));
  text += fmt::format("BinaryDataByteOrderMSB = {}\n",
                      std::endian::native == std::endian::big ? "True" : "False");
  text += fmt::format("CompressedData = {}\n", compressed ? "True" : "False");
  if (compressed) text += fmt::format("CompressedDataSize = {:<16}\n", stored_bytes);
  text += "TransformMatrix =";
  for (int a = 0; a < grid.dimension; ++a)
    text += fmt::format(" {}", axis_numbers(header, grid.direction.col(a)));
  if (header.time) text += " 0 0 0 1";
  text += fmt::format("\nOffset = {}\n", axis_numbers(header, grid.origin.mm, time.origin));
  text += fmt::format("CenterOfRotation = {}\n", axis_numbers(header, Vec3::Zero()));
  text += fmt::format("AnatomicalOrientation = {}\n", header.time ? "????" : anatomical_orientation(grid));
  text += fmt::format("ElementSpacing = {}\n", axis_numbers(header, grid.spacing, time.spacing));
  if (header.colour) text += fmt::format("{} = RGB\n", kMetaColourKey);
  text += fmt::format("DimSize = {}\n", axis_sizes(header));
  if (header.channels > 1) text += fmt::format("ElementNumberOfChannels = {}\n", header.channels);
  text += fmt::format("ElementType = {}\n", names_of(header.pixel_type).meta);
  return text + fmt::format("ElementDataFile = {}\n", data_file);
}

VolumeLayout meta_layout(const std::filesystem::path& file, const ImageHeader& header, bool compress) {
  VolumeLayout layout{.header_file = file, .compression = compress ? Compression::zlib : Compression::none};
  if (has_extension(file, ".mhd")) layout.data_file = sibling(file, compress ? ".zraw" : ".raw");
  const std::string data_file = layout.data_file == file ? "LOCAL" : layout.data_file.filename().string();
  layout.header = [=](std::int64_t stored_bytes) {
    return meta_header(header, data_file, compress, stored_bytes);
  };
  return layout;
}

}  // namespace

Format meta_format() {
  return {.name = "MetaImage",
          .extensions = {".mha", ".mhd"},
          .recognises = [](std::string_view start) { return start.starts_with("ObjectType = Image"); },
          .inspect = inspect_meta,
          .names_other_files = true,
          .declares_more = true,
          .layout = meta_layout};
}

}  // namespace voxwarp::io
