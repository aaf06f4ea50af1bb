// The two ways in which MetaImage and NRRD headers name a data file for each slice.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "files/line_reader.h"

namespace voxwarp::io {

/// Of the next `count` lines that are not empty.
std::vector<std::filesystem::path> listed_files(const InputFile& header, LineReader& lines,
                                                std::int64_t count);

/// Of `slice%03d.raw [first [last [step]]]`.
std::vector<std::filesystem::path> numbered_files(const InputFile& header, std::string_view pattern,
                                                  std::int64_t count);

/// The file of this name beside the header. Like those above, it must exist.
std::filesystem::path data_file_named(const InputFile& header, std::string_view name);

}  // namespace voxwarp::io
