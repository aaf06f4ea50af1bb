#pragma once

#include "commands/commands.h"
#include "console.h"
#include "dialects/elastix/elastix_words.h"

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

  /// The log quotes each file as its stage starts.
  void expect_stages(std::vector<fs::path> parameter_files) { parameter_files_ = std::move(parameter_files); }
  bool follows_levels() const override { return true; }
  void level_started(int step, int level, const std::string& heading) override;
  /// Standard output gets a few rows a second. A wrapper that reads it slowly would otherwise set the pace.
  void iterated(const std::vector<Iteration>& iterations, const std::string& rows) override;
  void level_ended(const std::string& stop_reason) override;
  void stage_ended(const std::string& transform, std::optional<double> metric) override;
  void finish();

 private:
  void to_file(std::string_view text, Level level = Level::info);
  void to_screen(std::string_view text, Level level = Level::info) const;
  void say(std::string_view text, Level level = Level::info);
  void quote(const std::string& title, std::string_view text);

  DropIn program_;
  Level level_;
  std::optional<LogFile> file_;  ///< Gone once a write has failed.
  std::vector<fs::path> parameter_files_;
  Clock::time_point started_at_ = Clock::now();
  std::optional<Clock::time_point> row_shown_at_;
  std::string unshown_row_;
};

}  // namespace voxwarp::cli
