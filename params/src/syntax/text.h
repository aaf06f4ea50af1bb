// Files as bytes. Nothing here depends on the locale or guesses an encoding.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/text.h"

namespace voxwarp::params {

constexpr std::size_t kMaxParameterFileBytes = std::size_t{16} << 20;
/// Of transform and point files. The largest B-spline takes a little over half of this.
constexpr std::size_t kMaxDataFileBytes = std::size_t{2} << 30;

std::string read_bytes(const std::filesystem::path& file, std::size_t limit);
/// The bytes after any byte order mark. A NUL byte is an error.
std::string read_text(const std::filesystem::path& file, std::size_t limit);

/// What the start of a text shows it to be, such as "a transform file of ITK", for a message that says why it
/// will not do.
std::optional<std::string_view> kind_of_text(std::string_view text);

/// Walks through lines that end in LF, CR LF or CR.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  std::optional<std::string_view> next();
  /// Of the line that `next` last gave, from 1.
  int number() const { return number_; }

 private:
  std::string_view rest_;
  int number_ = 0;
};

/// The length of the space, tab or no-break space that starts `text`, or 0.
std::size_t space_length(std::string_view text);
void skip_spaces(std::string_view& text);

/// Says why `finite_number` refused `text`.
std::string not_a_number(std::string_view text);
/// Appends the shortest digits that read back exactly, without an exponent.
void append_decimal(std::string& text, double value);

}  // namespace voxwarp::params
