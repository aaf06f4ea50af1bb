// The terminal and its signals. voxwarp/program.h says what each call does.
#pragma once

namespace voxwarp::platform {

void catch_interrupts();
int interrupt_signal();
bool standard_error_is_terminal();

}  // namespace voxwarp::platform
