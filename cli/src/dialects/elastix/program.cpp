#include "dialects/elastix/program.h"

#include <fmt/core.h>

#include "dialects/elastix/elastix_log.h"
#include "dialects/elastix/texts.h"

namespace voxwarp::cli {
namespace {

/// A command line that is refused before there is a log, with elastix's exit status.
struct Refusal {
  int status;
  std::string reason;
};

std::string answer_alone(DropIn program, const std::string& word) {
  if (word == "--version") return version_text(program);
  if (word == "--extended-version") return extended_version_text(program);
  if (word == "--help" || word == "-help" || word == "-h") return help_text(program);
  return fmt::format("Nothing was done; \"{} --help\" lists the flags.\n", program_name(program));
}

std::optional<ElastixLog::Level> log_level(const std::string& name) {
  using enum ElastixLog::Level;
  if (name.empty() || name == "info") return info;
  if (name == "warning") return warning;
  if (name == "error") return error;
  if (name == "off") return off;
  return std::nullopt;
}

std::optional<Refusal> refusal_of(DropIn program, const ElastixWords& words) {
  constexpr int kNoJob = 255;
  constexpr int kNoFolder = 254;
  const auto lacks = [&](const char* flag) { return words.value(flag).empty(); };
  if (!log_level(words.value("-loglevel")))
    return Refusal{
        1, fmt::format("-loglevel {} is unknown; use off, error, warning or info", words.value("-loglevel"))};
  if (program == DropIn::elastix) {
    if (lacks("-p")) return Refusal{kNoJob, "-p is required: a parameter file"};
  } else if (lacks("-tp")) {
    return Refusal{kNoJob, "-tp is required: the transform file"};
  } else if (lacks("-in") && lacks("-in0") && lacks("-def") && lacks("-ipp") && lacks("-jac") &&
             lacks("-jacmat")) {
    return Refusal{kNoJob, "there is nothing to do: give -in, -def, -jac or -jacmat"};
  }
  if (lacks("-out")) return Refusal{kNoFolder, "-out is required: the folder for the results"};
  if (std::error_code absent; !fs::is_directory(words.value("-out"), absent))
    return Refusal{kNoFolder,
                   fmt::format("the folder {} does not exist; make it first", words.value("-out"))};
  return std::nullopt;
}

void run_job(DropIn program, const ElastixWords& words, ElastixLog& log) {
  for (const std::string& warning : words.warnings()) log.warning(warning);
  Arguments arguments = parse_arguments(words.translated()).value();
  std::visit([](auto& each) { each.compute.dialect = Dialect::elastix; }, arguments);
  if (program == DropIn::elastix) {
    log.expect_stages(std::get<RegisterArguments>(arguments).parameters);
    run(std::get<RegisterArguments>(arguments), log);
  } else {
    run(std::get<TransformArguments>(arguments), log);
  }
  log.finish();
}

}  // namespace

int run_drop_in(DropIn program, const std::vector<std::string>& words) {
  if (words.size() < 2) {
    put(stdout, answer_alone(program, words.empty() ? "" : words.front()));
    return 0;
  }
  const ElastixWords line(program, words);
  if (const std::optional<Refusal> refusal = refusal_of(program, line)) {
    for (const std::string& warning : line.warnings()) put(stderr, "WARNING: " + printable(warning) + '\n');
    put(stderr, "ERROR: " + printable(refusal->reason) + '\n');
    return refusal->status;
  }
  Console before_log;
  std::optional<ElastixLog> log;
  const int status =
      exit_status(before_log, 1, [&] { log.emplace(program, line, *log_level(line.value("-loglevel"))); });
  return status != 0 ? status : exit_status(*log, 1, [&] { run_job(program, line, *log); });
}

}  // namespace voxwarp::cli
