#include "ray_rows.h"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <numbers>

#include "io/image_file.h"
#include "registration/projection.h"
#include "testdata/phantom.h"

namespace voxwarp::cli {
namespace {

constexpr double kBlobSigma = 20;
constexpr double kSourceToCentre = 1000, kSourceToDetector = 1500, kDetectorSide = 400, kDegreesApart = 50;

}  // namespace

RayScenes::RayScenes(const Index3& size) : volume_(std::make_shared<Image>(testdata::centred_grid(size))) {
  const Grid& grid = volume_->grid;
  std::array<std::vector<float>, 3> bells;
  for (int axis = 0; axis < 3; ++axis) {
    for (std::int64_t i = 0; i < size[axis]; ++i) {
      const double at = (grid.origin.mm[axis] + grid.spacing[axis] * static_cast<double>(i)) / kBlobSigma;
      bells[axis].push_back(static_cast<float>(std::exp(-at * at / 2)));
    }
  }
  for (std::int64_t row = 0; row < size[1] * size[2]; ++row) {
    for (std::int64_t x = 0; x < size[0]; ++x)
      volume_->voxels[row * size[0] + x] = bells[0][x] * bells[1][row % size[1]] * bells[2][row / size[1]];
  }
}

void RayScenes::write_volume(const std::filesystem::path& folder) const {
  io::write_image(folder / "blob.mha", *volume_, PixelType::float32);
}

std::vector<std::string> RayScenes::plastimatch_words(const std::filesystem::path& folder, const Index3& size,
                                                      int views) {
  const auto twice = [](auto number) { return fmt::format("{0} {0}", number); };
  return {"plastimatch", "drr",
          "-i",          "exact",
          "-P",          "none",
          "-t",          "raw",
          "--sad",       fmt::to_string(kSourceToCentre),
          "--sid",       fmt::to_string(kSourceToDetector),
          "-r",          twice(side_for(size)),
          "-z",          twice(kDetectorSide),
          "-a",          fmt::to_string(views),
          "-N",          fmt::to_string(kDegreesApart),
          "-O",          folder / "drr",
          "-I",          folder / "blob.mha"};
}

double RayScenes::time(Engine& engine, bool backward, double& error) const {
  const std::int64_t side = side_for(volume_->grid.size);
  const double pitch = kDetectorSide / static_cast<double>(side);
  const double edge = (kDetectorSide - pitch) / 2;
  const RayCamera camera{{{kSourceToCentre, 0, 0}},
                         {{kSourceToCentre - kSourceToDetector, -edge, edge}},
                         {0, pitch, 0},
                         {0, 0, -pitch},
                         side,
                         side};
  Projection projection(engine, volume_, camera, {});
  std::vector<float> image(camera.pixels());
  for (std::int64_t i = 0; i < camera.pixels(); ++i)
    image[i] = static_cast<float>(i % side);  // As a gradient.
  Affine pose;
  Affine gradient;
  double seconds = 0;
  for (int view = 0; view <= kViews; ++view) {
    pose.matrix =
        Eigen::AngleAxisd(-view * kDegreesApart * std::numbers::pi / 180, Vec3::UnitZ()).toRotationMatrix();
    const Stopwatch clock;
    if (backward) gradient = projection.backward(pose, image.data(), nullptr);
    if (!backward) projection.forward(pose, image.data());
    if (view > 0) seconds += clock.seconds();  // The first brings the volume to the device.
  }

  const double peak = std::sqrt(2 * std::numbers::pi) * kBlobSigma;
  const Vec3 source = pose(camera.source.mm);
  Vec3 by_shift = Vec3::Zero();
  double worst = 0;
  for (std::int64_t i = 0; i < camera.pixels(); ++i) {
    const Vec3 index = to_vector({i % side, i / side, 0});
    const Vec3 along =
        (pose(camera.first_pixel.mm + index[0] * camera.x_step + index[1] * camera.y_step) - source)
            .normalized();
    const Vec3 nearest = (source - along * along.dot(source)) / kBlobSigma;
    const double integral = peak * std::exp(-nearest.squaredNorm() / 2);
    by_shift -= index[0] * integral / kBlobSigma * nearest;
    worst = std::max(worst, std::abs(image[i] - integral) / peak);
  }
  error = 100 * (backward ? (gradient.offset - by_shift).norm() / by_shift.norm() : worst);
  return seconds / kViews;
}

}  // namespace voxwarp::cli
