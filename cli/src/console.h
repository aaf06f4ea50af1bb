#pragma once

#include <chrono>
#include <cstdio>

#include "voxwarp/voxwarp.h"

namespace voxwarp::cli {

/// For a mistake on the command line, which is a UsageError.
constexpr int kUsageStatus = 2;

using Clock = std::chrono::steady_clock;
inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Every result has been written, but the verdict is `failed` or, under --strict, `doubtful`.
class VerdictError : public Error {
 public:
  using Error::Error;
};

/// Text from a user or a file, with its control characters spelled out so that it cannot steer the terminal.
std::string printable(std::string_view text);
/// A word as a shell would need it typed.
std::string shell_word(const std::string& word);

/// Writes at once. A closed or full stream is no reason to lose the results, so it cannot fail.
void put(std::FILE* stream, std::string_view text);

/// Results go to standard output; progress, warnings and errors go to standard error.
class Console : public Observer {
 public:
  explicit Console(bool quiet = false);
  ~Console() override { clear_bar(); }

  void progress(double fraction, const std::string& operation) override;
  void warning(const std::string& text) override;
  virtual void error(const std::string& text);
  virtual void line(std::string_view text);
  void line() { line(""); }
  void stop_if_interrupted() const;

 private:
  void clear_bar();

  bool quiet_;
  bool shows_bar_;
  bool bar_drawn_ = false;
  Clock::time_point drawn_at_;
};

/// Runs `work` and returns 0, or reports what it threw and returns the exit status for that.
int exit_status(Console& console, int for_usage_error, const std::function<void()>& work);

}  // namespace voxwarp::cli
