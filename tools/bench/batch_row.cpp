#include "batch_row.h"

#include <fmt/core.h>

#include <future>

#include "commands/worker.h"
#include "core/parallel.h"
#include "core/stopwatch.h"
#include "io/text_file.h"
#include "process.h"

namespace voxwarp::cli {
namespace {

constexpr int kPairsEach = 3, kMostWorkers = 8;

int batch_workers() { return std::min(thread_count(), kMostWorkers); }

}  // namespace

int pairs_in_batch() { return kPairsEach * batch_workers(); }

Row batch_row(const std::string& program, const std::vector<std::string>& command, const fs::path& folder) {
  const int workers = batch_workers();
  const auto file_of = [&](const char* what, int worker) {
    return fs::absolute(folder) / fmt::format("{}-{}", what, worker);
  };
  for (int worker = 0; worker < workers; ++worker) {
    std::vector<std::string> words = command;
    words.insert(words.end(),
                 {"-threads", std::to_string(thread_count() / workers), "-out", file_of("batch", worker)});
    std::string requests;
    for (int pair = 0; pair < kPairsEach; ++pair) requests += worker_request(fs::current_path(), words);
    io::write_text(file_of("requests", worker), requests);
  }
  const Stopwatch clock;
  std::vector<std::future<Finished>> running;
  running.reserve(workers);
  for (int worker = 0; worker < workers; ++worker) {
    running.push_back(std::async(std::launch::async, [&, worker] {
      return run_process({program, kWorkerFlag, file_of("requests", worker)}, file_of("answers", worker));
    }));
  }
  Row row;
  for (std::future<Finished>& each : running) {
    const Finished finished = each.get();
    if (!finished.succeeded) row.failure = finished.complaint();
    row.peak_host_bytes += finished.peak_bytes;
  }
  if (row.failure.empty()) row.seconds = {clock.seconds() / (kPairsEach * workers)};
  return row;
}

}  // namespace voxwarp::cli
