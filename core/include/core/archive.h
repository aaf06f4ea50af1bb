// Values as bytes, for passing them between two processes of one program. A structure that is not trivially
// copyable lists its members in a function `fields()`, which returns std::tie of them.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace voxwarp {
namespace detail {

/// Calls `pass(address, bytes)` on each part of `value`. A list's length passes before its items.
template <class Value, class Pass>
void pass_parts(Value& value, const Pass& pass) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    pass(&value, sizeof value);
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... field) { (pass_parts(field, pass), ...); }, value.fields());
  } else {
    std::size_t size = value.size();
    pass(&size, sizeof size);
    value.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
      if (size > 0) pass(value.data(), size * sizeof value[0]);
    } else {
      for (auto& item : value) pass_parts(item, pass);
    }
  }
}

}  // namespace detail

template <class Value>
std::string archived(Value value) {
  std::string bytes;
  detail::pass_parts(
      value, [&](const void* part, std::size_t size) { bytes.append(static_cast<const char*>(part), size); });
  return bytes;
}

template <class Value>
Value unarchived(std::string_view bytes) {
  Value value{};
  detail::pass_parts(value, [&](void* part, std::size_t size) {
    bytes.remove_prefix(bytes.copy(static_cast<char*>(part), size));
  });
  return value;
}

}  // namespace voxwarp
