#include <fmt/core.h>

#include <chrono>
#include <system_error>
#include <thread>

#include "core/platform/locked_file.h"
#include "core/platform/terminal.h"
#include "voxwarp/errors.h"
#include "voxwarp/files.h"

namespace voxwarp {

struct LogFile::Contents {
  template <class Work>
  void guarded(Work work) {
    try {
      work();
    } catch (const std::system_error& error) {
      throw OutputError(fmt::format("{}: cannot be written: {}", path.string(), error.code().message()));
    }
  }

  std::filesystem::path path;
  std::unique_ptr<platform::LockedFile> file;
};

LogFile::LogFile(const std::filesystem::path& file, bool waits) : contents_(new Contents{file}) {
  contents_->guarded([&] {
    while (!(contents_->file = platform::LockedFile::take(file))) {
      if (!waits)
        throw OutputError(file.string() +
                          ": another run is writing it; wait for that, or choose another folder");
      if (platform::interrupt_signal() != 0) throw Cancelled();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  });
}

LogFile::LogFile(LogFile&&) noexcept = default;
LogFile& LogFile::operator=(LogFile&&) noexcept = default;
LogFile::~LogFile() = default;

void LogFile::append(std::string_view text) {
  contents_->guarded([&] { contents_->file->append(text); });
}

}  // namespace voxwarp
