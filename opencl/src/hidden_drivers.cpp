// Drivers that are installed, but that the OpenCL loader passes over without a word.
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>

#include "core/platform/module.h"
#include "driver.h"
#include "opencl/opencl_backend.h"

namespace voxwarp::opencl {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNvidiaLibrary = "libnvidia-opencl.so.1";

/// Null unless the user has chosen which drivers the loader sees.
const char* chosen_vendors() {
  const char* named = std::getenv("OCL_ICD_VENDORS");
  return named != nullptr && *named != '\0' ? named : nullptr;
}

fs::path vendors_place() { return chosen_vendors() != nullptr ? chosen_vendors() : "/etc/OpenCL/vendors"; }

/// The library that each of the loader's .icd files names.
std::map<fs::path, std::string> registered_libraries() {
  std::map<fs::path, std::string> libraries;
  const auto take = [&](const fs::path& file) {
    std::string library;
    if (file.extension() == ".icd" && std::getline(std::ifstream(file) >> std::ws, library))
      libraries[file] = library;
  };
  take(vendors_place());
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(vendors_place(), ignored))
    take(entry.path());
  return libraries;
}

bool nvidia_is_unregistered() {
  return std::ranges::none_of(
             registered_libraries(),
             [](const auto& entry) { return entry.second.find("nvidia") != std::string::npos; }) &&
         platform::why_library_fails(kNvidiaLibrary).empty();
}

}  // namespace

std::vector<cl::Platform> unregistered_platforms() {
  if (chosen_vendors() != nullptr || is_forked() || !nvidia_is_unregistered()) return {};
  // This is how the loader itself asks a driver. It then passes calls on by the table in each handle.
  const auto address_of = reinterpret_cast<void* (*)(const char*)>(
      platform::library_function(kNvidiaLibrary, "clGetExtensionFunctionAddress"));
  const auto list = reinterpret_cast<cl_int (*)(cl_uint, cl_platform_id*, cl_uint*)>(
      address_of != nullptr ? address_of("clIcdGetPlatformIDsKHR") : nullptr);
  cl_platform_id first = nullptr;
  if (list == nullptr || list(1, &first, nullptr) != CL_SUCCESS || first == nullptr) return {};
  return {cl::Platform(first)};
}

std::vector<std::string> advice_on_hidden_drivers() {
  std::vector<std::string> advice;
  if (nvidia_is_unregistered()) {
    const bool has_loader = find_function("clGetPlatformIDs") != nullptr;
    advice.push_back(fmt::format(
        "NVIDIA's {0} is installed, but no file in {1} names it. {2} Write the line \"{0}\" into nvidia.icd "
        "there.",
        kNvidiaLibrary, vendors_place().string(),
        !has_loader                        ? "The loader is missing too: install ocl-icd-libopencl1."
        : unregistered_platforms().empty() ? "It is not in use."
                                           : "voxwarp uses it all the same, but other programs will not."));
  }
  for (const auto& [file, library] : registered_libraries()) {
    const std::string trouble = platform::why_library_fails(library.c_str());
    if (trouble.empty()) continue;
    advice.push_back(fmt::format(
        "The driver that {} names does not load: {}. {}", file.string(), trouble,
        trouble.find("tbb") != std::string::npos
            ? "It needs a newer TBB than the one that voxwarp has loaded. Put the folder of the driver's own "
              "libtbb.so.12 first in LD_LIBRARY_PATH."
            : "Install it again, or remove that file."));
  }
  return advice;
}

bool may_have_gpu() {
  // NVIDIA's and AMD's own nodes, the first for computing of all other drivers of Linux, that of WSL, and
  // those of phones' chips.
  std::error_code ignored;
  return std::ranges::any_of(std::array{"/dev/nvidiactl", "/dev/kfd", "/dev/dri/renderD128", "/dev/dxg",
                                        "/dev/mali0", "/dev/kgsl-3d0", "/dev/nvmap"},
                             [&](const char* node) { return fs::exists(node, ignored); });
}

}  // namespace voxwarp::opencl
