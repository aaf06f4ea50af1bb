#include "voxwarp/program.h"

#include "core/platform/process.h"
#include "core/platform/terminal.h"
#include "params/spelling.h"

namespace voxwarp {

void catch_interrupts() { platform::catch_interrupts(); }
int interrupt_signal() { return platform::interrupt_signal(); }
bool standard_error_is_terminal() { return platform::standard_error_is_terminal(); }
int process_id() { return platform::process_id(); }

void hand_over_to(const std::filesystem::path& program, const std::vector<std::string>& words) {
  platform::replace_process(platform::own_program().parent_path().parent_path() / program, words);
}

std::optional<std::string_view> nearest_word(std::string_view word,
                                             const std::vector<std::string_view>& candidates) {
  return params::likely_spelling(word, candidates);
}

}  // namespace voxwarp
