// What the readers of this folder share. Nothing here depends on the locale.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace voxwarp::exchange {

/// A file to read, and to blame.
class SourceFile {
 public:
  explicit SourceFile(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  /// Up to `most` bytes from the start.
  std::string read(std::size_t most = std::string::npos) const;

  /// "<file>: <text>", on one line.
  std::string message(std::string_view text) const;
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> problem, Args&&... args) const {
    throw_error(fmt::format(problem, std::forward<Args>(args)...));
  }

 private:
  [[noreturn]] void throw_error(std::string_view problem) const;

  std::filesystem::path path_;
};

/// Such as ".h5", in lower case.
std::string ending_of(const std::filesystem::path& file);
std::string in_lower_case(std::string_view text);
/// The start of some text from a file, in quotes and in ASCII.
std::string quote(std::string_view text);

std::string_view without_byte_order_mark(std::string_view text);
/// Removes the first line, which ends in LF, CR LF or CR, and returns it without that end.
std::string_view take_line(std::string_view& text);
/// Removes the first word and the white space before it. Empty when there is none.
std::string_view take_word(std::string_view& text);
/// The value of a word that is one finite number.
std::optional<double> finite_number(std::string_view word);

/// Removes one binary number. `bytes` must hold it.
template <class Number>
Number take_binary(std::string_view& bytes, std::endian order) {
  std::array<char, sizeof(Number)> raw;
  std::copy_n(bytes.begin(), raw.size(), raw.begin());
  bytes.remove_prefix(raw.size());
  if (order != std::endian::native) std::reverse(raw.begin(), raw.end());
  return std::bit_cast<Number>(raw);
}

template <class Number>
void append_binary(std::string& bytes, Number value, std::endian order) {
  auto raw = std::bit_cast<std::array<char, sizeof(Number)>>(value);
  if (order != std::endian::native) std::reverse(raw.begin(), raw.end());
  bytes.append(raw.data(), raw.size());
}

}  // namespace voxwarp::exchange
