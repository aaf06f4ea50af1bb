// What a command-line program around the library needs of the system and of its user's words.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "voxwarp/base.h"

namespace voxwarp {

/// From now on, Ctrl-C, SIGTERM and SIGHUP only set interrupt_signal(), so that an Observer can end the job
/// in good order. A second one kills at once. A closed pipe or a limit on file size shows as a failed write.
VOXWARP_EXPORT void catch_interrupts();
/// The signal that has asked the program to stop, or 0.
VOXWARP_EXPORT int interrupt_signal();
VOXWARP_EXPORT bool standard_error_is_terminal();
/// It tells a forked process from its parent, whose contexts it must not use.
VOXWARP_EXPORT int process_id();

/// Replaces this process by a program of the installed tree, named from the tree's top. Throws Error.
[[noreturn]] VOXWARP_EXPORT void hand_over_to(const std::filesystem::path& program,
                                              const std::vector<std::string>& words);

/// The candidate that `word` most likely misspells or abbreviates, if any is close.
VOXWARP_EXPORT std::optional<std::string_view> nearest_word(std::string_view word,
                                                            const std::vector<std::string_view>& candidates);

}  // namespace voxwarp
