#pragma once

#include "commands.h"
#include "console.h"
#include "dropin/elastix_words.h"
#include "growing_file.h"

namespace voxwarp::cli {

/// Speaks as elastix does: everything goes to a log file, and most of it to standard output too.
class ElastixLog : public Console {
 public:
  enum class Level { off, error, warning, info };

  /// Opens the log in the folder of -out, and starts it with the flags. Throws OutputError.
  ElastixLog(DropIn program, const ElastixWords& words, Level level);

  void warning(const std::string& text) override;
  void error(const std::string& text) override;
  void line(std::string_view text) override;

  void start_stage(int stage, const fs::path& parameter_file);
  void start_level(int level, std::string_view heading);
  /// Standard output gets a few rows a second. A wrapper that reads it slowly would otherwise set the pace.
  void add_rows(std::string_view rows);
  void end_level(std::string_view stop_reason);
  void end_stage(std::string_view transform_text, const std::optional<double>& metric);
  void finish();

 private:
  void to_file(std::string_view text, Level level = Level::info);
  void to_screen(std::string_view text, Level level = Level::info) const;
  void say(std::string_view text, Level level = Level::info);
  void quote(const std::string& title, std::string_view text);

  DropIn program_;
  Level level_;
  std::optional<GrowingFile> file_;  ///< Gone once a write has failed.
  Stopwatch clock_;
  std::optional<Stopwatch> since_row_shown_;
  std::string unshown_row_;
};

}  // namespace voxwarp::cli
