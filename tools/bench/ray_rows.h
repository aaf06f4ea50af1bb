// The ray caster's rows: a Gaussian blob, whose line integrals are known, from several sides.
#pragma once

#include "process.h"
#include "registration/engine.h"

namespace voxwarp::cli {

class RayScenes {
 public:
  static constexpr int kViews = 4;

  explicit RayScenes(const Index3& size);

  /// A detector has this many pixels along each side.
  static std::int64_t side_for(const Index3& size) { return size[0] < 128 ? 256 : 512; }
  /// For the first `views` of the same cameras. The volume is in `folder`, and the images go there.
  static std::vector<std::string> plastimatch_words(const std::filesystem::path& folder, const Index3& size,
                                                    int views);
  void write_volume(const std::filesystem::path& folder) const;

  /// The mean seconds for a view. `error` is in percent: of the brightest pixel, or of the gradient by a
  /// shift.
  double time(Engine& engine, bool backward, double& error) const;

 private:
  std::shared_ptr<Image> volume_;
};

}  // namespace voxwarp::cli
