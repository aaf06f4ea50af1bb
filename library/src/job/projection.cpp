// A simulated radiograph of a CT.
#include "registration/projection.h"

#include <fmt/format.h>

#include <Eigen/Geometry>

#include "job/run.h"
#include "params/matrix_file.h"

namespace voxwarp::library {
namespace {

constexpr const char* kProjectionName = "projection.mha";
constexpr const char* kPictureName = "projection.png";
constexpr double kAirUnits = -1000;
constexpr double kOpaqueShare = 1e-6;

Vec3 vector_of(const std::optional<Coordinates>& given) { return point_of(*given, 3).mm; }

/// By default it looks from the patient's front, head up, with the distances of a C-arm, and takes in the
/// whole volume.
RayCamera aimed_camera(const ProjectionJob& job, const Grid& volume) {
  constexpr double kSourceDistance = 1000;
  constexpr double kMagnification = 1.5;
  const Vec3 centre = volume.centre().mm;
  const double distance =
      std::max(kSourceDistance, 2 * to_vector(volume.size).cwiseProduct(volume.spacing).norm());
  const Vec3 away = !job.detector ? Vec3::Zero() : Vec3(vector_of(job.detector) - centre);
  const Vec3 source = job.source
                          ? vector_of(job.source)
                          : Vec3(centre - distance * (away.isZero() ? Vec3::UnitY() : away.normalized()));
  const Vec3 middle =
      !job.detector ? Vec3(source + kMagnification * (centre - source)) : vector_of(job.detector);
  if ((middle - source).norm() <= 1e-9 * distance)
    throw InputError(
        "the source is at the middle of the detector or of the volume; move --source or --detector");
  const Vec3 ahead = (middle - source).normalized();
  const Vec3 up = job.up                      ? vector_of(job.up)
                  : std::abs(ahead[2]) > 0.99 ? Vec3(-Vec3::UnitY())
                                              : Vec3::UnitZ();
  if (!(ahead.cross(up).norm() > 1e-6 * up.norm()))
    throw InputError("--up points along the beam; give a direction across it");
  const Vec3 right = ahead.cross(up).normalized();
  const Vec3 down = ahead.cross(right);

  const std::int64_t width = job.size.front();
  const std::int64_t height = job.size.back();
  std::array<double, 2> pitch = job.pixel.value_or(std::array<double, 2>{});
  if (!job.pixel) {
    for (int corner = 0; corner < 8; ++corner) {
      const Vec3 index =
          to_vector(volume.size).cwiseProduct(to_vector({corner % 2, corner / 2 % 2, corner / 4}));
      const Vec3 ray = volume.to_point({index - Vec3::Constant(0.5)}).mm - source;
      const double reach = 2 * (middle - source).norm() /
                           std::max(ray.dot(ahead), ray.norm() / 2);  // At most 60 degrees aside.
      pitch[1] = pitch[0] = std::max({pitch[0], reach * std::abs(ray.dot(right)) / static_cast<double>(width),
                                      reach * std::abs(ray.dot(down)) / static_cast<double>(height)});
    }
  }
  const Vec3 x_step = right * pitch.front();
  const Vec3 y_step = down * pitch.back();
  return {
      {source},
      {middle - x_step * static_cast<double>(width - 1) / 2 - y_step * static_cast<double>(height - 1) / 2},
      x_step,
      y_step,
      width,
      height};
}

RayCamera camera_for(const ProjectionJob& job, const Grid& volume, const Affine& pose) {
  if (!job.like.empty()) {
    if (!job.source) throw UsageError("--like gives the detector alone; give --source too");
    return rays_of(Camera::from_detector(*job.source, geometry_of(header_of(job.like).grid)));
  }
  if (job.matrix.empty()) return aimed_camera(job, volume);
  return rays_of(Camera::from_matrix(params::read_matrix_file(job.matrix), job.size.front(), job.size.back(),
                                     coordinates_of({pose.inverse()(volume.centre().mm)})));
}

/// One slice, where the detector stands: the form in which a registration takes an X-ray image.
Grid detector_grid(const RayCamera& camera) {
  Grid grid{3,
            {camera.width, camera.height, 1},
            {camera.x_step.norm(), camera.y_step.norm(), 1},
            camera.first_pixel};
  grid.direction << camera.x_step.normalized(), camera.y_step.normalized(),
      camera.x_step.cross(camera.y_step).normalized();
  return grid;
}

/// From black at the lowest value to white at the highest.
Image picture_of(const Image& image) {
  Image picture(Grid{.dimension = 2, .size = image.grid.size});
  const std::span<const float> values = image.voxels.span();
  const auto extremes = std::minmax_element(values.begin(), values.end());
  const double lowest = *extremes.first;
  const double range = *extremes.second - lowest;
  std::transform(values.begin(), values.end(), picture.voxels.data(), [&](float value) {
    return range > 0 ? static_cast<float>(std::round(255 * (value - lowest) / range)) : 0;
  });
  return picture;
}

Affine read_pose(const TransformInput& input, FilesRead& inputs, Run& run) {
  if (input.empty()) return {};
  const LoadedTransform loaded = load_transform(input, 3);
  const TransformData transform = loaded.of_pair();
  inputs.add(loaded.file.files);
  run.warn(transform.warnings);
  if (!is_linear(transform.chain))
    throw InputError(loaded.file.keys.file + ": rays are straight, so the transform must be linear");
  return linear_part(transform.chain);
}

void project(const ProjectionJob& job, Run& run) {
  ResultsFolder& folder = run.use_folder(job.folder, ResultsFolder::Role::addition);
  const Grid grid = header_of(job.volume).grid;
  if (grid.dimension != 3)
    throw InputError(input_name(job.volume) + ": rays are cast through a 3D volume, and this image is 2D");
  FilesRead inputs;
  const Affine pose = read_pose(job.pose, inputs, run);
  const RayCamera camera = camera_for(job, grid, pose);
  Attenuation attenuation{.transmits = job.transmission, .opaque = kOpaqueShare};
  if (!job.raw)
    std::tie(attenuation.threshold, attenuation.scale) = std::pair(kAirUnits, job.water / -kAirUnits);
  const Operation operation = Projection::outline(grid, camera, attenuation, 1);
  RayLayout(grid, camera, pose, attenuation).check("check the camera and the volume's origin");
  inputs.add(job.volume);
  inputs.add(job.like);
  inputs.add(std::vector{job.matrix});
  run.protect(inputs);
  for (const char* name : {kProjectionName, kPictureName}) folder.check(name);
  if (!run.start({operation})) return;

  ImageUse volume{&job.volume};
  run.read([&] { return load_images({&volume, 1}, true); });
  if (!job.raw && std::ranges::none_of(volume.image->voxels.span(), [](float value) { return value < 0; })) {
    run.warn(
        {input_name(job.volume) +
         " has no value below 0, and air is -1000 in Hounsfield units; --raw takes the values as they are"});
  }
  Image image(detector_grid(camera));
  Projection(run.engine(), volume.image, camera, attenuation).forward(pose, image.voxels.data());
  {
    const Timers::Scope timer(run.timers(), "writing");
    io::write_image(folder.stage(kProjectionName), image, PixelType::float32);
    io::write_image(folder.stage(kPictureName), picture_of(image), PixelType::uint8);
  }
  const Vec3 source = camera.source.mm + Vec3::Zero();  // Without negative zeros.
  run.record().remarks = {fmt::format(
      "{:10}(FocalPoint {:.10g} {:.10g} {:.10g}), {} x {} pixels of {:.4g} x {:.4g}", "Camera", source[0],
      source[1], source[2], camera.width, camera.height, image.grid.spacing[0], image.grid.spacing[1])};
  run.finish();
}

}  // namespace
}  // namespace voxwarp::library

namespace voxwarp {

Result Context::run(const ProjectionJob& job, Observer* observer) {
  if (job.folder.empty()) throw UsageError("the job needs a folder for its results");
  return library::Run::perform(*this, "project", observer, nullptr,
                               [&](library::Run& run) { library::project(job, run); });
}

DryRun Context::dry_run(const ProjectionJob& job) {
  DryRun plan;
  library::Run::perform(*this, "project", nullptr, &plan,
                        [&](library::Run& run) { library::project(job, run); });
  return plan;
}

}  // namespace voxwarp
