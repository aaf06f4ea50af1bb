// Images in the caller's memory.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "voxwarp/base.h"
#include "voxwarp/calibration.h"
#include "voxwarp/content.h"

namespace voxwarp {

/// A physical point or vector, in the images' unit: LPS millimetres for medical images. In 2D, z is ignored.
using Coordinates = std::array<double, 3>;
/// Row by row. In 2D, the last row and column are ignored.
using Matrix = std::array<Coordinates, 3>;

/// Where voxels lie: point = origin + direction (spacing * index). Voxels are stored x fastest, without gaps.
struct Geometry {
  int dimension = 3;  ///< 2 or 3. In 2D, the third entries are ignored.
  std::array<std::int64_t, 3> size{1, 1, 1};
  Coordinates spacing{1, 1, 1};
  Coordinates origin{0, 0, 0};
  Matrix direction{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};  ///< Column a is the direction of index axis a.

  std::size_t voxel_count() const {
    return static_cast<std::size_t>(size[0] * size[1] * (dimension == 3 ? size[2] : 1));
  }
};

/// A box of a geometry's voxels.
struct Region {
  std::array<std::int64_t, 3> start{0, 0, 0};
  std::array<std::int64_t, 3> size{1, 1, 1};
};

/// What an image's values are. Labels are not interpolated, and vectors and tensors turn with the image.
struct ValueKind {
  Content content = Content::intensities;
  /// Takes components to LPS. Without one they lie along the axes of whichever grid the image has.
  std::optional<Matrix> frame = {};
  bool lower_triangle = false;  ///< The order of a tensor's channels: NIfTI's, instead of NRRD's and ITK's.
};

/// How to read an image. docs/images.md has the rules.
struct ReadSettings {
  /// In place of a file's, in millimetres: one for all axes, or one for each. Of a pyramid's finest level.
  std::vector<double> spacing = {};
  /// Of a pyramid, from 0 for the finest. Default: the finest that fits in memory.
  std::optional<int> level = {};
  /// The one to register by, from 0. Default: a colour image's luminance, or else the one with most
  /// structure.
  std::optional<int> channel = {};
  /// Whether three or four channels are colours, where nothing says so. Default: in memory, but not in a
  /// file.
  std::optional<bool> colour = {};
  /// Default: as the file declares, unless the job's dialect or its transform counts in ITK's reading.
  std::optional<Calibration> calibration = {};
  /// In place of a file's, whose size it must have. A volume of one plane may be given a 2D one.
  std::optional<Geometry> geometry = {};
};

template <class Pixel>
constexpr PixelType pixel_type_of() {
  static_assert(std::is_arithmetic_v<Pixel> && sizeof(Pixel) <= 8,
                "a pixel is an integer, a float or a double");
  constexpr bool kSigned = std::is_signed_v<Pixel>;
  if (std::is_floating_point_v<Pixel>) return sizeof(Pixel) == 4 ? PixelType::float32 : PixelType::float64;
  if (sizeof(Pixel) == 1) return kSigned ? PixelType::int8 : PixelType::uint8;
  if (sizeof(Pixel) == 2) return kSigned ? PixelType::int16 : PixelType::uint16;
  if (sizeof(Pixel) == 4) return kSigned ? PixelType::int32 : PixelType::uint32;
  return kSigned ? PixelType::int64 : PixelType::uint64;
}

/// An image to read: a view of the caller's pixels, which must outlive it and its copies, and stay unchanged.
///
/// Scalar float pixels are used where they lie. Others are converted once, on first use. NaN and infinity
/// count as 0. Copies are cheap, and a Context knows them for the same image.
class VOXWARP_EXPORT ImageView {
 public:
  /// A voxel's `channels` lie side by side. Throws InputError if the geometry is impossible.
  ImageView(const void* pixels, PixelType type, const Geometry& geometry, int channels = 1);
  template <class Pixel>
  ImageView(const Pixel* pixels, const Geometry& geometry, int channels = 1)
      : ImageView(pixels, pixel_type_of<Pixel>(), geometry, channels) {}

  /// Reads a file, or a folder of slices, into pixels that the view owns: one channel, or the luminance.
  static ImageView read(const std::filesystem::path& file, const ReadSettings& settings = {});

  const Geometry& geometry() const;
  int channels() const;
  PixelType pixel_type() const;  ///< Of the caller's pixels, or of the file.

 private:
  friend struct Internals;
  struct Contents;
  explicit ImageView(std::shared_ptr<Contents> contents);
  std::shared_ptr<Contents> contents_;
};

/// Where a result goes. Integers are rounded, and clipped to their type.
struct ImageTarget {
  /// `memory` has room for every channel of every voxel, or of those of `region` if that is set.
  template <class Pixel>
  ImageTarget(Pixel* memory, const Geometry& where)
      : pixels(memory), type(pixel_type_of<Pixel>()), geometry(where) {}
  /// For a result that need not fit in memory. `take` gets whole rows, in order, one call at a time, on any
  /// thread.
  ImageTarget(std::function<void(const void* rows, std::size_t bytes)> take, PixelType pixel_type,
              const Geometry& where)
      : stream(std::move(take)), type(pixel_type), geometry(where) {}

  void* pixels = nullptr;
  std::function<void(const void*, std::size_t)> stream;
  PixelType type;
  Geometry geometry;
  /// Only these voxels are made. They have the values that they have in the whole.
  std::optional<Region> region;
  std::string name = "result";  ///< For progress and warnings.
};

}  // namespace voxwarp
