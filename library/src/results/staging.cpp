#include "results/staging.h"

#include <fmt/core.h>

#include <random>

namespace voxwarp::library {
namespace {

constexpr std::string_view kStagingPrefix = ".voxwarp-run-";

}  // namespace

Staging::Staging(const fs::path& folder, bool locked) : folder_(folder) {
  std::random_device random;
  do {
    root_ = folder / fmt::format("{}{:08x}", locked ? kStagingPrefix : ".voxwarp-", random());
  } while (!fs::create_directory(root_));
  fs::create_directory(root_ / "new");
  fs::create_directory(root_ / "old");
}

Staging::~Staging() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

void Staging::remove_abandoned(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(kStagingPrefix)) fs::remove_all(entry.path(), ignored);
  }
}

std::vector<std::string> Staging::names() const {
  std::vector<std::string> all;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_ / "new"))
    all.push_back(entry.path().filename().string());
  std::ranges::sort(all);
  return all;
}

void Staging::commit(const std::vector<std::string>& outdated, const std::string& last) {
  std::vector<std::string> incoming = names();
  std::stable_partition(incoming.begin(), incoming.end(),
                        [&](const std::string& name) { return name != last; });
  std::vector<std::pair<fs::path, fs::path>> done;
  const auto move = [&](const std::string& name, const fs::path& from, const fs::path& to) {
    std::error_code error;
    if (fs::is_directory(fs::symlink_status(from / name, error))) {
      error = std::make_error_code(std::errc::is_a_directory);
    } else {
      fs::rename(from / name, to / name, error);
    }
    if (!error) done.emplace_back(from / name, to / name);
    if (!error || (from == folder_ && error == std::errc::no_such_file_or_directory)) return;
    std::error_code ignored;
    for (auto step = done.rbegin(); step != done.rend(); ++step)
      fs::rename(step->second, step->first, ignored);
    throw OutputError(fmt::format("{}: cannot be written: {}", (folder_ / name).string(), error.message()));
  };
  // All old files go before any new one comes, so that not even a kill can leave a mixture of the two.
  for (const std::string& name : outdated) move(name, folder_, root_ / "old");
  for (auto name = incoming.rbegin(); name != incoming.rend(); ++name) move(*name, folder_, root_ / "old");
  for (const std::string& name : incoming) move(name, root_ / "new", folder_);
}

}  // namespace voxwarp::library
