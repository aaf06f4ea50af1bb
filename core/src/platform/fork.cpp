#include "core/platform/fork.h"

#include <pthread.h>

namespace voxwarp::platform {

bool call_after_fork(void (*handler)()) { return pthread_atfork(nullptr, nullptr, handler) == 0; }

}  // namespace voxwarp::platform
