// Typed values from a document, by elastix's rules for prefixes and levels, within the ranges of the key
// table.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "options/keys.h"
#include "syntax/document.h"

namespace voxwarp::params {

/// A word that a key may have as its value.
template <class T>
struct Choice {
  std::string_view name;
  T meaning;
};

/// One value of an entry.
class Value {
 public:
  Value(const Document& document, const Entry& entry, const Key& key, std::size_t index)
      : document_(&document), entry_(&entry), key_(&key), index_(index) {}

  const Entry& entry() const { return *entry_; }
  const std::string& text() const { return entry_->values[index_]; }
  double real() const;
  std::int64_t integer() const;
  bool flag() const;

  template <class T>
  T as() const {
    if constexpr (std::is_same_v<T, bool>) {
      return flag();
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(integer());
    } else {
      return real();
    }
  }

  template <class T, std::size_t N>
  T choose(const Choice<T> (&choices)[N]) const {
    std::vector<std::string_view> names;
    for (const Choice<T>& choice : choices) {
      if (choice.name == text()) return choice.meaning;
      names.push_back(choice.name);
    }
    fail_unknown(names);
  }

  [[noreturn]] void fail(std::string_view problem) const { document_->fail(*entry_, problem); }
  [[noreturn]] void fail_unknown(std::span<const std::string_view> known) const;

 private:
  const Document* document_;
  const Entry* entry_;
  const Key* key_;
  std::size_t index_;
};

/// A document as one component sees it at one level. Keys are named as in the key table.
class Lookup {
 public:
  Lookup(Document& document, int dimension) : document_(&document), dimension_(dimension) {}

  Lookup at_level(int level) const;
  /// For the component with this position in its list.
  Lookup of_component(int number) const;
  /// For keys that take the prefix of either of two roles.
  Lookup in_role(Role role) const;

  Document& document() const { return *document_; }
  int dimension() const { return dimension_; }
  int level() const { return level_; }

  /// The prefixed entry, else the plain one.
  const Entry* entry(std::string_view key) const;
  /// Value `index` of the prefixed entry, else of the plain one.
  std::optional<Value> exactly(std::string_view key, int index) const;
  /// Value `index` of `entry(key)`, else its first.
  std::optional<Value> or_first(std::string_view key, int index) const;
  std::optional<Value> find(std::string_view key) const { return or_first(key, level_); }
  /// All values of `entry(key)`.
  std::vector<Value> list(std::string_view key) const;
  /// `count` values, or none if the key is absent. Another number of them is an error.
  std::vector<Value> list(std::string_view key, int count) const;

  /// Sets `field` if the file has the key.
  template <class T>
  void read(std::string_view key, T& field) const {
    if (const auto value = find(key)) field = value->as<T>();
  }
  template <class T>
  void read(std::string_view key, std::optional<T>& field) const {
    if (const auto value = find(key)) field = value->as<T>();
  }
  bool flag(std::string_view key, bool fallback) const {
    read(key, fallback);
    return fallback;
  }
  /// Sets one element of `field` for each axis, if the file has the key, and says whether it has.
  template <class Vector>
  bool read_axes(std::string_view key, Vector& field) const {
    const std::vector<Value> values = list(key, dimension_);
    int axis = 0;
    for (const Value& value : values) field[axis++] = value.as<std::decay_t<decltype(field[0])>>();
    return !values.empty();
  }

 private:
  struct Entries {
    const Key* key;
    const Entry* prefixed;
    const Entry* plain;
  };
  Entries entries(std::string_view key) const;

  Document* document_;
  int dimension_;
  int component_ = 0;
  int level_ = 0;
  std::optional<Role> role_;
};

}  // namespace voxwarp::params
