// What comes of a job.
#pragma once

#include "voxwarp/stored_image.h"
#include "voxwarp/summary.h"
#include "voxwarp/transform.h"

namespace voxwarp {

/// Small grey pictures of the report's planes, side by side, row by row.
struct Preview {
  std::int64_t width = 0;
  /// The last two are of the moving image. An X-ray image has no `before`.
  std::vector<std::uint8_t> fixed, before, after;
};

/// It keeps none of the job's images alive.
class VOXWARP_EXPORT Result {
 public:
  RunSummary summary;
  /// Of a registration: the one transform of a pair, or that from the frames' common space to each frame.
  std::vector<Transform> transforms;
  std::optional<Transform> inverse;  ///< Of a symmetric preset: what exchanging the images would give.
  /// If the job asked for it. The frames of a series follow one another in its pixels, each on its geometry.
  std::optional<StoredImage> image;
  std::int64_t frames = 1;  ///< Of that image.
  std::optional<Preview> preview;
  std::vector<std::size_t> pending;  ///< Of a TemplateJob that delegates. It is empty once that is done.

  /// That of a pair. Throws InputError for any other job.
  const Transform& transform() const;

  std::string json() const;                  ///< The text of summary.json.
  std::vector<std::string> lines() const;    ///< The summary as the program prints it.
  std::vector<std::string> profile() const;  ///< The nested timers, likewise.
  /// The text of report.html. Throws InputError unless the job asked for a report.
  std::string report() const;

  /// Gives a folder a registration's transform files, its summary, and its motion table or report, as one
  /// whole run. Returns warnings; throws OutputError.
  std::vector<std::string> save(const std::filesystem::path& folder) const;

 private:
  friend struct Internals;
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

/// What a job would do, as far as the headers of its images tell.
struct DryRun {
  struct Operation {
    std::string name;
    std::string placement;  ///< As docs/devices.md names it, such as "cpu" or "tiled".
    std::string reason;     ///< Why it is not simply on the device.
    std::int64_t device_bytes = 0, host_bytes = 0;
  };

  std::string device;  ///< "cpu", or the OpenCL device's name.
  std::vector<Operation> operations;
  std::vector<std::string> warnings;
  std::vector<std::string> lines;  ///< The plan as the program prints it.
  std::string obstacle;            ///< Why the job cannot run here. Empty if it can.
};

}  // namespace voxwarp
