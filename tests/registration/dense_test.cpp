#include "jobs.h"
#include "reference/raster.h"
#include "reference/transform.h"

namespace voxwarp::testing {
namespace {

/// An engine on the CPU or, if the parameter is true, on an OpenCL device.
class DenseStages : public OnDevice, public ::testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (GetParam()) OnDevice::SetUp();
    if (IsSkipped()) return;
    EngineOptions options = GetParam() ? roomy() : on_cpu();
    options.allow_fallback = false;
    engine_ = std::make_unique<Engine>(options, std::span<const Operation>(), observer_, timers_);
  }

  static DenseOptions three_levels(const std::vector<DenseChannel>& channels, double spacing,
                                   bool symmetric = false) {
    DenseOptions options{.symmetric = symmetric};
    for (const int halvings : {2, 1, 0}) {
      const double voxel = std::ldexp(spacing, halvings);
      options.levels.push_back(
          {.halvings = halvings, .channels = channels, .regulariser = {2 * voxel, 0.6 * voxel}});
    }
    return options;
  }

  static testdata::Phantom bent(bool other_contrast) {
    return testdata::make_phantom({{100, 100, 1}, testdata::Motion::none, 3, other_contrast});
  }

  FieldPtr waves(const Grid& grid) {
    auto field = std::make_shared<Field>(grid);
    const Vec3 frequency = random_.vector(grid.dimension, 0.08), height = random_.vector(grid.dimension, 2);
    const Vec3 shift = random_.vector(grid.dimension, 2);
    std::int64_t at = 0;
    reference::for_each_voxel(grid.box(), [&](const Index3& voxel) {
      const Eigen::Vector3f vector =
          (shift + height * std::sin(frequency.dot(grid.to_point({to_vector(voxel)}).mm))).cast<float>();
      field->vectors[at++] = {vector[0], vector[1], vector[2], 0};
    });
    return field;
  }

  /// By the reference, at the nearest point of the field's grid.
  static Vec3 vector_at(const FieldPtr& field, const Vec3& mm) {
    const Grid& grid = field->grid;
    const Point held =
        grid.to_point({grid.to_index({mm}).voxels.cwiseMax(0).cwiseMin(to_vector(grid.size) - Vec3::Ones())});
    return reference::Transform({{FieldLink{field}}})(held.mm) - held.mm;
  }

  Random random_{11};
  EngineObserver observer_;
  Timers timers_;
  std::unique_ptr<Engine> engine_;
};

TEST_P(DenseStages, FollowABendByEachSimilarity) {
  for (const DenseSimilarity similarity : {DenseSimilarity::local_correlation,
                                           DenseSimilarity::self_similarity, DenseSimilarity::mean_squares}) {
    const testdata::Phantom phantom = bent(similarity == DenseSimilarity::self_similarity);
    const Chain chain =
        engine_->align(std::array{pair_of(phantom)}, {}, three_levels({{.similarity = similarity}}, 2));
    ASSERT_EQ(chain.size(), 1U);
    EXPECT_LT(error_mm(phantom, chain), error_mm(phantom, {}) / 3) << static_cast<int>(similarity);
  }
}

TEST_P(DenseStages, WeighTheirChannels) {
  const testdata::Phantom phantom = bent(false);
  // The second pair is aligned already, and so holds the first back.
  const std::array pairs{pair_of(phantom), ImagePair{phantom.moving, phantom.moving}};
  const auto error_at = [&](double weight) {
    return error_mm(phantom,
                    engine_->align(pairs, {}, three_levels({{.pair = 0, .weight = weight}, {.pair = 1}}, 2)));
  };
  EXPECT_LT(error_at(50), error_mm(phantom, {}) / 3);
  EXPECT_GT(error_at(0.02), error_mm(phantom, {}) * 0.9);
}

TEST_P(DenseStages, GiveTheInverseForExchangedImagesIfSymmetric) {
  const testdata::Phantom phantom = bent(false);
  const DenseOptions options = three_levels({{}}, 2, true);
  const Chain there = engine_->align(std::array{pair_of(phantom)}, {}, options);
  const Chain back = engine_->align(std::array{ImagePair{phantom.moving, phantom.fixed}}, {}, options);
  EXPECT_LT(error_mm(phantom, there), error_mm(phantom, {}) / 3);
  EXPECT_LT(testdata::mean_distance(map_points(back, map_points(there, phantom.fixed_points)),
                                    phantom.fixed_points),
            0.03);
}

TEST_P(DenseStages, FieldsComposeInvertScaleAndAverage) {
  for (const Index3& size : {Index3{23, 19, 1}, Index3{13, 11, 9}}) {
    const Grid grid = oblique_grid(size[2] > 1 ? 3 : 2, size, random_);
    const FieldPtr a = waves(grid), b = waves(grid), elsewhere = waves(grid_over(grid, 1, random_));
    const FieldPtr both = engine_->compose(a, elsewhere), undone = engine_->invert(a);
    const FieldPtr scaled = engine_->scale(a, -0.3), mean = engine_->average(std::array{a, b, b});
    reference::for_each_voxel(grid.box(), [&](const Index3& voxel) {
      const Vec3 x = grid.to_point({to_vector(voxel)}).mm, u = vector_at(a, x), v = vector_at(undone, x);
      ASSERT_LT((vector_at(both, x) - u - vector_at(elsewhere, x + u)).norm(), 1e-4);
      ASSERT_LT((v + vector_at(a, x + v)).norm(), 5e-3);
      ASSERT_LT((vector_at(scaled, x) + 0.3 * u).norm(), 1e-5);
      ASSERT_LT((vector_at(mean, x) - (u + 2 * vector_at(b, x)) / 3).norm(), 1e-5);
    });
    EXPECT_THAT(
        [&] {
          engine_->average(std::array{a, elsewhere});
        },
        ThrowsMessage<InputError>(HasSubstr("one grid")));
  }
}

INSTANTIATE_TEST_SUITE_P(CpuAndDevice, DenseStages, ::testing::Bool());

TEST(DenseOutlines, RefuseOptionsThatMeanNothing) {
  const Grid grid{2, {40, 40, 1}};
  const std::array pairs{PairGrids{grid, grid}};
  EXPECT_EQ(outline_dense(pairs, {}, {{DenseLevel{}}}).shapes.size(), 1U);
  for (const DenseOptions& options :
       {DenseOptions{}, DenseOptions{{{.halvings = 0}, {.halvings = 1}}},
        DenseOptions{{{.channels = {{.pair = 1}}}}}, DenseOptions{{{.channels = {{.weight = 0}}}}},
        DenseOptions{{{.regulariser = {std::nan(""), 1}}}}})
    EXPECT_THAT([&] { outline_dense(pairs, {}, options); },
                ThrowsMessage<InputError>(HasSubstr("dense stage needs")));
}

}  // namespace
}  // namespace voxwarp::testing
