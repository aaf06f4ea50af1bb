#pragma once

#include "commands/commands.h"

namespace voxwarp::cli {

void run(const DemoArguments& arguments, Console& console);
void run(const BenchArguments& arguments, Console& console);

/// Makes it if need be. Throws OutputError.
inline void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw OutputError(folder.string() + ": cannot be the folder for the results: " + error.message());
}

}  // namespace voxwarp::cli
