// Libraries that are slow to load, such as GDCM and HDF5, live in modules that are opened on first use.
#pragma once

#include <string>

namespace voxwarp::io {

/// The address of an `extern "C"` function of the module that CMake made with voxwarp_module(name). The
/// module stays loaded. Throws Error if it is missing.
void* module_function(const std::string& name, const char* function);

}  // namespace voxwarp::io
