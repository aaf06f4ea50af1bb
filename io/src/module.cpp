#include "io/module.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "core/error.h"

namespace voxwarp::io {

void* module_function(const std::string& name, const char* function) {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  const std::filesystem::path file = program.parent_path().parent_path() / "lib/voxwarp" / (name + ".so");
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = module != nullptr ? dlsym(module, function) : nullptr;
  if (address == nullptr) throw Error(fmt::format("a part of voxwarp cannot be loaded: {}", dlerror()));
  return address;
}

}  // namespace voxwarp::io
