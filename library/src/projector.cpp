#include "contents.h"
#include "core/parallel.h"
#include "registration/projection.h"
#include "results/record.h"

namespace voxwarp {
namespace {

Affine affine_of(const Matrix3x4& rows) {
  Affine map;
  for (int row = 0; row < 3; ++row) {
    map.matrix.row(row) << rows[row][0], rows[row][1], rows[row][2];
    map.offset[row] = rows[row][3];
  }
  return map;
}

Camera camera_of(const RayCamera& camera) {
  camera.check();
  return {coordinates_of(camera.source),
          coordinates_of(camera.first_pixel),
          coordinates_of({camera.x_step}),
          coordinates_of({camera.y_step}),
          camera.width,
          camera.height};
}

}  // namespace

RayCamera rays_of(const Camera& camera) {
  return {point_of(camera.source, 3),
          point_of(camera.first_pixel, 3),
          point_of(camera.x_step, 3).mm,
          point_of(camera.y_step, 3).mm,
          camera.width,
          camera.height};
}

Camera Camera::from_detector(const Coordinates& source, const Geometry& detector) {
  if (detector.dimension != 3 || detector.size[2] != 1)
    throw InputError("a detector is a 3D image of one slice, so that it has a place in space");
  return camera_of(RayCamera::facing(point_of(source, 3), grid_of(detector)));
}

Camera Camera::from_matrix(const Matrix3x4& projection, std::int64_t width, std::int64_t height,
                           const Coordinates& seen) {
  const Affine to_pixels = affine_of(projection);
  const Mat3& matrix = to_pixels.matrix;
  if (!(std::abs(determinant(matrix)) > 1e-12 * matrix.rowwise().norm().prod()) ||
      !to_pixels.offset.allFinite()) {
    throw InputError(
        "the projection matrix has no source: its first three columns are singular, or it is not finite. For "
        "parallel rays, put the source far away");
  }
  const Affine back = to_pixels.inverse();
  const double depth = to_pixels(point_of(seen, 3).mm)[2];
  if (depth == 0)
    throw InputError("the camera misses the volume: the projection matrix has it beside the source");
  return camera_of({{back.offset},
                    {back({0, 0, depth})},
                    depth * back.matrix.col(0),
                    depth * back.matrix.col(1),
                    width,
                    height});
}

struct Projector::Contents : EngineObserver {
  /// Runs `work` in its turn, on its threads.
  void run(const std::function<void()>& work) {
    const std::scoped_lock lock(turn);
    const Stopwatch clock;
    threads > 0 ? with_threads(std::min(threads, core_count()), work) : work();
    seconds += clock.seconds();
  }

  std::shared_ptr<const Image> take(const ImageView& given) {
    warnings.clear();
    std::shared_ptr<const Image> image =
        Internals::of(given).scalar().channels_as(PixelType::float32, true, warnings).front();
    volume = given;
    return image;
  }

  std::mutex turn;
  int threads = 0;
  std::int64_t pixels = 0;
  std::optional<ImageView> volume;
  std::vector<std::string> warnings;  ///< Of that.
  double seconds = 0;
  Timers timers;
  std::optional<Engine> engine;
  std::optional<Projection> projection;
};

Projector::Projector(const ImageView& volume, const Camera& camera, const ProjectorSettings& settings,
                     const ContextSettings& where)
    : contents_(std::make_unique<Contents>()) {
  constexpr int kExpectedCasts = 1000;  // A projector is made to be reused.
  const RayCamera rays = rays_of(camera);
  const Attenuation attenuation{settings.threshold, settings.scale, settings.signal == Signal::transmission,
                                settings.opaque};
  const std::array ahead{Projection::outline(Internals::of(volume).grid, rays, attenuation, kExpectedCasts)};
  check_host_memory(ahead, host_memory());
  const EngineOptions options = engine_options_of(where);
  Contents& own = *contents_;
  own.threads = where.threads;
  own.pixels = rays.pixels();
  own.run([&] {
    const std::shared_ptr<const Image> image = own.take(volume);
    own.projection.emplace(own.engine.emplace(options, ahead, own, own.timers), image, rays, attenuation);
  });
}

Projector::Projector(Projector&&) noexcept = default;
Projector& Projector::operator=(Projector&&) noexcept = default;
Projector::~Projector() = default;

void Projector::set_volume(const ImageView& volume) {
  contents_->run([&] {
    if (!same_voxels(Internals::of(volume).grid, Internals::of(*contents_->volume).grid))
      throw InputError("a projector's new volume must have the geometry of its first");
    contents_->projection->replace(contents_->take(volume));
  });
}

void Projector::forward(const Matrix3x4& pose, float* image) {
  if (image == nullptr) throw InputError("a projector's image is null");
  contents_->run([&] { contents_->projection->forward(affine_of(pose), image); });
}

Matrix3x4 Projector::backward(const Matrix3x4& pose, const float* image_gradient, float* volume_gradient) {
  if (image_gradient == nullptr) throw InputError("a projector's image gradient is null");
  if (!std::all_of(image_gradient, image_gradient + contents_->pixels,
                   [](float value) { return std::isfinite(value); }))
    throw InputError("a projector's image gradient has NaN or infinite values");
  Affine gradient;
  contents_->run(
      [&] { gradient = contents_->projection->backward(affine_of(pose), image_gradient, volume_gradient); });
  Matrix3x4 rows{};
  for (int row = 0; row < 3; ++row)
    rows[row] = {gradient.matrix(row, 0), gradient.matrix(row, 1), gradient.matrix(row, 2),
                 gradient.offset[row]};
  return rows;
}

RunSummary Projector::summary() const {
  const std::scoped_lock lock(contents_->turn);
  return library::public_summary({.warnings = contents_->warnings,
                                  .summary = contents_->engine->summary(),
                                  .seconds = contents_->seconds});
}

}  // namespace voxwarp
