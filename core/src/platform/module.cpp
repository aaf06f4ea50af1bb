#include "core/platform/module.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <filesystem>

#include "core/error.h"

namespace voxwarp::platform {
namespace {

/// This code is part of a program in bin/ or of the shared library in lib/, which both lie beside
/// lib/voxwarp.
std::filesystem::path find_module_folder() {
  Dl_info symbol;
  void* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&find_module_folder), &symbol, &object, RTLD_DL_LINKMAP);
  // The loader has no name for the program itself.
  const char* name = object != nullptr ? static_cast<const link_map*>(object)->l_name : "";
  std::error_code ignored;  // Then no module is found, and module_function says so.
  const std::filesystem::path file =
      std::filesystem::canonical(*name != 0 ? name : "/proc/self/exe", ignored);
  return file.parent_path().parent_path() / "lib/voxwarp";
}

// Found on loading, because the library's name may be relative to a working folder that the program then
// leaves.
const std::filesystem::path kModuleFolder = find_module_folder();

}  // namespace

void* library_function(const char* library, const char* function) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  return handle != nullptr ? dlsym(handle, function) : nullptr;
}

std::string why_library_fails(const char* library) {
  return dlopen(library, RTLD_LAZY | RTLD_LOCAL) != nullptr ? "" : dlerror();
}

void* module_function(const std::string& name, const char* function) {
  // A relative path would load code from the working folder.
  if (kModuleFolder.is_relative()) throw Error("voxwarp cannot tell which folder it is installed in");
  const std::filesystem::path file = kModuleFolder / (name + ".so");
  void* address = library_function(file.c_str(), function);
  if (address == nullptr) throw Error(fmt::format("a part of voxwarp cannot be loaded: {}", dlerror()));
  return address;
}

}  // namespace voxwarp::platform
