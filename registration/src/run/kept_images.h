// Filtered images that outlast a run, on the host, where any back end can take them from.
#pragma once

#include <functional>

#include "core/backend.h"
#include "registration/options.h"

namespace voxwarp {

/// Keeps the pyramids of one fixed image, and what is needed to warp one moving image, within a budget.
class KeptImages {
 public:
  using Source = std::shared_ptr<const Image>;
  using Make = std::function<VolumePtr()>;

  explicit KeptImages(std::int64_t budget_bytes) : budget_bytes_(budget_bytes) {}

  /// These forget what was made from any other image. A fixed image that is read again, as an atlas is for
  /// each pair of a batch, is known by its grid and a digest of its voxels.
  void follow_fixed(const Source& image);
  void follow_moving(std::span<const Source> channels);

  VolumePtr level(const Source& image, const PyramidOptions& pyramid, int number, Backend& backend,
                  const Make& make);
  VolumePtr coefficients(const Source& channel, int order, Backend& backend, const Make& make);
  /// Measures it the first time.
  IntensityRange range(const Source& channel, Backend& cpu);

 private:
  struct Made {
    PyramidOptions pyramid;  ///< Empty for coefficients.
    int number;              ///< Of the level, or the order.
    Source image;
  };
  struct Shelf {
    std::weak_ptr<const Image> source;
    std::vector<Made> made;
    std::optional<IntensityRange> range;
  };

  Shelf& shelf_of(const Source& channel);
  VolumePtr find_or_make(Shelf& shelf, Made wanted, Backend& backend, const Make& make);

  std::int64_t budget_bytes_;
  Shelf fixed_;
  std::size_t fixed_digest_ = 0;
  std::vector<Shelf> moving_;
};

}  // namespace voxwarp
