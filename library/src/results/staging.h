#pragma once

#include "contents.h"

namespace voxwarp::library {

/// A hidden folder inside a folder of results, where new files wait until they can all take their places.
/// What has not been committed is removed with it.
class Staging {
 public:
  /// `locked` says whether the caller holds the folder's lock. Throws std::filesystem::filesystem_error.
  Staging(const fs::path& folder, bool locked);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Removes what runs left that were killed while they held the lock. The caller must hold it now.
  static void remove_abandoned(const fs::path& folder);

  /// Where a file waits. It has its final name, so that a header can name its data file.
  fs::path file(const std::string& name) const { return root_ / "new" / name; }
  /// For a file that is never committed.
  fs::path scratch() const { return root_ / "scratch"; }
  /// The names of the files that are waiting.
  std::vector<std::string> names() const;

  /// Takes `outdated` away, in that order, and moves the waiting files in, `last` after the others. If a step
  /// fails, all are undone, and it throws OutputError.
  void commit(const std::vector<std::string>& outdated, const std::string& last);

 private:
  fs::path folder_, root_;
};

}  // namespace voxwarp::library
