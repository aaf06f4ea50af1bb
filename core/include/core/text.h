// Pieces of text: letters, words, lines, numbers and the extensions of file names. Text is bytes, and nothing
// here depends on the locale.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace voxwarp {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

/// These change ASCII letters only.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

/// Without the spaces, tabs and line ends around it.
std::string_view trimmed(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);

/// Removes the first line, which ends in LF, CR LF or CR, and returns it without that end.
std::string_view take_line(std::string_view& text);
/// Removes the first word and the white space before it, and returns the word. Empty when there is none.
std::string_view take_word(std::string_view& text);
std::vector<std::string_view> split_words(std::string_view text);

/// The value of a word that is one number and nothing else. It may be NaN or infinite.
std::optional<double> to_number(std::string_view word);
/// The same, but nothing for NaN and the infinities.
std::optional<double> finite_number(std::string_view word);

/// The last extension of a file's name, in lower case and with its dot, such as ".gz".
std::string extension_of(const std::filesystem::path& file);
/// Whether a file's name ends in `extension`, in any letter case. That is given in lower case, and may have
/// several parts, such as ".nii.gz".
bool has_extension(const std::filesystem::path& file, std::string_view extension);

/// The start of some text from a file, in quotes and in ASCII, fit for a message.
std::string excerpt(std::string_view text);
/// A path or message without control characters, so that it stays on one line.
std::string one_line(std::string_view text);

}  // namespace voxwarp
