#include "core/platform/sandbox.h"

#include <gmock/gmock.h>

#include <csignal>

#include "core/archive.h"
#include "core/error.h"
#include "core/platform/memory.h"

namespace voxwarp::testing {
namespace {

TEST(Sandbox, BringsBackWhatTheChildrenMade) {
  const SharedMemory memory(7);
  const platform::SandboxResult result = platform::run_sandboxed(7, {}, [&](std::int64_t item) {
    memory.span()[item] = static_cast<std::byte>(item * item);
    return archived(std::vector<std::string>(item, std::string(50'000, 'x')));
  });
  EXPECT_EQ(result.fatal_item, std::nullopt);
  for (int item = 0; item < 7; ++item) {
    EXPECT_EQ(static_cast<int>(memory.span()[item]), item * item);
    EXPECT_TRUE(unarchived<std::vector<std::string>>(result.replies.at(item)) ==
                std::vector(item, std::string(50'000, 'x')));
  }
}

TEST(Sandbox, NamesTheItemThatKilledAChild) {
  const auto abort_at_5 = [](std::int64_t item) {
    return item == 5 ? std::to_string(std::raise(SIGABRT)) : "";
  };
  EXPECT_EQ(platform::run_sandboxed(7, {}, abort_at_5).fatal_item, 5);
}

TEST(Sandbox, EndsAChildThatLoops) {
  const auto loop = [](std::int64_t) {
    for (volatile bool again = true; again;) continue;
    return std::string();
  };
  EXPECT_EQ(platform::run_sandboxed(1, {}, loop).fatal_item, 0);
}

TEST(Sandbox, PassesOnAnInputError) {
  const auto refuse = [](std::int64_t) -> std::string { throw InputError("no pixels"); };
  EXPECT_THAT([&] { platform::run_sandboxed(1, {}, refuse); },
              ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("no pixels")));
}

}  // namespace
}  // namespace voxwarp::testing
