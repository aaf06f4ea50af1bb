#include "console.h"

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <utility>

namespace voxwarp::cli {

void put(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7f) {
      shown += fmt::format("\\x{:02x}", code);
    } else {
      shown += letter;
    }
  }
  return shown;
}

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./+:,@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

Console::Console(bool quiet) : quiet_(quiet), shows_bar_(!quiet && standard_error_is_terminal()) {}

void Console::stop_if_interrupted() const {
  if (interrupt_signal() != 0) throw Cancelled();
}

void Console::progress(double fraction, const std::string& operation) {
  constexpr int kWidth = 30;
  stop_if_interrupted();
  if (!shows_bar_ || (bar_drawn_ && seconds_since(drawn_at_) < 0.05)) return;
  const std::string done(static_cast<std::size_t>(fraction * kWidth), '#');
  put(stderr, fmt::format("\r[{:.<{}}] {:3.0f}%  {}\x1b[K", done, kWidth, 100 * fraction,
                          printable(operation.substr(0, 40))));
  bar_drawn_ = true;
  drawn_at_ = Clock::now();
}

void Console::clear_bar() {
  if (std::exchange(bar_drawn_, false)) put(stderr, "\r\x1b[K");
}

void Console::warning(const std::string& text) {
  clear_bar();
  put(stderr, fmt::format("voxwarp: warning: {}\n", printable(text)));
}

void Console::error(const std::string& text) {
  clear_bar();
  put(stderr, fmt::format("voxwarp: error: {}\n", printable(text)));
}

void Console::line(std::string_view text) {
  clear_bar();
  if (!quiet_) put(stdout, printable(text) + "\n");
}

int exit_status(Console& console, int for_usage_error, const std::function<void()>& work) {
  constexpr int kNotOk = 3;
  constexpr int kSignalled = 128;
  try {
    work();
    return 0;
  } catch (const Cancelled& error) {
    console.error(error.what());
    return kSignalled + interrupt_signal();
  } catch (const UsageError& error) {
    console.error(error.what());
    return for_usage_error;
  } catch (const VerdictError& error) {
    console.error(error.what());
    return kNotOk;
  } catch (const std::bad_alloc&) {
    console.error("out of memory; --dry-run shows what the job needs");
  } catch (const std::exception& error) {
    console.error(error.what());
  }
  return 1;
}

}  // namespace voxwarp::cli
