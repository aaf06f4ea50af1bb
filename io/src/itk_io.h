// Every call into ITK's C++. Several threads may call at once. ITK's headers bring a copy of Eigen that
// clashes with the project's, so nothing here may include core/geometry.h.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "core/error.h"
#include "format.h"
#include "stated_header.h"

namespace voxwarp::io {

/// ITK could not read a file.
class ItkRefusal : public InputError {
 public:
  ItkRefusal(const std::filesystem::path& file, std::string reason)
      : InputError(file.string() + ": " + reason), reason_(std::move(reason)) {}
  const std::string& reason() const { return reason_; }

 private:
  std::string reason_;
};

StatedHeader itk_read_header(const std::filesystem::path& file, Format format);

/// The same for `header`, a mended form of the file's own, which is put in a temporary file with this ending.
StatedHeader itk_read_copy(const std::filesystem::path& file, Format format, std::string_view ending,
                           std::string_view header);

/// `pixels` has the size that the header implies.
void itk_read_pixels(const std::filesystem::path& file, Format format, std::span<std::byte> pixels);

}  // namespace voxwarp::io
