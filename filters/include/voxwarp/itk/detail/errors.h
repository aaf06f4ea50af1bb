#pragma once

#include <itkMacro.h>

#include <filesystem>
#include <new>

#include "voxwarp/errors.h"

namespace voxwarp::detail {

/// Runs `work`, and throws what ITK's programs catch.
template <class Work>
auto with_itk_errors(const char* where, const Work& work) {
  try {
    return work();
  } catch (const Cancelled&) {
    throw itk::ProcessAborted(__FILE__, __LINE__);
  } catch (const Error& error) {
    throw itk::ExceptionObject(__FILE__, __LINE__, error.what(), where);
  } catch (const std::filesystem::filesystem_error& error) {
    throw itk::ExceptionObject(__FILE__, __LINE__, error.what(), where);
  } catch (const std::bad_alloc&) {
    throw itk::MemoryAllocationError(__FILE__, __LINE__, "out of memory", where);
  }
}

}  // namespace voxwarp::detail
