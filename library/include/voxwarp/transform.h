#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "voxwarp/image.h"
#include "voxwarp/stage.h"

namespace voxwarp {

enum class Interpolator {
  nearest,  ///< For labels: it keeps their values exactly, if the target has the image's pixel type.
  linear,
  cubic,  ///< A B-spline through the voxels.
  /// Sincs of six taps an axis, under these windows. They keep the finest detail, and ring at edges. As in
  /// ITK, the weights are not normalised, and voxels beyond the image count as 0.
  lanczos,
  hamming,
  cosine,
  welch,
  blackman,
  gaussian,  ///< It blurs, and so suits a target with larger voxels.
  /// For labels, with smoother borders than `nearest`: the one that linear interpolation would weigh most.
  label,
  gaussian_label,  ///< The same with a Gaussian's weights. It is smoother still, and can lose thin labels.
};

/// Whether every result is one of the image's own values.
constexpr bool keeps_labels(Interpolator interpolator) {
  return interpolator == Interpolator::nearest || interpolator == Interpolator::label ||
         interpolator == Interpolator::gaussian_label;
}

/// The shape of those interpolators that have one.
struct KernelSettings {
  int order = 3;  ///< Makes `cubic` a B-spline of any order from 0 to 5.
  /// Of the two Gaussians, in the image's unit: one for all axes, or one for each. Default: one voxel.
  std::vector<double> sigma = {};
  /// Where a Gaussian is cut off, in sigmas. Default: 1, or 4 for labels.
  std::optional<double> cutoff = {};
};

/// What is left unset comes from the transform's last stage or file, or else is cubic and 0.
struct WarpSettings {
  std::optional<Interpolator> interpolator;
  std::optional<double> outside;  ///< The value of voxels that fall off the image.
  ValueKind values = {};
  KernelSettings kernel = {};
};

/// Maps points of the fixed image to points of the moving image. It never changes, so copies are cheap and
/// threads may share it.
class VOXWARP_EXPORT Transform {
 public:
  /// x -> matrix x + offset.
  static Transform affine(int dimension, const Matrix& matrix, const Coordinates& offset);
  /// x -> x + a physical displacement, which has a channel for each axis. It is copied, and read linearly;
  /// beyond its voxels it is zero.
  static Transform from_field(const ImageView& displacements);
  /// From the keys of elastix's transform files, the first to apply first.
  static Transform from_maps(const std::vector<ParameterMap>& maps);
  /// Reads elastix's file with the chain behind it, or one of ITK, ANTs or 3D Slicer. Of a folder, it reads
  /// the last TransformParameters.N of the latest run.
  static Transform load(const std::filesystem::path& file);
  /// From what to_bytes() gave, in this release or an earlier one.
  static Transform from_bytes(std::string_view bytes);

  /// Writes by the name's ending: elastix's txt or toml, or ITK's tfm, h5 or mat. For NAME.txt, the earlier
  /// links of a chain go beside it as NAME.0.txt and so on. A folder that exists gets
  /// TransformParameters.N.txt for each link. Returns warnings; throws OutputError.
  std::vector<std::string> save(const std::filesystem::path& file) const;
  /// The keys of each link. Throws InputError for a field that no file holds.
  std::vector<ParameterMap> to_maps() const;
  /// All of it, exactly, for another process: fields too, and an inverse as an inverse.
  std::string to_bytes() const;

  int dimension() const;
  bool is_linear() const;
  /// Whether a warp that names no interpolator makes an X-ray image, by FinalRayCastInterpolator.
  bool casts_rays() const;
  /// Its DefaultPixelValue. A preset's is the background of the image that was registered; a warp that names
  /// no value fills each image with its own background.
  double outside() const;
  /// The fixed image's, where that is known. An inverse has the moving image's.
  std::optional<Geometry> geometry() const;
  /// How to read a file of the moving space, or else of the fixed one, so that it lies where this expects it.
  ReadSettings reading_for(const std::filesystem::path& file, bool is_moving = true) const;

  Coordinates map(const Coordinates& point) const;
  std::vector<Coordinates> map(const std::vector<Coordinates>& points) const;
  /// Context::warp, on a context of its own.
  void warp(const ImageView& moving, const ImageTarget& target, const WarpSettings& settings = {}) const;

  /// Unless this is linear, the inverse is solved for wherever it is used. To be saved, chained or started
  /// from, it is sampled as a field on its geometry(), which it must then have.
  Transform inverse() const;
  /// x -> next(this(x)), with this one's geometry and warp settings.
  Transform then(const Transform& next) const;

 private:
  friend struct Internals;
  struct Contents;
  explicit Transform(std::shared_ptr<const Contents> contents);
  std::shared_ptr<const Contents> contents_;
};

}  // namespace voxwarp
