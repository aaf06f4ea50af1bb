// Binary numbers within strings of bytes, in either byte order.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <string_view>

namespace voxwarp {

/// The number that starts at `offset`. Bytes past the end count as 0.
template <class Number>
Number binary_at(std::string_view bytes, std::size_t offset, std::endian order) {
  std::array<char, sizeof(Number)> raw{};
  bytes.copy(raw.data(), raw.size(), std::min(offset, bytes.size()));
  if (order != std::endian::native) std::reverse(raw.begin(), raw.end());
  return std::bit_cast<Number>(raw);
}

/// Removes one number. `bytes` must hold it.
template <class Number>
Number take_binary(std::string_view& bytes, std::endian order) {
  const auto number = binary_at<Number>(bytes, 0, order);
  bytes.remove_prefix(sizeof number);
  return number;
}

/// Overwrites the number that starts at `offset`, or appends it there.
template <class Number>
void set_binary(std::string& bytes, std::size_t offset, Number value, std::endian order) {
  auto raw = std::bit_cast<std::array<char, sizeof(Number)>>(value);
  if (order != std::endian::native) std::reverse(raw.begin(), raw.end());
  bytes.resize(std::max(bytes.size(), offset + raw.size()));
  std::ranges::copy(raw, &bytes[offset]);
}

template <class Number>
void append_binary(std::string& bytes, Number value, std::endian order) {
  set_binary(bytes, bytes.size(), value, order);
}

}  // namespace voxwarp
