#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "params/key_values.h"
#include "syntax/text.h"
#include "transforms/file_links.h"

namespace voxwarp::params {
namespace {

std::string format_value(const std::string& key, const std::string& value, bool toml) {
  constexpr double kLargestInteger = 1e18;  // Of TOML.
  if (value.find_first_of("\"\r\n") != std::string::npos)
    throw OutputError(key + " holds a quote or a line break, which a parameter file cannot");
  std::string text;
  if (const std::optional<double> number = finite_number(value)) {
    if (!toml) return value;
    append_decimal(text, *number);
    return std::abs(*number) > kLargestInteger ? text + ".0" : text;
  }
  if (toml && (value == "true" || value == "false")) return value;
  for (const char letter : value) text.append(toml && letter == '\\' ? 2 : 1, letter);
  return '"' + text + '"';
}

}  // namespace

std::string format_key_values(KeyValues keys, const std::filesystem::path& initial) {
  if (!initial.empty()) {
    keys.values.erase(std::string(kNewLinkKey));
    keys.values[std::string(kLinkKey)] = {write_link(keys.file, initial).value};
  }
  const bool toml = has_extension(keys.file, ".toml");
  std::string text;
  for (const auto& [key, values] : keys.values) {
    const bool list = toml && values.size() != 1;
    text += toml ? key + (list ? " = [" : " = ") : "(" + key + " ";
    for (const std::string& value : values) {
      if (&value != values.data()) text += toml ? ", " : " ";
      text += format_value(key, value, toml);
    }
    text += !toml ? ")\n" : list ? "]\n" : "\n";
  }
  return text;
}

}  // namespace voxwarp::params
