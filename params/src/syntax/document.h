// A parameter or transform file as keys and values, whichever syntax it had.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace voxwarp::params {

struct KeyValues;

constexpr std::size_t kMaxKeys = 2000;
constexpr std::size_t kMaxKeyBytes = 128;
/// In a whole file, apart from the numbers of `kBulkKey`.
constexpr std::size_t kMaxValues = 1'000'000;
constexpr std::size_t kMaxValueBytes = 4096;

/// The key that may hold millions of numbers, which are therefore never kept as text.
constexpr std::string_view kBulkKey = "TransformParameters";

struct Entry {
  std::string key;
  int line = 0;
  std::vector<std::string> values;
  std::vector<double> numbers;  ///< Of `kBulkKey`, whose `values` are only what is not a number.
};

class Document {
 public:
  using Entries = std::map<std::string, Entry, std::less<>>;

  /// Reads TOML if the name ends in .toml, and elastix's text form otherwise.
  Document(const std::filesystem::path& file, std::size_t byte_limit);
  /// `text` is what such a file holds.
  Document(const std::filesystem::path& file, std::string_view text);
  explicit Document(const KeyValues& keys);

  KeyValues key_values() const;

  const std::filesystem::path& file() const { return file_; }
  const Entries& entries() const { return entries_; }
  const Entry* find(std::string_view key) const;
  /// The entry of a key that has no default. `example` is a value to show if it is missing.
  const Entry& require(std::string_view key, std::string_view example) const;
  /// Moves out the numbers of `kBulkKey`.
  std::vector<double> take_numbers();
  /// The comment lines before the first entry, without their "// " or "# ".
  const std::vector<std::string>& heading() const { return heading_; }

  /// Records a file that one of its keys has led to, and returns it.
  const std::filesystem::path& note_file(std::filesystem::path named) {
    return named_files_.emplace_back(std::move(named));
  }
  const std::vector<std::filesystem::path>& named_files() const { return named_files_; }

  /// Throws InputError. Line 0 stands for the whole file.
  [[noreturn]] void fail(int line, std::string_view problem) const;
  [[noreturn]] void fail(const Entry& entry, std::string_view problem) const;
  void warn(const Entry& entry, std::string_view problem);
  /// In the order of their lines, each once.
  std::vector<std::string> warnings() const;

 private:
  void parse_text(std::string_view text);
  void parse_entry(std::string_view& rest, int line);
  void parse_toml(std::string_view text);
  Entry start_entry(std::string_view key, int line) const;
  void add_value(Entry& entry, std::string_view value);
  void add_entry(Entry entry);
  std::string located(int line, std::string_view problem) const;

  std::filesystem::path file_;
  Entries entries_;
  std::vector<std::filesystem::path> named_files_;
  std::size_t value_count_ = 0;
  std::vector<std::string> heading_;
  std::set<std::pair<int, std::string>> warnings_;
};

}  // namespace voxwarp::params
