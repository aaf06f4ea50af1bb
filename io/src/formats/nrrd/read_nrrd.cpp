#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "reading/inspect.h"
#include "itk_io.h"
#include "files/line_reader.h"
#include "refuse.h"
#include "core/text.h"

namespace voxwarp::io {
namespace {

/// Keys are in lower case and without spaces, because `data file` may be spelt `datafile`.
using Fields = std::map<std::string, std::string>;

Fields read_fields(const InputFile& file, LineReader& lines) {
  if (!lines.next().value_or("").starts_with("NRRD")) {
    refuse_input(file.path(), "{}",
                 lines.at_end() ? "is truncated, or not an NRRD file" : "is not an NRRD file");
  }
  Fields fields;
  for (auto line = lines.next(); line && !line->empty(); line = lines.next()) {
    const std::size_t mark = line->find(": ");
    if (mark == std::string::npos || line->starts_with('#')) continue;
    std::string key = lower_case(line->substr(0, mark));
    std::erase(key, ' ');
    fields[key] = trimmed(std::string_view(*line).substr(mark + 1));
  }
  if (lines.at_end() && !fields.contains("datafile")) {
    refuse_input(file.path(), "is truncated: it ends before its voxels");
  }
  return fields;
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) words.emplace_back(word);
  return words;
}

bool is_spatial_kind(const std::string& kind) {
  return kind == "domain" || kind == "space" || kind == "time" || kind == "none" || kind == "???";
}

/// ITK counts every axis as one of space unless its kind says otherwise. This takes an axis whose direction
/// is `none` for a list instead, and gives nothing if that changes nothing.
std::optional<std::string> mended_kinds(Fields& fields) {
  std::vector<std::string> kinds = words_of(lower_case(fields["kinds"]));
  const std::string directions = lower_case(fields["spacedirections"]);
  const std::vector<std::string> sizes = words_of(fields["sizes"]);
  if (sizes.empty() || (!directions.starts_with("none") && !directions.ends_with("none")))
    return std::nullopt;
  kinds.resize(sizes.size(), "domain");
  const bool first = directions.starts_with("none");
  std::string& kind = first ? kinds.front() : kinds.back();
  if (!is_spatial_kind(kind) || (kind == "time" && (first ? sizes.front() : sizes.back()) != "1"))
    return std::nullopt;
  kind = "list";
  return fmt::format("{}", fmt::join(kinds, " "));
}

/// A header with only the fields that give the geometry.
std::string bare_header(Fields& fields) {
  std::string text = "NRRD0004\nencoding: raw\nendian: little\n";
  for (const std::string_view name : {"type", "dimension", "space", "space dimension", "sizes",
                                      "space directions", "kinds", "space origin"}) {
    std::string key(name);
    std::erase(key, ' ');
    if (!fields[key].empty()) text += fmt::format("{}: {}\n", name, fields[key]);
  }
  return text + "\n";
}

/// Nothing for the rarer layouts: text, skipped lines or bytes, several data files, and channels that ITK
/// rearranges.
std::optional<Storage> find_voxels(const InputFile& file, Fields& fields, std::int64_t header_end,
                                   const ImageHeader& header) {
  const std::string encoding = lower_case(fields["encoding"]);
  const bool gzip = encoding == "gzip" || encoding == "gz";
  const std::string data_file = fields["datafile"];
  const auto skips = [&](const std::string& key) { return to_number(fields[key]).value_or(0) != 0; };
  if ((!gzip && encoding != "raw") || skips("lineskip") || skips("byteskip") ||
      data_file.starts_with("LIST") || data_file.find('%') != std::string::npos) {
    return std::nullopt;
  }
  bool planar = false;
  if (header.channels > 1) {
    const std::vector<std::string> kinds = words_of(lower_case(fields["kinds"]));
    if (kinds.empty() || fields["kinds"].find("masked") != std::string::npos) return std::nullopt;
    planar = is_spatial_kind(kinds.front());
    if (planar && is_spatial_kind(kinds.back())) return std::nullopt;
  }
  return Storage{
      .files = {data_file.empty() ? file.path() : file.path().parent_path() / data_file},
      .offset = data_file.empty() ? header_end : 0,
      .encoding = gzip ? Encoding::deflate : Encoding::raw,
      .type = header.pixel_type,
      .swapped = (lower_case(fields["endian"]) == "big") != (std::endian::native == std::endian::big),
      .planar = planar};
}

/// ITK turns the grid to LPS, but leaves the vectors as they are.
std::vector<std::string> doubts_about_vectors(const InputFile& file, Fields& fields) {
  const std::string space = lower_case(fields["space"]);
  std::string frame = fields["measurementframe"];
  std::ranges::replace_if(
      frame, [](char c) { return c == '(' || c == ',' || c == ')'; }, ' ');
  const std::vector<std::string> numbers = words_of(frame);
  bool turned = false;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    turned |= to_number(numbers[i]) != (i % (numbers.size() == 4 ? 3 : 4) == 0 ? 1 : 0);
  }
  if (!turned && space.find("anterior") == std::string::npos && !space.starts_with("ras") &&
      !space.starts_with("las")) {
    return {};
  }
  return {about(file.path(), "its {} is not LPS, but its vectors are taken as LPS, as in ITK",
                turned ? "measurement frame" : "space")};
}

}  // namespace

Inspection inspect_nrrd(const InputFile& file) {
  LineReader lines(file);
  Fields fields = read_fields(file, lines);
  const std::optional<std::string> kinds = mended_kinds(fields);
  if (kinds) fields["kinds"] = *kinds;
  const ImageHeader header = checked_header(
      file.path(), kinds ? itk_read_copy(file.path(), Format::nrrd, ".nrrd", bare_header(fields))
                         : itk_read_header(file.path(), Format::nrrd));
  const Storage through_itk = decoded_by(
      header.pixel_type,
      [path = file.path()](std::span<std::byte> pixels) { itk_read_pixels(path, Format::nrrd, pixels); });
  return {.header = header,
          .storage = find_voxels(file, fields, lines.offset(), header).value_or(through_itk),
          .field_warnings = doubts_about_vectors(file, fields)};
}

}  // namespace voxwarp::io
