#include "options/lookup.h"

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>

#include "params/spelling.h"
#include "syntax/text.h"

namespace voxwarp::params {

double Value::real() const {
  const auto number = finite_number(text());
  if (!number) fail(not_a_number(text()));
  const Range range = key_->range.value();
  if (*number < range.lowest || *number > range.highest) {
    fail(fmt::format("{} is out of range; give {:.12g} to {:.12g}", *number, range.lowest, range.highest));
  }
  return *number;
}

std::int64_t Value::integer() const {
  const double number = real();
  if (number != std::floor(number)) fail(fmt::format("{} must be a whole number", number));
  return static_cast<std::int64_t>(number);
}

bool Value::flag() const {
  const std::string word = lower_case(text());
  if (word != "true" && word != "false") fail(excerpt(text()) + R"( must be "true" or "false")");
  return word == "true";
}

void Value::fail_unknown(std::span<const std::string_view> known) const { fail(unknown_word(text(), known)); }

Lookup Lookup::at_level(int level) const {
  Lookup result = *this;
  result.level_ = level;
  return result;
}

Lookup Lookup::of_component(int number) const {
  Lookup result = *this;
  result.component_ = number;
  return result;
}

Lookup Lookup::in_role(Role role) const {
  Lookup result = *this;
  result.role_ = role;
  return result;
}

Lookup::Entries Lookup::entries(std::string_view key) const {
  const auto use = identify_key(key);
  if (!use) throw std::logic_error(fmt::format("{} is not in the table of keys", key));
  Entries result{use->key, nullptr, document_->find(numbered(key, component_))};
  if (const auto role = role_ ? role_ : use->group->role) {
    result.prefixed = document_->find(fmt::format("{}{}{}", role_key(*role), component_, key));
  }
  return result;
}

const Entry* Lookup::entry(std::string_view key) const {
  const Entries found = entries(key);
  return found.prefixed != nullptr ? found.prefixed : found.plain;
}

std::optional<Value> Lookup::exactly(std::string_view key, int index) const {
  const Entries found = entries(key);
  for (const Entry* candidate : {found.prefixed, found.plain}) {
    if (candidate != nullptr && index < std::ssize(candidate->values)) {
      return Value(*document_, *candidate, *found.key, index);
    }
  }
  return std::nullopt;
}

std::optional<Value> Lookup::or_first(std::string_view key, int index) const {
  const Entry* found = entry(key);
  if (found == nullptr) return std::nullopt;
  return exactly(key, index < std::ssize(found->values) ? index : 0);
}

std::vector<Value> Lookup::list(std::string_view key) const {
  std::vector<Value> values;
  if (const Entry* found = entry(key)) {
    const Key& row = *entries(key).key;
    for (std::size_t i = 0; i < found->values.size(); ++i) values.emplace_back(*document_, *found, row, i);
  }
  return values;
}

std::vector<Value> Lookup::list(std::string_view key, int count) const {
  std::vector<Value> values = list(key);
  if (!values.empty() && std::ssize(values) != count) {
    values[0].fail(fmt::format("needs {} values in {}D, but has {}", count, dimension_, values.size()));
  }
  return values;
}

}  // namespace voxwarp::params
