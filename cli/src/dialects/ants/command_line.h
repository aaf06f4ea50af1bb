// The grammar that the programs of ANTs share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace voxwarp::cli::ants {

struct FlagName {
  char letter;  ///< 0 if it has none.
  std::string_view name;
};

/// `name`, `name[p,q]` or `[p,q]`. Its readers throw UsageError, and name the flag.
struct Value {
  std::string flag;  ///< Its long name, with the dashes.
  std::string text;  ///< All of it.
  std::string name;
  std::vector<std::string> parameters;
  int run = 0;  ///< Values share a number if no other flag stands between them.

  [[noreturn]] void refuse(const std::string& problem) const;

  /// Whether the name is this one, in any letter case.
  bool is(std::string_view candidate) const;
  /// The parameter, or nothing if it is absent or empty.
  std::optional<std::string> parameter(std::size_t number) const;
  /// The first parameter, or the name where there are no brackets.
  std::string subject() const { return parameters.empty() ? name : parameters.front(); }
  void allow_parameters(std::size_t most) const;

  double number(const std::string& word) const;
  int integer(const std::string& word) const;
  bool boolean(const std::string& word) const;
  /// Of a list that is joined by x.
  std::vector<double> numbers(const std::string& list) const;
  std::vector<int> integers(const std::string& list) const;

  double number_or(std::size_t at, double absent) const {
    return parameter(at) ? number(parameters[at]) : absent;
  }
  int integer_or(std::size_t at, int absent) const {
    return parameter(at) ? integer(parameters[at]) : absent;
  }
};

/// Nothing unless the whole word is one.
std::optional<double> finite_number(std::string_view word);
bool same_letters(std::string_view one, std::string_view other);

class CommandLine {
 public:
  /// Throws UsageError for a flag that is not among `flags`, and for brackets that do not match.
  CommandLine(std::span<const FlagName> flags, const std::vector<std::string>& words);

  // These take a flag's long name, without the dashes.

  std::vector<Value> all(std::string_view flag) const;
  /// Of a flag that is given twice, the last value counts.
  std::optional<Value> last(std::string_view flag) const;
  Value required(std::string_view flag) const;
  bool is_on(std::string_view flag, bool absent = false) const;

 private:
  std::vector<Value> values_;
};

}  // namespace voxwarp::cli::ants
