// Simulated X-ray images of a volume, and their derivatives. docs/xray.md is the guide.
#pragma once

#include "voxwarp/context.h"

namespace voxwarp {

/// Row by row. As a pose it is [A | b], and takes a point x of the camera's space to A x + b in the volume's.
using Matrix3x4 = std::array<std::array<double, 4>, 3>;
inline constexpr Matrix3x4 kIdentityPose{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

/// A point source and a flat detector. Pixel (x, y) lies at first_pixel + x x_step + y y_step. Its ray starts
/// at the source and goes on past the detector, which may therefore stand inside the volume.
struct VOXWARP_EXPORT Camera {
  Coordinates source{}, first_pixel{}, x_step{}, y_step{};
  std::int64_t width = 0, height = 0;

  /// `detector` is 3D with one plane, as elastix takes an X-ray image.
  static Camera from_detector(const Coordinates& source, const Geometry& detector);
  /// The matrix takes a point (X, Y, Z, 1) to w (x, y, 1), in pixels. Its sign and scale are free, so the
  /// detector is put through the point `seen`, such as the volume's centre.
  static Camera from_matrix(const Matrix3x4& projection, std::int64_t width, std::int64_t height,
                            const Coordinates& seen);
};

enum class Signal {
  line_integral,  ///< L, the integral of the attenuation along the ray.
  transmission,   ///< exp(-L). A ray stops once it is opaque, and gives 0.
};

/// Where the volume has the value v, the attenuation for a unit of length is scale max(0, v - threshold).
/// For Hounsfield units, the threshold is -1000 and the scale a thousandth of water's attenuation.
struct ProjectorSettings {
  Signal signal = Signal::line_integral;
  /// Without one, a line integral is linear in the volume, and a transmission takes 0.
  std::optional<double> threshold;
  double scale = 1;      ///< Above 0.
  double opaque = 1e-6;  ///< A transmission below this is opaque. With 0, no ray stops early.
};

/// Casts a camera's rays through a volume, from any pose: another view is another pose. It keeps its device,
/// its buffers and the volume between calls. Calls take turns, and it stays usable after an error.
///
/// Images are width x height floats, x fastest. A pose must be invertible, and at least one ray must meet the
/// volume: else the call throws InputError.
class VOXWARP_EXPORT Projector {
 public:
  /// The volume is 3D, with one channel.
  Projector(const ImageView& volume, const Camera& camera, const ProjectorSettings& settings = {},
            const ContextSettings& where = {});
  Projector(Projector&&) noexcept;
  Projector& operator=(Projector&&) noexcept;
  ~Projector();

  /// Takes other voxels on the same geometry. After changing pixels in place, pass a new view of them.
  void set_volume(const ImageView& volume);

  void forward(const Matrix3x4& pose, float* image);

  /// From a cost's gradient by the image, returns its gradient by the pose. If `volume_gradient` is not null,
  /// it is overwritten with the gradient by each voxel. No forward() need come first.
  Matrix3x4 backward(const Matrix3x4& pose, const float* image_gradient, float* volume_gradient = nullptr);

  /// Of all calls so far.
  RunSummary summary() const;

 private:
  friend struct Internals;
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace voxwarp
