// The files around a job that are neither images nor transforms.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "voxwarp/stage.h"

namespace voxwarp {

enum class FileKind { image, transform, parameters };

/// Every file that a job opens to read this one: a header's data file, a folder's slices, the chain behind a
/// transform, or the images that a parameter file names. If the file cannot be read, it is alone in the list.
VOXWARP_EXPORT std::vector<std::filesystem::path> files_read(FileKind kind,
                                                             const std::filesystem::path& file);

/// A map in elastix's text form.
VOXWARP_EXPORT std::string format_map(const ParameterMap& map);
/// Writes each map to the file of its number, as TOML if the name says so. A map that has TransformParameters
/// links to the file before its own. No file is replaced until all are written. Throws OutputError.
VOXWARP_EXPORT void save_maps(const std::vector<ParameterMap>& maps,
                              const std::vector<std::filesystem::path>& files);

/// Replaces the file in one step. Throws OutputError.
VOXWARP_EXPORT void save_text(const std::filesystem::path& file, std::string_view text);

/// A log or a table, which can be read while it grows and stays if its run fails. It replaces whatever had
/// its name, and never writes through a link. Failures are OutputError.
class VOXWARP_EXPORT LogFile {
 public:
  /// If another run is still writing a file of that name, this one waits for it or else fails.
  explicit LogFile(const std::filesystem::path& file, bool waits = false);
  LogFile(LogFile&&) noexcept;
  LogFile& operator=(LogFile&&) noexcept;
  ~LogFile();

  void append(std::string_view text);

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace voxwarp
