// libpng and libjpeg report errors by a jump. ITK 5.2's classes for them crash on damaged files and on a full
// disk, because they jump back into a function that has returned.
#pragma once

#include <csetjmp>

namespace voxwarp::io {

/// Runs `calls`, and returns false if the library reports an error by jumping to `escape`. Nothing that needs
/// destruction may be created within `calls`.
template <class Calls>
bool survives(std::jmp_buf& escape, const Calls& calls) {
  if (setjmp(escape) != 0) return false;  // NOLINT(cert-err52-cpp)
  calls();
  return true;
}

}  // namespace voxwarp::io
