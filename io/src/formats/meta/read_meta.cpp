#include <algorithm>
#include <bit>
#include <cmath>

#include "reading/inspect.h"
#include "itk_io.h"
#include "formats/meta/meta_fields.h"
#include "refuse.h"
#include "core/text.h"

namespace voxwarp::io {
namespace {

using Names = std::vector<std::string>;

/// For `LIST` or `LIST 2D`, followed by one name a line.
Names listed_names(const InputFile& file, std::string_view list, LineReader& lines, const ImageHeader& header,
                   std::int64_t axes) {
  const Grid& grid = header.grid;
  take_word(list);
  std::int64_t axes_in_file = static_cast<std::int64_t>(to_number(take_word(list).substr(0, 1)).value_or(0));
  if (axes_in_file == 0 || axes_in_file > axes) axes_in_file = axes - 1;
  std::int64_t count = axes_in_file < 4 ? header.frames() : 1;
  for (std::int64_t a = axes_in_file; a < grid.dimension; ++a) count *= grid.size[a];
  Names names;
  while (std::ssize(names) < count) {
    const std::optional<std::string> line = lines.next();
    if (!line) refuse_input(file.path(), "is truncated: it lists {} of {} data files", names.size(), count);
    if (!line->empty()) names.push_back(*line);
  }
  return names;
}

/// For `slice%03d.raw [first [last [step]]]`.
Names numbered_names(const InputFile& file, std::string_view pattern, std::int64_t count) {
  constexpr double kLargest = 1e9;
  const std::size_t percent = pattern.find('%');
  const std::size_t letter = pattern.find_first_not_of("0123456789", percent + 1);
  if (letter > percent + 3 || (pattern[letter] != 'd' && pattern[letter] != 'i')) {
    refuse_input(file.path(), "has an ElementDataFile whose % is not of the form %d or %03d");
  }
  const std::size_t end = std::min(pattern.find_first_of(" \t", letter), pattern.size());
  const std::string_view width = pattern.substr(percent + 1, letter - percent - 1);
  std::vector<std::int64_t> range;
  std::string_view rest = pattern.substr(end);
  while (const auto number = to_number(take_word(rest))) {
    if (!(std::abs(*number) < kLargest)) refuse_input(file.path(), "numbers its data files with {}", *number);
    range.push_back(static_cast<std::int64_t>(*number));
  }
  const std::int64_t first = range.empty() ? 1 : range[0];
  std::int64_t step = 1;
  if (range.size() > 1)
    step = range.size() > 2 ? range[2] : std::max<std::int64_t>((range[1] - first) / count, 1);

  Names names;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::string number = fmt::format(fmt::runtime(fmt::format("{{:{}d}}", width)), first + i * step);
    names.push_back(fmt::format("{}{}{}", pattern.substr(0, percent), number,
                                pattern.substr(letter + 1, end - letter - 1)));
  }
  return names;
}

/// The files that hold the voxels of a header that has none itself.
std::vector<std::filesystem::path> data_files(const InputFile& file, const MetaFields& fields,
                                              LineReader& lines, const ImageHeader& header) {
  const Grid& grid = header.grid;
  const std::filesystem::path folder = file.path().parent_path();
  const std::string_view value = fields.text("ElementDataFile");
  const std::int64_t axes = fields.integer("NDims");
  std::error_code ignored;
  if (std::filesystem::exists(folder / value, ignored)) return {folder / value};

  Names names{std::string(value)};
  if (value.starts_with("LIST")) {
    names = listed_names(file, value, lines, header, axes);
  } else if (value.find('%') != std::string_view::npos) {
    names =
        numbered_names(file, value, axes > grid.dimension ? header.frames() : grid.size[grid.dimension - 1]);
  }
  std::vector<std::filesystem::path> files;
  for (const std::string& name : names) {
    files.push_back(folder / name);
    if (!std::filesystem::exists(files.back(), ignored)) {
      refuse_input(file.path(), "its data file {} is missing", files.back().string());
    }
  }
  return files;
}

}  // namespace

Inspection inspect_meta(const InputFile& file) {
  LineReader lines(file);
  const MetaFields fields(file, lines);
  const std::string data_file = lower_case(fields.text("ElementDataFile"));
  const bool local = data_file == "local";
  if (lines.at_end() && std::string_view("local").starts_with(data_file)) {
    refuse_input(file.path(), "is truncated: it ends with its header");
  }
  const ImageHeader header = checked_header(file.path(), itk_read_header(file.path(), Format::meta));

  Storage storage{.type = header.pixel_type};
  storage.files = local ? std::vector{file.path()} : data_files(file, fields, lines, header);
  storage.offset = local ? lines.offset() : 0;
  const bool big_endian = fields.flag("BinaryDataByteOrderMSB", fields.flag("ElementByteOrderMSB", false));
  storage.swapped = big_endian != (std::endian::native == std::endian::big);
  if (!fields.flag("BinaryData", true)) {
    storage.encoding = Encoding::text;
  } else if (fields.flag("CompressedData", false)) {
    storage.encoding = Encoding::deflate;
    if (storage.files.size() == 1) storage.packed_bytes = fields.integer("CompressedDataSize");
  }
  const std::int64_t skip = fields.integer("HeaderSize");
  if (skip > 0 || (skip == Storage::kAtEnd && storage.encoding == Encoding::raw)) storage.offset = skip;
  if (local && storage.offset == Storage::kAtEnd) {
    storage.offset = std::max(lines.offset(), file.size() - image_bytes(header));
  }
  return {header, storage};
}

}  // namespace voxwarp::io
