#pragma once

#include <utility>

#include "dialects/elastix/program.h"

namespace voxwarp::cli {

/// A command line, read by elastix's rules: pairs of a flag and a value, of which the first wins. What
/// elastix ignores draws a warning.
class ElastixWords {
 public:
  using Option = std::pair<std::string, std::string>;

  ElastixWords(DropIn program, const std::vector<std::string>& words);

  /// Empty if the flag is absent.
  std::string value(const std::string& flag) const;
  /// elastix's flags that are in effect, as they were typed.
  const std::vector<Option>& options() const { return options_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// The same job as a command line of voxwarp's.
  std::vector<std::string> translated() const;

 private:
  std::vector<std::string_view> known_flags() const;
  bool is_known(const std::string& flag) const;
  void add(const std::string& flag, const std::string& given);
  void ignore(const std::string& flag, const std::string& reason);
  void ignore_after_gap(const std::string& stem);
  void add_from_environment(const std::string& flag, const char* variable);

  DropIn program_;
  std::vector<Option> options_;
  std::vector<std::string> own_words_;  ///< voxwarp's flags, with their values.
  std::vector<std::string> warnings_;
};

}  // namespace voxwarp::cli
