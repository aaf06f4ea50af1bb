#include "isolated.h"

#include <gmock/gmock.h>

#include <csignal>

#include "core/error.h"

namespace voxwarp::testing {
namespace {

TEST(Isolated, BringsBackWhatTheChildrenMade) {
  std::array<std::byte, 7> result{};
  const auto square = [](std::int64_t item, std::span<std::byte> memory) {
    memory[item] = static_cast<std::byte>(item * item);
  };
  EXPECT_EQ(io::run_isolated(7, result, square), std::nullopt);
  for (int item = 0; item < 7; ++item) EXPECT_EQ(static_cast<int>(result[item]), item * item);
}

TEST(Isolated, NamesTheItemThatKilledAChild) {
  std::array<std::byte, 7> result{};
  const auto die_at_5 = [](std::int64_t item, std::span<std::byte>) {
    if (item == 5) std::raise(SIGKILL);
  };
  EXPECT_EQ(io::run_isolated(7, result, die_at_5), 5);
}

TEST(Isolated, PassesOnAnInputError) {
  std::array<std::byte, 1> result{};
  const auto refuse = [](std::int64_t, std::span<std::byte>) { throw InputError("no pixels"); };
  EXPECT_THAT([&] { io::run_isolated(1, result, refuse); },
              ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("no pixels")));
}

}  // namespace
}  // namespace voxwarp::testing
