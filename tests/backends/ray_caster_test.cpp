#include <tbb/global_control.h>

#include <Eigen/Geometry>
#include <numeric>

#include "backends/fixture.h"
#include "core/parallel.h"
#include "reference/rays.h"

namespace voxwarp::testing {
namespace {

/// Rounding in the sums of some thirty samples of noise.
constexpr double kRayTolerance = 3e-5;

class RayCasting : public BackendTest {
 protected:
  /// From `distance` before the volume's centre, along a direction of its indices; some rays pass it by.
  RayCamera camera_along(const Vec3& indices, double distance = 70) {
    const Vec3 ahead = (grid_.direction * indices).normalized();
    const auto across = [&](const Vec3& v) { return Vec3(v - ahead * ahead.dot(v)).normalized(); };
    const Vec3 x_step = 1.1 * across(random_.vector(3, 1));
    Vec3 y_step = across(random_.vector(3, 1));
    y_step = 1.7 * (y_step - 0.9 * x_step * x_step.dot(y_step) / x_step.squaredNorm()).normalized();
    const Vec3 centre = grid_.centre().mm;
    return {{centre - distance * ahead},
            {centre + 15 * ahead - 18 * x_step - 9 * y_step},
            x_step,
            y_step,
            37,
            21};
  }

  /// The same, with its rows all but along an axis of the volume, and rays `apart` voxels from each other.
  RayCamera upright_camera(const Vec3& indices, int row_axis, double apart, double distance = 70) {
    const Vec3 ahead = (grid_.direction * indices).normalized();
    const Vec3 row = grid_.direction.col(row_axis);
    const Vec3 x_step = apart * grid_.spacing[row_axis] * (row - ahead * ahead.dot(row)).normalized();
    const Vec3 y_step = 2 * ahead.cross(x_step);
    const Vec3 centre = grid_.centre().mm;
    return {{centre - distance * ahead}, {centre - 35.3 * x_step - 17.1 * y_step}, x_step, y_step, 75, 37};
  }

  /// Along each axis, both ways; across a diagonal, where rays differ in their axes; and from within. Then
  /// rays so close that a vector of them shares its rows of voxels, and so far apart that none share any.
  std::vector<RayCamera> cameras() {
    return {camera_along({1, 0.1, 0.2}),
            camera_along({0.2, -1, 0.1}),
            camera_along({0.1, 0.2, 1}),
            camera_along({0.1, 0.1, -1}),
            camera_along({-1, 1, 1}),
            camera_along({0.3, 1, -0.4}, 3.3),
            upright_camera({-1, 0.6, 0.02}, 1, 0.4),
            upright_camera({0.5, 1, 0}, 0, 0.3),
            upright_camera({0.1, 0, -1}, 0, 0.45),
            upright_camera({1, 0.1, 0}, 1, 0.05, 3.3),
            upright_camera({1, 0.1, 0.1}, 1, 3),
            upright_camera({0.1, 1, 0.1}, 0, 3)};
  }

  /// A small affine change about the volume's centre.
  Affine some_pose() { return linear_part({random_linear(LinearKind::affine, grid_, random_)}); }

  std::vector<float> some_weights(const RayCamera& camera) {
    std::vector<float> weights(camera.pixels());
    for (float& weight : weights) weight = static_cast<float>(random_.uniform(-1, 2));
    return weights;
  }

  struct Passes {
    std::vector<float> image, by_voxel;
    Affine by_pose;
  };

  Passes pass(const RayCamera& camera, const Affine& pose, const Attenuation& attenuation,
              const std::vector<float>& weights, const Plan& plan = {}) {
    const auto caster = backend().ray_caster({grid_, camera.pixels(), true, true}, volume_, plan);
    const RayLayout layout(grid_, camera, pose, attenuation);
    Passes passes{std::vector<float>(camera.pixels()), std::vector<float>(grid_.count(), 7)};
    caster->cast(layout.rays(), true, passes.image.data());
    passes.by_pose = layout.pose_gradient(caster->pull_pose(weights.data()));
    caster->pull_volume(weights.data(), passes.by_voxel.data());
    return passes;
  }

  static double cost(const Image& volume, const RayCamera& camera, const Affine& pose,
                     const Attenuation& attenuation, const std::vector<float>& weights) {
    const std::vector<double> image = reference::project(volume, camera, pose, attenuation);
    return std::inner_product(image.begin(), image.end(), weights.begin(), 0.0);
  }

  static std::vector<double> entries(const Affine& map) {
    std::vector<double> values(map.matrix.data(), map.matrix.data() + 9);
    values.insert(values.end(), map.offset.begin(), map.offset.end());
    return values;
  }

