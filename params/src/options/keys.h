// Every key that elastix knows, and what it does here. docs/parameters.md is generated from this table.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace voxwarp::params {

/// The kinds of component.
enum class Role {
  registration,
  transform,
  metric,
  optimizer,
  sampler,
  interpolator,
  fixed_pyramid,
  moving_pyramid,
  resample_interpolator,
  resampler,
};
constexpr int kRoleCount = static_cast<int>(Role::resampler) + 1;

/// The key that names components of the role. With a number, it is their prefix.
std::string_view role_key(Role role);

enum class Effect {
  read,
  transform_file,  ///< Read from transform files; a warning elsewhere.
  none,            ///< Cannot change the result.
  unbuilt,         ///< Would change the result: an error, unless it has its default.
};

/// The values that a number may have, both ends included.
struct Range {
  double lowest = std::numeric_limits<double>::lowest();
  double highest = std::numeric_limits<double>::max();
};

struct Key {
  std::string_view name;      ///< "<i>" stands for the number of a component or mask.
  std::string_view fallback;  ///< The default, in words. The option types hold its value.
  std::optional<Range> range;
  std::string_view note;
  /// An `unbuilt` key matters only to components whose name holds this.
  std::string_view component;
};

struct KeyGroup {
  std::string_view title;
  Effect effect = Effect::read;
  std::optional<Role> role;  ///< Whose prefix its keys accept.
  std::vector<Key> keys;
  std::optional<Role> other_role;  ///< Whose prefix they accept too, when that component reads them.
};

const std::vector<KeyGroup>& key_groups();

/// What a name in a file turns out to be.
struct KeyUse {
  const KeyGroup* group = nullptr;
  const Key* key = nullptr;
  std::optional<Role> prefix;  ///< Of the component that the name starts with,
  int number = 0;              ///< and its number.
};

std::optional<KeyUse> identify_key(std::string_view name);
/// The known key that an unknown name most likely stands for.
std::optional<std::string> likely_key(std::string_view name);
/// `pattern` with `number` in place of any "<i>".
std::string numbered(std::string_view pattern, int number);

}  // namespace voxwarp::params
