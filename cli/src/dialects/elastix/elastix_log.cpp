#include "dialects/elastix/elastix_log.h"

#include <fmt/chrono.h>

#include <fstream>
#include <utility>

#include "dialects/elastix/texts.h"

namespace voxwarp::cli {
namespace {

std::string time_of_day() {
  return fmt::format("{:%a %b %e %H:%M:%S %Y}", fmt::localtime(std::time(nullptr)));
}

/// Each line ends in a line feed, and has no control character but tabs. Nothing can be read twice from a
/// pipe.
std::string printable_contents(const fs::path& file) {
  if (std::error_code ignored; !fs::is_regular_file(file, ignored)) return "";
  std::ifstream stream(file, std::ios::binary);
  std::string text;
  for (char letter = 0; stream.get(letter);) {
    if (letter == '\r' && stream.peek() == '\n') continue;
    text += letter == '\r' || letter == '\n' ? "\n" : letter == '\t' ? "\t" : printable({&letter, 1});
  }
  return text.ends_with('\n') ? text : text + '\n';
}

}  // namespace

ElastixLog::ElastixLog(DropIn program, const ElastixWords& words, Level level)
    : Console(true),
      program_(program),
      level_(level),
      // Two registrations in one folder would spoil each other, but scripts may well apply transforms side by
      // side.
      file_(std::in_place, fs::path(words.value("-out")) / fmt::format("{}.log", program_name(program)),
            program == DropIn::transformix) {
  say(fmt::format("\n{} is started at {}.\n\n{}\nCommand line options:\n", program_name(program),
                  time_of_day(), version_text(program)));
  for (const auto& [flag, value] : words.options())
    say(fmt::format("{:9} {}{}\n", flag, printable(value),
                    flag == "-out" && !value.ends_with('/') ? "/" : ""));
  say("\n");
}

void ElastixLog::to_file(std::string_view text, Level level) {
  if (!file_ || level > level_) return;
  try {
    file_->append(text);
  } catch (const OutputError& failure) {  // No reason to lose the results.
    file_.reset();
    warning(failure.what());
  }
}

void ElastixLog::to_screen(std::string_view text, Level level) const {
  if (level <= level_) put(stdout, text);
}

void ElastixLog::say(std::string_view text, Level level) {
  to_screen(text, level);
  to_file(text, level);
}

void ElastixLog::quote(const std::string& title, std::string_view text) {
  to_file(fmt::format("\n=============== start of {} ===============\n", title));
  to_file(text);
  to_file(fmt::format("\n=============== end of {} ===============\n", title));
}

void ElastixLog::warning(const std::string& text) {
  say("WARNING: " + printable(text) + '\n', Level::warning);
}

void ElastixLog::error(const std::string& text) {
  const std::string message = "ERROR: " + printable(text) + '\n';
  level_ == Level::off ? put(stderr, message) : say(message, Level::error);
}

void ElastixLog::line(std::string_view text) { say(printable(text) + '\n'); }

void ElastixLog::level_started(int step, int level, const std::string& heading) {
  if (level == 0) {
    const std::string name = printable(parameter_files_.at(step).string());
    say(fmt::format("Running elastix with parameter file {}: \"{}\".\n", step, name));
    quote("ParameterFile: " + name, printable_contents(parameter_files_.at(step)));
  }
  say(fmt::format("\nResolution: {}\n{}", level, heading));
  row_shown_at_.reset();
}

void ElastixLog::iterated(const std::vector<Iteration>& /*iterations*/, const std::string& rows) {
  constexpr double kSecondsBetweenRows = 0.2;
  to_file(rows);
  unshown_row_ = rows.substr(rows.rfind('\n', rows.size() - 2) + 1);
  if (row_shown_at_ && seconds_since(*row_shown_at_) < kSecondsBetweenRows) return;
  to_screen(std::exchange(unshown_row_, {}));
  row_shown_at_ = Clock::now();
}

void ElastixLog::level_ended(const std::string& stop_reason) {
  to_screen(std::exchange(unshown_row_, {}));
  std::string sentence = stop_reason.substr(stop_reason.starts_with("the ") ? 4 : 0);
  sentence.front() = static_cast<char>(std::toupper(sentence.front()));
  say(fmt::format("Stopping condition: {}.\n", sentence));
}

void ElastixLog::stage_ended(const std::string& transform, std::optional<double> metric) {
  quote("TransformParameterFile", transform);
  say(metric ? fmt::format("\nFinal metric value  = {:.6f}\n\n", *metric) : "\n");
}

void ElastixLog::finish() {
  say(fmt::format("\n{} has finished at {}.\nTotal time elapsed: {:.1f}s.\n", program_name(program_),
                  time_of_day(), seconds_since(started_at_)));
}

}  // namespace voxwarp::cli
