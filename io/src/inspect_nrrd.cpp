#include <algorithm>
#include <bit>
#include <map>

#include "inspect.h"
#include "itk_io.h"
#include "line_reader.h"
#include "refuse.h"
#include "words.h"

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

/// Nothing for the rarer layouts: text, skipped lines or bytes, and several data files.
std::optional<Storage> find_voxels(const InputFile& file, Fields fields, std::int64_t header_end,
                                   PixelType type) {
  const std::string encoding = lower_case(fields["encoding"]);
  const bool gzip = encoding == "gzip" || encoding == "gz";
  const std::string data_file = fields["datafile"];
  const auto skips = [&](const std::string& key) { return to_number(fields[key]).value_or(0) != 0; };
  if ((!gzip && encoding != "raw") || skips("lineskip") || skips("byteskip") ||
      data_file.starts_with("LIST") || data_file.find('%') != std::string::npos) {
    return std::nullopt;
  }
  return Storage{
      .files = {data_file.empty() ? file.path() : file.path().parent_path() / data_file},
      .offset = data_file.empty() ? header_end : 0,
      .encoding = gzip ? Encoding::deflate : Encoding::raw,
      .type = type,
      .swapped = (lower_case(fields["endian"]) == "big") != (std::endian::native == std::endian::big)};
}

}  // namespace

Inspection inspect_nrrd(const InputFile& file) {
  LineReader lines(file);
  const Fields fields = read_fields(file, lines);
  const ImageHeader header = checked_header(file.path(), itk_read_header(file.path(), Format::nrrd));
  return {header, find_voxels(file, fields, lines.offset(), header.pixel_type)};
}

}  // namespace voxwarp::io
