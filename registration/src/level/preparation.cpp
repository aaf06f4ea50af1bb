#include "level/preparation.h"

#include "constants.h"
#include "level/field_of_view.h"

namespace voxwarp {

PreparedImage prepared(std::shared_ptr<const Image> image, std::shared_ptr<const Mask> mask) {
  if (const std::optional<FieldOfView> view = FieldOfView::of(*image)) {
    image = view->continued(*image);
    if (!mask) mask = view->mask();
  }
  // The edge of padding would pass for the strongest structure, and a few wild voxels would leave all the
  // others in one bin of a histogram.
  if (const std::optional<float> level = level_for_padding(*image))
    image = clamped(*image, *level, HUGE_VALF);
  const ImageStatistics statistics(*image, mask.get());
  return {clipped_to_range(image, statistics), mask, statistics};
}

std::shared_ptr<const Mask> sampling_mask(const PreparedImage& image) {
  const Grid& grid = image.image->grid;
  const Box box = with_margin(image.statistics.object, grid, kEdgeMargin);
  return image.mask || 2 * box.count() > grid.count() ? image.mask : mask_of_box(box, grid);
}

}  // namespace voxwarp
