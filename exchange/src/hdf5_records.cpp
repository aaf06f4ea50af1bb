// HDF5 trusts a file's inner structure, so a child process does the reading.
#include <mutex>

#include "core/archive.h"
#include "core/error.h"
#include "core/platform/file.h"
#include "core/platform/module.h"
#include "core/platform/sandbox.h"
#include "hdf5_module.h"
#include "records.h"

namespace voxwarp::exchange {
namespace {

std::mutex hdf5_turn;

}  // namespace

bool starts_as_hdf5(std::string_view start) { return start.starts_with("\x89HDF"); }

std::vector<Record> read_hdf5_records(const SourceFile& file) {
  // A field of zeros shrinks a thousandfold, and its numbers are copied a few times on their way.
  constexpr std::int64_t kMostGrowth = 1000;
  const std::int64_t bytes = InputFile(file.path()).size();
  const std::scoped_lock lock(hdf5_turn);
  const auto read =
      reinterpret_cast<decltype(&voxwarp_read_hdf5)>(platform::module_function("hdf5", "voxwarp_read_hdf5"));
  const platform::SandboxResult result = platform::run_sandboxed(
      1, {.input_bytes = bytes, .output_bytes = kMostGrowth * bytes}, [&](std::int64_t) {
        std::vector<Record> records;
        switch (read(file.path().c_str(), records)) {
          case Hdf5Outcome::damaged: file.refuse("is damaged or cut short");
          case Hdf5Outcome::no_transforms: file.refuse("is HDF5, but has no TransformGroup of ITK's");
          case Hdf5Outcome::too_large: file.refuse("does not fit in memory");
          case Hdf5Outcome::done: break;
        }
        return archived(std::move(records));
      });
  if (result.fatal_item) file.refuse("is damaged or cut short");
  return unarchived<std::vector<Record>>(result.replies[0]);
}

std::string format_hdf5_records(const std::vector<Record>& records) {
  const std::scoped_lock lock(hdf5_turn);
  std::string bytes;
  reinterpret_cast<decltype(&voxwarp_format_hdf5)>(platform::module_function("hdf5", "voxwarp_format_hdf5"))(
      records, bytes);
  return bytes;
}

}  // namespace voxwarp::exchange
