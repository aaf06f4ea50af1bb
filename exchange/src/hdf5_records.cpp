// HDF5 trusts a file's inner structure: one wrong byte can crash it or make it loop for ever. A child process
// therefore does the reading, and sends the records through a pipe.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "hdf5_module.h"
#include "io/module.h"
#include "records.h"

namespace voxwarp::exchange {
namespace {

std::mutex hdf5_turn;

/// One end of the pipe. Each function returns whether everything went through.
class PipeEnd {
 public:
  PipeEnd(int descriptor, bool sends) : stream_(fdopen(descriptor, sends ? "w" : "r")), sends_(sends) {}
  PipeEnd(const PipeEnd&) = delete;
  PipeEnd& operator=(const PipeEnd&) = delete;
  ~PipeEnd() {
    if (stream_ != nullptr) std::fclose(stream_);
  }

  /// Sends or receives the outcome and the records.
  bool pass(Hdf5Outcome& outcome, std::vector<Record>& records) {
    return stream_ != nullptr && pass_items(&outcome, 1) && pass_size(records) &&
           std::all_of(records.begin(), records.end(), [this](Record& record) {
             return pass_list(record.type) && pass_list(record.parameters) && pass_list(record.fixed);
           });
  }

 private:
  template <class Item>
  bool pass_items(Item* items, std::size_t count) {
    if (count == 0) return true;
    return count == (sends_ ? std::fwrite(items, sizeof(Item), count, stream_)
                            : std::fread(items, sizeof(Item), count, stream_));
  }
  template <class List>
  bool pass_size(List& list) {
    std::size_t size = list.size();
    if (!pass_items(&size, 1)) return false;
    list.resize(size);
    return true;
  }
  template <class List>
  bool pass_list(List& list) {
    return pass_size(list) && pass_items(list.data(), list.size());
  }

  std::FILE* stream_;
  bool sends_;
};

[[noreturn]] void read_and_send(decltype(&voxwarp_read_hdf5) read, const char* file, rlim_t seconds,
                                int pipe) {
  const rlimit no_core{0, 0};
  const rlimit processor_time{seconds, seconds};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_CPU, &processor_time);
  if (pipe != STDERR_FILENO) close(STDERR_FILENO);
  // Locks fail on some network file systems, and a reader needs none.
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
  std::vector<Record> records;
  Hdf5Outcome outcome = read(file, records);
  if (outcome != Hdf5Outcome::done) records.clear();
  PipeEnd(pipe, true).pass(outcome, records);
  _exit(0);
}

/// Ends the child, wherever it has got to.
struct Child {
  ~Child() {
    if (id <= 0) return;
    kill(id, SIGKILL);
    while (waitpid(id, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  pid_t id;
};

}  // namespace

bool starts_as_hdf5(std::string_view start) { return start.starts_with("\x89HDF"); }

std::vector<Record> read_hdf5_records(const SourceFile& file) {
  // A file of zeros may inflate a thousandfold, which takes some seconds a megabyte.
  constexpr std::uintmax_t kBytesPerSecond = 100'000;
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(file.path(), error);
  if (error) file.refuse("cannot be opened: {}", error.message());

  const std::scoped_lock lock(hdf5_turn);
  const auto read =
      reinterpret_cast<decltype(&voxwarp_read_hdf5)>(io::module_function("hdf5", "voxwarp_read_hdf5"));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    file.refuse("cannot be read: {}", std::generic_category().message(errno));
  const Child child{fork()};
  const int fork_error = errno;
  if (child.id == 0) {
    close(ends[0]);
    read_and_send(read, file.path().c_str(), 2 + bytes / kBytesPerSecond, ends[1]);
  }
  close(ends[1]);
  Hdf5Outcome outcome{};
  std::vector<Record> records;
  const bool received = PipeEnd(ends[0], false).pass(outcome, records);
  if (child.id < 0) file.refuse("cannot be read: {}", std::generic_category().message(fork_error));
  if (!received || outcome == Hdf5Outcome::damaged) file.refuse("is damaged or cut short");
  if (outcome == Hdf5Outcome::no_transforms) file.refuse("is HDF5, but has no TransformGroup of ITK's");
  if (outcome == Hdf5Outcome::too_large) file.refuse("does not fit in memory");
  return records;
}

std::string format_hdf5_records(const std::vector<Record>& records) {
  const std::scoped_lock lock(hdf5_turn);
  std::string bytes;
  reinterpret_cast<decltype(&voxwarp_format_hdf5)>(io::module_function("hdf5", "voxwarp_format_hdf5"))(
      records, bytes);
  return bytes;
}

}  // namespace voxwarp::exchange
