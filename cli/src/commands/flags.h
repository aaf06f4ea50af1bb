// Flags that several commands have, and what CLI11 needs to read elastix's spellings.
#pragma once

#include <CLI/CLI.hpp>
#include <span>

#include "commands/commands.h"

namespace voxwarp::cli {

CLI::Option* add_path(CLI::App& command, const std::string& flag, fs::path& path, const std::string& help,
                      const std::string& kind = "FILE");
void add_compute_options(CLI::App& command, ComputeArguments& compute);
/// Those, with -out, --dry-run and -loglevel.
void add_job_options(CLI::App& command, ComputeArguments& compute);

/// Adds -NAME, which is also -NAME0, and each -NAME1, -NAME2 and so on that is among `words`. Returns the
/// first.
CLI::Option* add_numbered_paths(CLI::App& command, const std::string& name, std::vector<fs::path>& paths,
                                const std::string& help, std::span<const std::string> words);
void check_no_gap(const std::string& name, const std::vector<fs::path>& paths);

/// CLI11 reads `-out` as `-o ut`, so long flags get their second dash here. An unknown one is refused at
/// once:
/// `-fmask` must not pass for `-f mask`.
void add_second_dashes(const CLI::App& command, std::span<std::string> words);

}  // namespace voxwarp::cli
