// voxwarp project: a simulated radiograph of a CT.
#include <fmt/format.h>

#include <Eigen/Geometry>

#include "params/matrix_file.h"
#include "registration/projection.h"
#include "run.h"
#include "transform_input.h"

namespace voxwarp::cli {
namespace {

constexpr double kAirUnits = -1000;
constexpr double kOpaqueShare = 1e-6;

Vec3 vector_of(const std::vector<double>& given) { return {given[0], given[1], given[2]}; }

/// By default it looks from the patient's front, head up, with the distances of a C-arm, and takes in the
/// whole volume.
RayCamera aimed_camera(const ProjectArguments& arguments, const Grid& volume) {
  constexpr double kSourceDistance = 1000;
  constexpr double kMagnification = 1.5;
  const Vec3 centre = volume.centre().mm;
  const double distance =
      std::max(kSourceDistance, 2 * to_vector(volume.size).cwiseProduct(volume.spacing).norm());
  const Vec3 away = arguments.detector.empty() ? Vec3::Zero() : Vec3(vector_of(arguments.detector) - centre);
  const Vec3 source = !arguments.source.empty()
                          ? vector_of(arguments.source)
                          : Vec3(centre - distance * (away.isZero() ? Vec3::UnitY() : away.normalized()));
  const Vec3 middle = arguments.detector.empty() ? Vec3(source + kMagnification * (centre - source))
                                                 : vector_of(arguments.detector);
  if ((middle - source).norm() <= 1e-9 * distance)
    throw InputError(
        "the source is at the middle of the detector or of the volume; move --source or --detector");
  const Vec3 ahead = (middle - source).normalized();
  const Vec3 up = !arguments.up.empty()       ? vector_of(arguments.up)
                  : std::abs(ahead[2]) > 0.99 ? Vec3(-Vec3::UnitY())
                                              : Vec3::UnitZ();
  if (!(ahead.cross(up).norm() > 1e-6 * up.norm()))
    throw InputError("--up points along the beam; give a direction across it");
  const Vec3 right = ahead.cross(up).normalized();
  const Vec3 down = ahead.cross(right);

  const std::int64_t width = arguments.size.front();
  const std::int64_t height = arguments.size.back();
  std::vector<double> pitch = arguments.pixel;
  if (pitch.empty()) {
    pitch = {0};
    for (int corner = 0; corner < 8; ++corner) {
      const Vec3 index =
          to_vector(volume.size).cwiseProduct(to_vector({corner % 2, corner / 2 % 2, corner / 4}));
      const Vec3 ray = volume.to_point({index - Vec3::Constant(0.5)}).mm - source;
      const double reach = 2 * (middle - source).norm() /
                           std::max(ray.dot(ahead), ray.norm() / 2);  // At most 60 degrees aside.
      pitch[0] = std::max({pitch[0], reach * std::abs(ray.dot(right)) / static_cast<double>(width),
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

RayCamera camera_for(const ProjectArguments& arguments, const Grid& volume, const Affine& pose) {
  if (!arguments.like.empty()) {
    const Geometry detector = geometry_of(io::read_header(arguments.like).grid);
    return rays_of(Camera::from_detector(coordinates_of({vector_of(arguments.source)}), detector));
  }
  if (arguments.matrix.empty()) return aimed_camera(arguments, volume);
  return rays_of(Camera::from_matrix(params::read_matrix_file(arguments.matrix), arguments.size.front(),
                                     arguments.size.back(),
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

Affine read_pose(const fs::path& file, Run& run) {
  if (file.empty()) return {};
  const TransformInput transform = read_transform_input(file, 3);
  run.warn(transform.warnings);
  if (!is_linear(transform.chain))
    throw InputError(file.string() + ": rays are straight, so the transform must be linear");
  return linear_part(transform.chain);
}

}  // namespace

void run(const ProjectArguments& arguments, Console& console) {
  Run run("project", arguments.compute, console);
  const Grid grid = io::read_header(arguments.volume).grid;
  if (grid.dimension != 3)
    throw InputError(arguments.volume.string() + ": rays are cast through a 3D volume, and this image is 2D");
  const Affine pose = read_pose(arguments.transform, run);
  const RayCamera camera = camera_for(arguments, grid, pose);
  Attenuation attenuation{.transmits = arguments.transmission, .opaque = kOpaqueShare};
  if (!arguments.raw)
    std::tie(attenuation.threshold, attenuation.scale) = std::pair(kAirUnits, arguments.water / -kAirUnits);
  const Operation operation = Projection::outline(grid, camera, attenuation, 1);
  RayLayout(grid, camera, pose, attenuation).check("check the camera and the volume's origin");
  const fs::path file = arguments.compute.out / "projection.mha";
  run.protect({arguments.volume, arguments.like});
  run.check_output(file);
  if (!run.start({operation}, std::nullopt)) return;

  io::LoadedImage volume;
  run.read([&] { return (volume = io::read_image(arguments.volume)).warnings; });
  const std::span<const float> voxels = volume.image->voxels.span();
  if (!arguments.raw && std::none_of(voxels.begin(), voxels.end(), [](float value) { return value < 0; })) {
    run.warn({arguments.volume.string() +
              " has no value below 0, and air is -1000 in Hounsfield units; --raw takes "
              "the values as they are"});
  }
  Image image(detector_grid(camera));
  Projection(run.engine(), volume.image, camera, attenuation).forward(pose, image.voxels.data());
  console.stop_if_interrupted();
  {
    const Timers::Scope timer(run.timers(), "writing");
    const fs::path picture = fs::path(file).replace_extension("png");
    io::write_image(file, image, PixelType::float32);
    io::write_image(picture, picture_of(image), PixelType::uint8);
    run.wrote(file);
    run.wrote(picture);
  }
  const Vec3 source = camera.source.mm + Vec3::Zero();  // Without negative zeros.
  console.line(fmt::format("{:10}(FocalPoint {:.10g} {:.10g} {:.10g}), {} x {} pixels of {:.4g} x {:.4g}",
                           "Camera", source[0], source[1], source[2], camera.width, camera.height,
                           image.grid.spacing[0], image.grid.spacing[1]));
  run.finish();
}

}  // namespace voxwarp::cli
