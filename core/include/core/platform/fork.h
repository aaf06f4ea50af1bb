// A forked process has none of its parent's threads, so a library whose threads had started is of no use in
// it.
#pragma once

namespace voxwarp::platform {

/// Has `handler` called in each process that is forked from this one. Returns whether it will be.
bool call_after_fork(void (*handler)());

}  // namespace voxwarp::platform
