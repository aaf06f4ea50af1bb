#pragma once

#include <filesystem>
#include <stdexcept>

#include "io/module.h"
#include "refuse.h"

namespace voxwarp::io {

/// The table of functions that a module's entry point returns.
template <class Table>
const Table& module_table(const std::string& name, const char* entry) {
  return *reinterpret_cast<const Table* (*)()>(module_function(name, entry))();
}

/// Turns a module's failure into an InputError that names `file`.
template <class Call>
auto reading(const std::filesystem::path& file, const Call& call) {
  try {
    return call();
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& error) {
    refuse_input(file, "{}", error.what());
  }
}

}  // namespace voxwarp::io
