#include "dialects/elastix/elastix_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "commands/flag_number.h"
#include "voxwarp/program.h"

namespace voxwarp::cli {
namespace {

constexpr std::array kNumberedStems{"-f", "-m", "-fMask", "-mMask"};
constexpr std::array kOwnSwitches{"--no-fallback", "--dry-run", "--profile", "--inverse", "--labels"};
/// They serve components that a parameter file would be refused for.
constexpr std::array kNicheStems{"-fmesh", "-mean", "-covariance", "-evectors", "-evalues", "-labels"};

bool is_among(const auto& list, std::string_view word) {
  return std::find(list.begin(), list.end(), word) != list.end();
}

}  // namespace

ElastixWords::ElastixWords(DropIn program, const std::vector<std::string>& words) : program_(program) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string name = word.substr(0, word.find('='));
    const bool own = word.starts_with("--") && is_known(name);
    if (own && (name != word || is_among(kOwnSwitches, name))) {
      own_words_.push_back(word);
    } else if (i + 1 == words.size()) {
      warnings_.push_back(fmt::format("the last word, {}, has no value after it, and is ignored", word));
    } else if (own) {
      own_words_.insert(own_words_.end(), {word, words[++i]});
    } else {
      add(word, words[++i]);
    }
  }
  for (const std::string stem : kNumberedStems) {
    if (!value(stem + "0").empty()) ignore(stem, stem + "0 takes its place");
    ignore_after_gap(stem);
  }
  if (!value("-in0").empty()) ignore("-in", "-in0 takes its place");
  if (!value("-def").empty()) ignore("-ipp", "-def takes its place");
  for (const char* flag : {"-jac", "-jacmat"}) {
    if (value(flag) != "all") ignore(flag, "its only value is all");
  }
  add_from_environment("--device", "VOXWARP_DEVICE");
  add_from_environment("--device-memory", "VOXWARP_DEVICE_MEMORY");
}

std::vector<std::string_view> ElastixWords::known_flags() const {
  std::vector<std::string_view> flags{"-out",          "-threads",  "-priority", "-loglevel",      "--device",
                                      "--no-fallback", "--dry-run", "--profile", "--device-memory"};
  if (program_ == DropIn::elastix) {
    flags.insert(flags.end(), {"-f", "-m", "-fMask", "-mMask", "-p", "-t0", "-fp", "-mp"});
  } else {
    flags.insert(flags.end(), {"-tp", "-in", "-in0", "-def", "-ipp", "-jac", "-jacmat", "--inverse",
                               "--labels", "--like"});
  }
  return flags;
}

bool ElastixWords::is_known(const std::string& flag) const {
  const auto numbers = [&](const char* stem) { return flag_number(flag, stem).has_value(); };
  return is_among(known_flags(), flag) ||
         (program_ == DropIn::elastix && std::any_of(kNumberedStems.begin(), kNumberedStems.end(), numbers));
}

void ElastixWords::add(const std::string& flag, const std::string& given) {
  if (is_known(flag)) {
    const std::string earlier = flag == "-p" ? "" : value(flag);
    // Scripts pass an empty value for a file that they lack.
    if (earlier.empty() && !given.empty()) options_.emplace_back(flag, given);
    if (!earlier.empty() && earlier != given)
      warnings_.push_back(fmt::format("{0} {1} is ignored: {0} {2} came first", flag, given, earlier));
    return;
  }
  const std::optional<std::string_view> likely = nearest_word(flag, known_flags());
  const bool niche =
      program_ == DropIn::elastix && std::any_of(kNicheStems.begin(), kNicheStems.end(),
                                                 [&](const char* stem) { return flag.starts_with(stem); });
  warnings_.push_back(fmt::format("{} {} is ignored: {}", flag, given,
                                  niche    ? "voxwarp lacks the component that reads it"
                                  : likely ? fmt::format("there is no such flag; did you mean {}?", *likely)
                                           : "there is no such flag; --help lists them"));
}

void ElastixWords::ignore(const std::string& flag, const std::string& reason) {
  const std::string given = value(flag);
  if (given.empty()) return;
  warnings_.push_back(fmt::format("{} {} is ignored: {}", flag, given, reason));
  std::erase(options_, Option(flag, given));
}

void ElastixWords::ignore_after_gap(const std::string& stem) {
  std::size_t gap = value(stem).empty() ? 0 : 1;
  while (!value(stem + std::to_string(gap)).empty()) ++gap;
  for (const Option& option : std::vector(options_)) {
    if (flag_number(option.first, stem) > gap)
      ignore(option.first, fmt::format("there is no {}{}", stem, gap));
  }
}

void ElastixWords::add_from_environment(const std::string& flag, const char* variable) {
  const char* setting = std::getenv(variable);
  const auto sets = [&](const std::string& word) { return word == flag || word.starts_with(flag + "="); };
  if (setting == nullptr || *setting == '\0' || std::any_of(own_words_.begin(), own_words_.end(), sets))
    return;
  own_words_.insert(own_words_.end(), {flag, setting});
}

std::string ElastixWords::value(const std::string& flag) const {
  for (const Option& option : options_) {
    if (option.first == flag) return option.second;
  }
  return "";
}

std::vector<std::string> ElastixWords::translated() const {
  std::vector<std::string> words{program_ == DropIn::elastix ? "register" : "transform"};
  for (const Option& option : options_)
    words.insert(words.end(), {option.first == "-in0" ? "-in" : option.first, option.second});
  words.insert(words.end(), own_words_.begin(), own_words_.end());
  return words;
}

}  // namespace voxwarp::cli
