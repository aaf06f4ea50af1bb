#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace voxwarp::cli {

/// The 2 of "fMask2", for the stem "fMask". Nothing if `flag` is not the stem and a number of up to three
/// digits.
inline std::optional<std::size_t> flag_number(std::string_view flag, std::string_view stem) {
  if (!flag.starts_with(stem)) return std::nullopt;
  const std::string digits(flag.substr(stem.size()));
  if (digits.empty() || digits.size() > 3 || (digits.size() > 1 && digits.front() == '0') ||
      digits.find_first_not_of("0123456789") != std::string::npos) {
    return std::nullopt;
  }
  return std::stoul(digits);
}

}  // namespace voxwarp::cli
