#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace voxwarp::params {

/// The candidate that `word` most likely misspells or abbreviates, if any is close.
std::optional<std::string_view> likely_spelling(std::string_view word,
                                                std::span<const std::string_view> candidates);

/// `"word" is unknown; did you mean "x"?`, or the candidates if none is close.
std::string unknown_word(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace voxwarp::params
