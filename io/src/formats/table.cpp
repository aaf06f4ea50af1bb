#include <algorithm>

#include "core/text.h"
#include "formats/format.h"

namespace voxwarp::io {
namespace {

/// DICOM's preamble may hold another format's signature, and counts only where that format does not.
const std::vector<Format>& all_formats() {
  static const std::vector<Format> kFormats{meta_format(),     nifti_format(), nrrd_format(), mgh_format(),
                                            gipl_format(),     vtk_format(),   minc_format(), mrc_format(),
                                            png_format(),      jpeg_format(),  tiff_format(), bmp_format(),
                                            jpeg2000_format(), dicom_format()};
  return kFormats;
}

}  // namespace

std::string_view extension_in(const Format& format, const std::filesystem::path& file) {
  for (const std::string_view extension : format.extensions) {
    if (has_extension(file, extension)) return extension;
  }
  return {};
}

const Format* format_named(const std::filesystem::path& file) {
  for (const Format& format : all_formats()) {
    if (!extension_in(format, file).empty()) return &format;
  }
  return nullptr;
}

const Format* format_to_write(const std::filesystem::path& file) {
  const Format* format = format_named(file);
  const bool written = format != nullptr && (format->layout != nullptr || format->open != nullptr) &&
                       std::ranges::count(format->read_only, extension_in(*format, file)) == 0;
  return written ? format : nullptr;
}

const Format* format_of(const InputFile& file) {
  const std::string start = file.text(0, kSignatureBytes);
  const auto fits = [&](const Format& format) {
    return format.recognises != nullptr && format.recognises(start);
  };
  const Format* named = format_named(file.path());
  if (named != nullptr && fits(*named)) return named;
  const auto found = std::ranges::find_if(all_formats(), fits);
  return found != all_formats().end() ? &*found : named;
}

std::filesystem::path sibling(const std::filesystem::path& file, std::string_view extension) {
  const std::string own = file.extension().string();
  return std::filesystem::path(file).replace_extension(own == upper_case(own) ? upper_case(extension)
                                                                              : std::string(extension));
}

// macOS puts a hidden `._` file beside each one that it copies.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_regular_file(ignored) && !entry->path().filename().string().starts_with('.'))
      paths.push_back(entry->path());
  }
  if (error) refuse_input(folder, "cannot be listed: {}", error.message());
  std::ranges::sort(paths);
  return paths;
}

}  // namespace voxwarp::io
