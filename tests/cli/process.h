// Runs the real program.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "support/temporary_folder.h"

namespace voxwarp::testing {

using Words = std::vector<std::string>;

struct Conditions {
  Words environment;             ///< NAME=value, over the test's own.
  std::map<int, rlim_t> limits;  ///< By RLIMIT_ number.
  bool terminal = false;         ///< Standard error is one.
  std::string drop_in;           ///< "elastix" or "transformix", to run in place of voxwarp.
};

struct Finished {
  int status = 0;  ///< The exit status, or minus the signal that killed it.
  std::string out;
  std::string err;
  std::int64_t peak_bytes = 0;  ///< Resident. Never less than what the test held when it started the program.
};

class Process {
 public:
  Process(const std::filesystem::path& folder, Words words, const Conditions& conditions = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  bool is_running() const;
  void send(int signal) const;
  Finished wait();

 private:
  TemporaryFolder streams_;
  int terminal_ = -1;
  pid_t id_ = 0;
};

}  // namespace voxwarp::testing
