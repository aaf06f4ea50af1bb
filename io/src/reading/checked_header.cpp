#include "reading/checked_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "files/refuse.h"

namespace voxwarp::io {
namespace {

/// The volume that unit vectors along the axes must span.
constexpr double kLeastDeterminant = 1e-6;

void check_size(const std::filesystem::path& file, const Grid& grid) {
  const auto size =
      fmt::format("{}", fmt::join(grid.size.begin(), grid.size.begin() + grid.dimension, " x "));
  if (std::ranges::min(grid.size) < 1) refuse_input(file, "has no voxels: its size is {}", size);
  if (std::ranges::max(grid.size) > kMaxAxisVoxels || grid.size[0] * grid.size[1] > kMaxPlaneVoxels ||
      grid.count() > kMaxImageVoxels) {
    refuse_input(file, "claims {} voxels; the limits are {} on an axis, {} in a plane and {} in all", size,
                 kMaxAxisVoxels, kMaxPlaneVoxels, kMaxImageVoxels);
  }
}

void check_placement(const std::filesystem::path& file, const Grid& grid) {
  for (int a = 0; a < grid.dimension; ++a) {
    if (!std::isnormal(grid.spacing[a])) {
      refuse_input(file, "has a spacing of {} along {}; it must be finite and not 0", grid.spacing[a],
                   "xyz"[a]);
    }
  }
  if (!grid.origin.mm.allFinite()) refuse_input(file, "has an origin that is not finite");
  if (!(std::abs(determinant(grid.direction.colwise().normalized())) >= kLeastDeterminant)) {
    refuse_input(file, "has a singular direction matrix; its axes must be finite and independent");
  }
}

TimeAxis checked_time(const std::filesystem::path& file, const StatedHeader& stated) {
  const StatedAxis& axis = stated.axes[3];
  for (int a = 0; a < 3; ++a) {
    if (std::abs(axis.direction[a]) > kLeastDeterminant ||
        std::abs(stated.axes[a].direction[3]) > kLeastDeterminant)
      refuse_input(file, "has a direction matrix that mixes its fourth axis, time, with those of space");
  }
  if (!std::isfinite(axis.origin)) refuse_input(file, "has an origin in time that is not finite");
  // Many programs leave the time between frames at 0.
  return {axis.size, axis.origin, std::isnormal(axis.spacing) ? std::abs(axis.spacing) : 1};
}

}  // namespace

ImageHeader checked_header(const std::filesystem::path& file, const StatedHeader& stated) {
  int dimension = static_cast<int>(stated.axes.size());
  while (dimension > 3 && stated.axes[dimension - 1].size == 1) --dimension;
  if (dimension < 2 || dimension > 4)
    refuse_input(file, "is a {}D image; only 2D, 3D and 4D are read", dimension);
  const bool timed = dimension == 4;
  if (timed) dimension = 3;

  Grid grid{.dimension = dimension};
  for (int a = 0; a < dimension; ++a) {
    const StatedAxis& axis = stated.axes[a];
    grid.size[a] = axis.size;
    grid.spacing[a] = std::abs(axis.spacing);
    grid.origin.mm[a] = axis.origin;
    for (int row = 0; row < dimension; ++row) {
      grid.direction(row, a) = axis.spacing < 0 ? -axis.direction[row] : axis.direction[row];
    }
  }
  ImageHeader header{grid, stated.pixel_type, stated.channels,
                     stated.colour && stated.channels >= 2 && stated.channels <= 4,
                     timed ? std::optional(checked_time(file, stated)) : std::nullopt};
  check_limits(file, header);
  return header;
}

void check_limits(const std::filesystem::path& file, const ImageHeader& header) {
  const Grid& grid = header.grid;
  if (header.channels < 1 || header.channels > kMaxChannels)
    refuse_input(file, "claims {} channels", header.channels);
  check_size(file, grid);
  check_placement(file, grid);
  const std::int64_t frames = header.frames();
  if (frames < 1 || frames > kMaxAxisVoxels || frames * grid.count() > kMaxImageVoxels ||
      frames * grid.size[2] > kMaxPlaneVoxels) {
    refuse_input(file, "claims {} frames of {} voxels; the limits are {} frames and {} voxels in all", frames,
                 grid.count(), kMaxAxisVoxels, kMaxImageVoxels);
  }
}

bool is_origin_rounded(const Grid& grid) {
  constexpr double kSameVoxel = 0.01;
  return std::ranges::any_of(std::span(grid.origin.mm.data(), 3), [&](double exact) {
    // The vectoriser of g++ 12 drops a conversion to float and back.
    const volatile auto rounded = static_cast<float>(exact);
    return std::abs(exact - rounded) > kSameVoxel * grid.spacing.minCoeff();
  });
}

bool is_sheared(const Grid& grid) {
  constexpr double kRightAngleTolerance = 1e-4;
  return !(grid.direction.transpose() * grid.direction).isIdentity(kRightAngleTolerance);
}

}  // namespace voxwarp::io
