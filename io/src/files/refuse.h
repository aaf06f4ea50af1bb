#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <string>
#include <utility>

#include "core/error.h"

namespace voxwarp::io {

/// "<file>: <remark>".
template <class... Args>
std::string about(const std::filesystem::path& file, fmt::format_string<Args...> remark, Args&&... args) {
  return file.string() + ": " + fmt::format(remark, std::forward<Args>(args)...);
}

/// Throws the InputError "<file>: <problem>".
template <class... Args>
[[noreturn]] void refuse_input(const std::filesystem::path& file, fmt::format_string<Args...> problem,
                               Args&&... args) {
  throw InputError(about(file, problem, std::forward<Args>(args)...));
}

/// Turns a module's failure into an InputError that names `file`.
template <class Call>
auto naming_file(const std::filesystem::path& file, const Call& call) {
  try {
    return call();
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& error) {
    refuse_input(file, "{}", error.what());
  }
}

/// Throws the OutputError "cannot write <file>: <problem>".
template <class... Args>
[[noreturn]] void refuse_output(const std::filesystem::path& file, fmt::format_string<Args...> problem,
                                Args&&... args) {
  throw OutputError("cannot write " + file.string() + ": " +
                    fmt::format(problem, std::forward<Args>(args)...));
}

}  // namespace voxwarp::io
