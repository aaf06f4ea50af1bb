#include <cstdlib>

#include "opencl/opencl_backend.h"

namespace voxwarp::opencl {

std::filesystem::path default_cache_folder() {
  if (const char* named = std::getenv("VOXWARP_CACHE")) return named;
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return std::filesystem::path(cache) / "voxwarp";
  const char* home = std::getenv("HOME");
  return home != nullptr && *home != '\0' ? std::filesystem::path(home) / ".cache" / "voxwarp" : "";
}

}  // namespace voxwarp::opencl
