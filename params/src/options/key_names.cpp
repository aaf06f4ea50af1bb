// Finds the names in a file, with their prefixes and numbers, in the table of keys.
#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "options/keys.h"
#include "params/spelling.h"
#include "syntax/text.h"

namespace voxwarp::params {
namespace {

constexpr std::string_view kNumberMark = "<i>";

/// A name cut at its first number: Metric, 1, Weight.
struct NumberedName {
  std::string_view head;
  int number = 0;
  std::string_view tail;
};

std::optional<NumberedName> cut_at_number(std::string_view name) {
  const auto first = std::find_if(name.begin(), name.end(), is_digit);
  const auto last = std::find_if_not(first, name.end(), is_digit);
  const std::string_view digits(first, last);
  NumberedName parts{{name.begin(), first}, 0, {last, name.end()}};
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), parts.number);
  // No look-up would find a number with a leading zero.
  if (result.ec != std::errc{} || (digits.size() > 1 && digits[0] == '0')) return std::nullopt;
  return parts;
}

std::optional<Role> role_named(std::string_view name) {
  for (int role = 0; role < kRoleCount; ++role) {
    if (role_key(static_cast<Role>(role)) == name) return static_cast<Role>(role);
  }
  return std::nullopt;
}

const std::map<std::string_view, KeyUse>& key_index() {
  static const auto index = [] {
    std::map<std::string_view, KeyUse> result;
    for (const KeyGroup& group : key_groups()) {
      for (const Key& key : group.keys) result[key.name] = {&group, &key};
    }
    return result;
  }();
  return index;
}

}  // namespace

std::string_view role_key(Role role) {
  constexpr std::array<std::string_view, kRoleCount> kKeys{
      "Registration",      "Transform",          "Metric",
      "Optimizer",         "ImageSampler",       "Interpolator",
      "FixedImagePyramid", "MovingImagePyramid", "ResampleInterpolator",
      "Resampler"};
  return kKeys[static_cast<std::size_t>(role)];
}

std::string numbered(std::string_view pattern, int number) {
  std::string name(pattern);
  const std::size_t mark = name.find(kNumberMark);
  return mark == std::string::npos ? name : name.replace(mark, kNumberMark.size(), std::to_string(number));
}

std::optional<KeyUse> identify_key(std::string_view name) {
  const auto& index = key_index();
  if (const auto plain = index.find(name); plain != index.end()) return plain->second;
  const auto parts = cut_at_number(name);
  if (!parts) return std::nullopt;
  const auto prefix = role_named(parts->head);
  auto found = index.find(std::string(parts->head).append(kNumberMark).append(parts->tail));
  if (found == index.end() && prefix) found = index.find(parts->tail);
  if (found == index.end()) return std::nullopt;
  return KeyUse{found->second.group, found->second.key, prefix, parts->number};
}

std::optional<std::string> likely_key(std::string_view name) {
  const auto parts = cut_at_number(name);
  const auto prefix = parts ? role_named(parts->head) : std::nullopt;
  const int number = parts ? parts->number : 0;
  std::vector<std::string> names;
  for (const auto& [pattern, use] : key_index()) {
    names.push_back(numbered(pattern, number));
    if (prefix && use.group->role == prefix && names.back() == pattern) {
      names.back().insert(0, std::string(parts->head) + std::to_string(number));
    }
  }
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  const auto likely = likely_spelling(name, candidates);
  return likely ? std::optional<std::string>(*likely) : std::nullopt;
}

}  // namespace voxwarp::params
