// libFuzzer's entry points. libFuzzer leaves flags with two dashes to us:
//
//   --list          prints the names of the targets
//   --target=NAME   chooses one
//   --seeds=FOLDER  first writes its seeds there
#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "core/error.h"
#include "support/temporary_folder.h"
#include "targets.h"

namespace {

const voxwarp::testing::FuzzTarget* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  std::filesystem::path seeds;
  for (int i = 1; i < *count; ++i) {
    const std::string_view word = (*words)[i];
    const std::string_view value = word.substr(word.find('=') + 1);
    if (word.starts_with("--seeds=")) seeds = value;
    for (const voxwarp::testing::FuzzTarget& target : voxwarp::testing::fuzz_targets()) {
      if (word == "--list") fmt::print("{}\n", target.name);
      if (word.starts_with("--target=") && value == target.name) chosen = &target;
    }
    if (word == "--list") std::exit(0);
  }
  if (chosen == nullptr) {
    fmt::print(stderr, "give --target=NAME; --list prints the names\n");
    std::exit(2);
  }
  if (seeds.empty()) return 0;
  // A seed that is refused would leave most of its reader untried, so that ends the run.
  const voxwarp::testing::TemporaryFolder folder;
  chosen->write_seeds(folder.path(), chosen->extension);
  std::filesystem::create_directories(seeds);
  for (const auto& seed : std::filesystem::directory_iterator(folder.path())) {
    chosen->read(seed.path());
    std::filesystem::copy_file(seed.path(), seeds / seed.path().filename(),
                               std::filesystem::copy_options::overwrite_existing);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const voxwarp::testing::TemporaryFolder folder;
  const std::filesystem::path file =
      folder.write(fmt::format("input{}", chosen->extension), std::string(bytes, bytes + size));
  try {
    chosen->read(file);
  } catch (const voxwarp::InputError& error) {
    if (std::string_view(error.what()).find_first_of("\r\n") != std::string_view::npos) throw;
  }
  std::filesystem::remove(file);  // Overwriting a file makes some file systems wait for the disk.
  return 0;
}

/// ITK's copy of NrrdIO leaks a few bytes when it refuses a header.
extern "C" const char* __lsan_default_suppressions() { return "leak:libITKNrrdIO"; }