  Random random_{11};
  Grid grid_ = oblique_grid(3, {27, 22, 35}, random_);
  std::shared_ptr<Image> volume_ = noise_image(grid_, random_);
  const Attenuation linear_{.scale = 0.5}, clamped_{.threshold = 40},
      transmitted_{.threshold = 10, .scale = 0.002, .transmits = true};
};

TEST_P(RayCasting, MatchesTheReferenceFromEverySide) {
  for (const RayCamera& camera : cameras()) {
    for (const Attenuation& attenuation : {linear_, clamped_, transmitted_}) {
      const Affine pose = some_pose();
      std::vector<float> image(camera.pixels());
      backend()
          .ray_caster({grid_, camera.pixels()}, volume_, {})
          ->cast(RayLayout(grid_, camera, pose, attenuation).rays(), false, image.data());
      EXPECT_LT(relative_error(widened(image), reference::project(*volume_, camera, pose, attenuation)),
                kRayTolerance);
    }
  }
}

TEST_P(RayCasting, KeepsItsPrecisionFarFromTheOriginAndTheSourceAndInThinVolumes) {
  for (const Index3& size : {Index3{19, 20, 21}, Index3{1, 17, 9}, Index3{14, 2, 1}}) {
    grid_ = oblique_grid(3, size, random_, far_away(3));
    volume_ = noise_image(grid_, random_);
    for (const Vec3& way : {Vec3(1, 0.3, 0.2), Vec3(0.3, 0.1, -1)}) {
      for (const RayCamera& camera :
           {camera_along(way, 1e7), upright_camera(way, way[0] == 1 ? 1 : 0, 0.3, 1e7)}) {
        EXPECT_LT(relative_error(widened(pass(camera, {}, linear_, some_weights(camera)).image),
                                 reference::project(*volume_, camera, {}, linear_)),
                  kRayTolerance);
      }
    }
  }
}

TEST_P(RayCasting, GivesZeroAndNoGradientForOpaqueRays) {
  const RayCamera camera = camera_along({0.1, 0.2, 1});
  Attenuation attenuation = transmitted_;
  attenuation.opaque = 0.1;
  const std::vector<double> expected = reference::project(*volume_, camera, {}, attenuation);
  std::vector<float> on_opaque;
  for (const double value : expected) on_opaque.push_back(value == 0 ? 1 : 0);
  ASSERT_GT(std::count(on_opaque.begin(), on_opaque.end(), 1), 50);
  const Passes passes = pass(camera, {}, attenuation, on_opaque);
  EXPECT_LT(relative_error(widened(passes.image), expected), kRayTolerance);
  EXPECT_EQ(entries(passes.by_pose), std::vector<double>(12));
  EXPECT_EQ(passes.by_voxel, std::vector<float>(grid_.count()));
}

TEST_P(RayCasting, PullsThePoseAsFiniteDifferencesDo) {
  volume_ = smooth_image(grid_, 3);
  const std::array attenuations{linear_, clamped_, transmitted_};
  int number = 0;
  for (const RayCamera& camera : cameras()) {
    const Attenuation& attenuation = attenuations[number++ % 3];
    const Affine pose = some_pose();
    const std::vector<float> weights = some_weights(camera);
    const double here = cost(*volume_, camera, pose, attenuation, weights);
    std::vector<double> expected;
    for (int entry = 0; entry < 12; ++entry) {
      constexpr double kStep = 1e-8;
      Affine moved = pose;
      (entry < 9 ? moved.matrix.data()[entry] : moved.offset[entry - 9]) += kStep;
      expected.push_back((cost(*volume_, camera, moved, attenuation, weights) - here) / kStep);
    }
    const std::vector<double> actual = entries(pass(camera, pose, attenuation, weights).by_pose);
    // Float puts the odd sample in the next cell, where the slope is another.
    EXPECT_LT(relative_error(actual, expected), 2e-3) << number;
    EXPECT_LT(relative_error(std::span(actual).last(3), std::span(expected).last(3)), 2e-3) << number;
  }
}

TEST_P(RayCasting, PullsTheVolumeByItsAdjointAndAsFiniteDifferencesDo) {
  const std::shared_ptr<Image> other = noise_image(grid_, random_);
  const auto along_other = [&](const Passes& passes) {
    return std::inner_product(passes.by_voxel.begin(), passes.by_voxel.end(), other->voxels.data(), 0.0);
  };
  const auto moved = [&](float step) {
    Image image(grid_);
    for (std::int64_t i = 0; i < grid_.count(); ++i)
      image.voxels[i] = volume_->voxels[i] + step * other->voxels[i];
    return image;
  };
  for (const RayCamera& camera : cameras()) {
    const Affine pose = some_pose();
    const std::vector<float> weights = some_weights(camera);
    EXPECT_NEAR(
        along_other(pass(camera, pose, linear_, weights)) / cost(*other, camera, pose, linear_, weights), 1,
        kRayTolerance);
    for (const Attenuation& attenuation : {clamped_, transmitted_}) {
      constexpr float kStep = 1e-4F;
      const double slope = (cost(moved(kStep), camera, pose, attenuation, weights) -
                            cost(moved(-kStep), camera, pose, attenuation, weights)) /
                           (2 * kStep);
      EXPECT_NEAR(along_other(pass(camera, pose, attenuation, weights)) / slope, 1, 2e-3);
    }
  }
}

TEST_P(RayCasting, GivesTheSameInSlabsAndOnAnyThreads) {
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, 5);
  const Plan slabs{.placement = Placement::tiled,
                   .tile_bytes = 10 * grid_.size[0] * grid_.size[1] * kFloatBytes};
  for (const RayCamera& camera : cameras()) {
    const std::vector<float> weights = some_weights(camera);
    std::array<Passes, 3> passes;
    with_threads(1, [&] { passes[0] = pass(camera, {}, transmitted_, weights); });
    with_threads(5, [&] { passes[1] = pass(camera, {}, transmitted_, weights); });
    EXPECT_EQ(passes[1].image, passes[0].image);
    EXPECT_EQ(passes[1].by_voxel, passes[0].by_voxel);
    EXPECT_EQ(entries(passes[1].by_pose), entries(passes[0].by_pose));
    passes[2] = pass(camera, {}, transmitted_, weights, slabs);
    EXPECT_LT(relative_error(widened(passes[2].image), widened(passes[0].image)), kRayTolerance);
    EXPECT_LT(relative_error(widened(passes[2].by_voxel), widened(passes[0].by_voxel)), kRayTolerance);
    EXPECT_LT(relative_error(entries(passes[2].by_pose), entries(passes[0].by_pose)), kRayTolerance);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, RayCasting, ::testing::ValuesIn(backend_names()), name_of_backend);

}  // namespace
}  // namespace voxwarp::testing
