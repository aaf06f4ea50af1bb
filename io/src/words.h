// Pieces of text headers. Nothing here depends on the locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace voxwarp::io {

std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
std::string_view trimmed(std::string_view text);

/// Removes the first word from `text` and returns it; empty when there is none.
std::string_view take_word(std::string_view& text);

/// The value of a word that is one number and nothing else.
std::optional<double> to_number(std::string_view word);

}  // namespace voxwarp::io
