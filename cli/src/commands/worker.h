// `voxwarp --worker`: one process for many registrations, so that its device stays open, with its programs
// and the pyramid of a fixed image that the pairs share. `voxwarp-batch` and `voxwarp bench` start it.
//
// A request is the working folder and the words of a `register` command, each ended by a zero byte, after
// their number, which is ended likewise. The answer is one line of standard output: kWorkerAnswer, the exit
// status that the command would have had, a space, and its error, if any.
#pragma once

#include <istream>
#include <string>
#include <vector>

namespace voxwarp::cli {

constexpr const char* kWorkerFlag = "--worker";
/// Sets answers apart from whatever a driver prints.
constexpr const char* kWorkerAnswer = "voxwarp-worker: ";

std::string worker_request(const std::string& folder, const std::vector<std::string>& words);

/// Answers requests until they end or a signal comes. Returns the exit status: that of the last that failed.
int serve_requests(std::istream& requests);

}  // namespace voxwarp::cli
