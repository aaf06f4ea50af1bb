// Shared libraries that are opened on first use, because they are slow to load or may be absent. They stay
// loaded.
#pragma once

#include <string>

namespace voxwarp::platform {

/// The address of a function of one of the system's libraries; null if either is missing.
void* library_function(const char* library, const char* function);

/// What the system says against loading a library; empty if it loads.
std::string why_library_fails(const char* library);

/// The address of an `extern "C"` function of the module that CMake made with voxwarp_module(name). Throws
/// Error if it is missing.
void* module_function(const std::string& name, const char* function);

/// The table of functions that a module's entry point returns.
template <class Table>
const Table& module_table(const std::string& name, const char* entry) {
  return *reinterpret_cast<const Table* (*)()>(module_function(name, entry))();
}

}  // namespace voxwarp::platform
