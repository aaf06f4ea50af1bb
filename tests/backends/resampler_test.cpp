// An OpenCL device builds a program for each dimension, output and interpolation, so the interpolators
// take turns at 2D and 3D.
#include "backends/fixture.h"
#include "reference/raster.h"
#include "reference/transform.h"

namespace voxwarp::testing {
namespace {

/// Float holds indices of up to 100 to 1e-5 voxel or so, and the noise images change by up to 100 a voxel.
constexpr double kIntensityTolerance = 5e-3;
/// Displacements are a few millimetres, and derivatives about 1; each link rounds them a few times.
constexpr double kGeometryTolerance = 2e-5;

class ReferenceResampler {
 public:
  ReferenceResampler(const ResampleSpec& spec, const Image* moving) : spec_(spec), transform_(spec.chain) {
    if (moving != nullptr) moving_.emplace(*moving, spec.interpolation);
  }

  std::vector<double> operator()(const Vec3& index) const {
    const int dimension = spec_.grid.dimension;
    const Vec3 point = spec_.grid.to_point({index}).mm;
    if (moving_) {
      const Vec3 at = spec_.moving->grid().to_index({transform_(point)}).voxels;
      return {moving_->covers(at) ? (*moving_)(at) : spec_.default_value};
    }
    if (spec_.output == ResampleOutput::displacement) {
      const Vec3 shift = transform_(point) - point;
      return {shift.data(), shift.data() + dimension};
    }
    const Mat3 jacobian = transform_.expand(point).jacobian;
    if (spec_.output == ResampleOutput::determinant) return {determinant(jacobian)};
    std::vector<double> rows(channels_of(spec_.output, dimension));
    for (int i = 0; i < dimension * dimension; ++i) rows[i] = jacobian(i / dimension, i % dimension);
    return rows;
  }

  /// The result jumps at the edge of an image or a lattice, and between nearest neighbours. A voxel within
  /// rounding of a jump may take either side.
  bool allows(const Vec3& index, const std::vector<double>& values, double tolerance) const {
    constexpr double kRoundingVoxels = 3e-5;
    if (largest_error(values, (*this)(index)) < tolerance) return true;
    for (int side = 0; side < 2 * spec_.grid.dimension; ++side) {
      const Vec3 beside = index + (side % 2 == 0 ? 1 : -1) * kRoundingVoxels * Vec3::Unit(side / 2);
      if (largest_error(values, (*this)(beside)) < tolerance) return true;
    }
    return false;
  }

 private:
  const ResampleSpec& spec_;
  reference::Transform transform_;
  std::optional<reference::Interpolator> moving_;
};

class Resampling : public BackendTest {
 protected:
  ResampleSpec warp_spec(const Grid& grid, const Chain& chain, const std::shared_ptr<Image>& moving,
                         Interpolation how) {
    return {grid, chain, ResampleOutput::image, coefficients_on(backend(), moving, how.spline_order()),
            how,  -7};
  }

  void expect_matches(const ResampleSpec& spec, const Image* moving = nullptr,
                      double tolerance = kGeometryTolerance) {
    const std::vector<float> values = read_region(*backend().resampler(spec, {}), spec, spec.grid.box());
    const ReferenceResampler expected(spec, moving);
    const int channels = channels_of(spec.output, spec.grid.dimension);
    int wrong = 0;
    reference::for_each_voxel(spec.grid.box(), [&](const Index3& voxel) {
      const auto actual =
          widened({&values[channels * reference::offset_of(voxel, spec.grid.size)], std::size_t(channels)});
      if (expected.allows(to_vector(voxel), actual, moving ? kIntensityTolerance : tolerance)) return;
      if (wrong++ == 0) {
        EXPECT_EQ(actual, expected(to_vector(voxel))) << "at " << ::testing::PrintToString(voxel);
      }
    });
    EXPECT_EQ(wrong, 0) << "of " << ::testing::PrintToString(spec.grid.size);
  }

  /// Through no link, a linear one and a long chain, and from images shorter than the interpolator's support.
  void expect_warps_match(int dimension, Interpolation how) {
    const std::int64_t depth = dimension == 3 ? 1 : 0;
    const Grid grid = oblique_grid(dimension, {67, 9, 1 + 6 * depth}, random, far_away(dimension));
    const auto moving = noise_image(grid_over(grid, 0.9, random), random);
    if (how.votes()) {
      for (float& voxel : moving->voxels.span()) voxel = 10 * std::floor(voxel / 25);
    }
    for (const Chain& chain :
         {Chain{}, Chain{random_linear(LinearKind::affine, grid, random)}, random_chain(grid, random)}) {
      expect_matches(warp_spec(grid, chain, moving, how), moving.get());
    }
    Grid sagittal = grid;
    sagittal.origin = grid.to_point({Vec3(30, 0, 0)});
    sagittal.size[0] = 1;
    expect_matches(warp_spec(sagittal, random_chain(grid, random), moving, how), moving.get());
    for (const Index3& size : {Index3{1, 2, 1 + 2 * depth}, {3, 1, 1 + depth}, {2, 3, 1}}) {
      const auto tiny = noise_image(oblique_grid(dimension, size, random), random);
      Grid around = oblique_grid(dimension, {11, 11, 1 + 10 * depth}, random);
      around.spacing.head(dimension) /= 3;
      around.origin.mm /= 3;
      expect_matches(warp_spec(around, {}, tiny, how), tiny.get());
    }
  }

  void expect_fields_match(ResampleOutput output) {
    for (const Grid& grid :
         {oblique_grid(3, {23, 13, 9}, random, far_away(3)), oblique_grid(3, {1, 2, 3}, random),
          oblique_grid(2, {71, 15, 1}, random, far_away(2))}) {
      expect_matches({grid, {}, output});
      expect_matches({grid, {random_linear(LinearKind::similarity, grid, random)}, output});
      expect_matches({grid, {random_spline(3, grid, random)}, output});
      expect_matches({grid, random_chain(grid, random), output});
    }
  }

  Random random{2};
};

TEST_P(Resampling, Nearest) { expect_warps_match(3, {InterpolatorKind::nearest}); }
TEST_P(Resampling, LinearHoldsTheEdge) { expect_warps_match(3, {InterpolatorKind::linear}); }
TEST_P(Resampling, SplineOfOrder0) { expect_warps_match(2, {InterpolatorKind::spline, 0}); }
TEST_P(Resampling, SplineOfOrder1Mirrors) { expect_warps_match(2, {InterpolatorKind::spline, 1}); }
TEST_P(Resampling, SplineOfOrder2) { expect_warps_match(2, {InterpolatorKind::spline, 2}); }
TEST_P(Resampling, SplineOfOrder3) { expect_warps_match(3, {InterpolatorKind::spline, 3}); }
TEST_P(Resampling, SplineOfOrder4) { expect_warps_match(3, {InterpolatorKind::spline, 4}); }
TEST_P(Resampling, SplineOfOrder5) { expect_warps_match(2, {InterpolatorKind::spline, 5}); }

TEST_P(Resampling, Lanczos) { expect_warps_match(3, {InterpolatorKind::sinc}); }
TEST_P(Resampling, OtherWindowedSincs) {
  using enum SincWindow;
  for (const SincWindow window : {hamming, cosine, welch, blackman})
    expect_warps_match(2, {InterpolatorKind::sinc, 0, window});
}
TEST_P(Resampling, Gaussian) {
  expect_warps_match(3, {InterpolatorKind::gaussian});
  expect_warps_match(3,
                     {.kind = InterpolatorKind::gaussian, .sigma_mm = {0.9, 0.3, 0.5}, .cutoff_sigmas = 2.5});
}
TEST_P(Resampling, GaussianVote) {
  expect_warps_match(2, {.kind = InterpolatorKind::gaussian_vote, .cutoff_sigmas = 4});
}
TEST_P(Resampling, LinearVote) { expect_warps_match(3, {InterpolatorKind::linear_vote}); }

TEST_P(Resampling, TiedVoteGoesToTheSmallestLabel) {
  const auto labels = std::make_shared<Image>(Grid{.size = {4, 1, 1}});
  std::ranges::copy(std::array{5.0F, 2.0F, 9.0F, 9.0F}, labels->voxels.data());
  const ResampleSpec spec = warp_spec({.size = {3, 1, 1}, .origin = {Vec3(0.5, 0, 0)}}, {}, labels,
                                      {InterpolatorKind::linear_vote});
  EXPECT_EQ(read_region(*backend().resampler(spec, {}), spec, spec.grid.box()),
            (std::vector<float>{2, 2, 9}));
}

TEST_P(Resampling, Displacement) { expect_fields_match(ResampleOutput::displacement); }
TEST_P(Resampling, Determinant) { expect_fields_match(ResampleOutput::determinant); }
TEST_P(Resampling, Jacobian) { expect_fields_match(ResampleOutput::jacobian); }

// The CPU then follows each row by one polynomial a cell.
TEST_P(Resampling, LatticeWithLargeCells) {
  for (const Index3& size : {Index3{131, 30, 21}, {203, 45, 1}}) {
    const Grid grid = oblique_grid(size[2] == 1 ? 2 : 3, size, random);
    Grid plain{.dimension = grid.dimension, .size = size};
    for (const int order : {1, 2, 3}) {
      const Link spline = random_spline(order, grid, random, Combination::compose, 24);
      expect_matches({grid, {spline}, ResampleOutput::displacement});
      expect_matches(
          {grid,
           {random_linear(LinearKind::euler, grid, random), spline, random_spline(3, grid, random)},
           ResampleOutput::displacement});
      // Rows that run along the lattice, forward and backward, and off both its ends.
      SplineLink along = std::get<SplineLink>(spline.shape);
      along.lattice = {.dimension = grid.dimension,
                       .size = along.lattice.size,
                       .spacing = {order == 2 ? -9.3 : 9.3, 11, 7}};
      along.lattice.origin.mm[0] = order == 2 ? 110.1 : 12.1;
      expect_matches({plain, {{along}}, ResampleOutput::displacement});
    }
  }
}

TEST_P(Resampling, TranslationAcrossAKilometreLosesNothing) {
  const Grid grid = oblique_grid(3, {17, 9, 7}, random);
  Grid there = grid_over(grid, 1, random);
  there.origin.mm += far_away(3).mm;
  const LinearLink leap{.kind = LinearKind::translation, .parameters = {1e6, -1e6, 1e6}};
  const Chain chain{random_spline(3, grid, random), {leap}, random_spline(3, there, random)};
  const auto moving = noise_image(there, random);
  expect_matches(warp_spec(grid, chain, moving, {InterpolatorKind::linear}), moving.get());
}

TEST_P(Resampling, ImageOutOfReachGivesTheDefaultValue) {
  const auto moving = noise_image(oblique_grid(3, {5, 5, 5}, random, {Vec3::Constant(1e12)}), random);
  expect_matches(warp_spec(oblique_grid(3, {9, 3, 2}, random), {}, moving, {InterpolatorKind::spline, 3}),
                 moving.get());
}

TEST_P(Resampling, RegionsHaveTheDigitsOfTheWhole) {
  for (const std::int64_t width : {71, 1}) {
    const Grid grid = oblique_grid(3, {width, 13, 9}, random);
    const Chain chain = random_chain(grid, random);
    const auto moving = noise_image(grid_over(grid, 1, random), random);
    for (const ResampleSpec& spec : {warp_spec(grid, chain, moving, {InterpolatorKind::spline, 3}),
                                     ResampleSpec{grid, chain, ResampleOutput::displacement},
                                     ResampleSpec{grid, chain, ResampleOutput::jacobian}}) {
      const auto resampler = backend().resampler(spec, {});
      const std::vector<float> whole = read_region(*resampler, spec, grid.box());
      const int channels = channels_of(spec.output, 3);
      for (const Box& region : {Box{{width / 20, 2, 1}, {width - width / 15, 5, 4}},
                                Box{{width - 1, 12, 8}, {1, 1, 1}}, Box{{0, 0, 5}, {width, 13, 2}}}) {
        std::vector<float> expected;
        reference::for_each_voxel(region, [&](const Index3& voxel) {
          const auto first = whole.begin() + channels * reference::offset_of(voxel, grid.size);
          expected.insert(expected.end(), first, first + channels);
        });
        EXPECT_EQ(read_region(*resampler, spec, region), expected);
      }
    }
  }
}

TEST_P(Resampling, ThroughFieldsAndSplineKernels) {
  for (const Grid& grid : {oblique_grid(3, {23, 13, 9}, random), oblique_grid(2, {37, 25, 1}, random)}) {
    const Link turn = random_linear(LinearKind::affine_dti, grid, random);
    std::vector<Chain> smooth{
        {turn, random_field(1, grid, random, Combination::add), random_spline(3, grid, random)}};
    for (const KernelKind kind : {KernelKind::thin_plate, KernelKind::volume, KernelKind::elastic_body,
                                  KernelKind::elastic_body_reciprocal}) {
      smooth.push_back({turn, random_kernel({kind, 0.5}, grid, random)});
    }
    expect_matches({grid, {random_field(0, grid, random), turn}, ResampleOutput::displacement});
    for (const Chain& chain : smooth) {
      // A kernel's terms are a hundred times their sum.
      const double tolerance = kGeometryTolerance * (is_a<KernelLink>(chain.back()) ? 20 : 2);
      expect_matches({grid, chain, ResampleOutput::displacement}, nullptr, tolerance);
      if (grid.dimension == 3 || GetParam() != "opencl")
        expect_matches({grid, chain, ResampleOutput::jacobian}, nullptr, tolerance);
    }
  }
}

TEST_P(Resampling, ThroughAFieldThatHoldsItsEdge) {
  const Grid grid = oblique_grid(3, {23, 13, 9}, random);
  Grid inner = grid;
  inner.size = {9, 7, 5};
  const FieldPtr field = std::get<FieldLink>(random_field(1, inner, random).shape).field;
  const Chain chain{random_linear(LinearKind::euler, grid, random), {with_held_edge(field)}};
  expect_matches({grid, chain, ResampleOutput::displacement});
  expect_matches({grid, chain, ResampleOutput::jacobian});
}

TEST_P(Resampling, AWindowScalesValuesAndLeavesTheDefaultToVoxelsOutside) {
  const Grid grid = oblique_grid(3, {37, 13, 9}, random);
  const auto moving = noise_image(grid_over(grid, 1, random), random);
  for (const Interpolation how : {Interpolation{InterpolatorKind::linear}, {InterpolatorKind::spline, 3}}) {
    ResampleSpec spec = warp_spec(grid, {}, moving, how);
    spec.default_value = -1000;
    const std::vector<float> plain = read_region(*backend().resampler(spec, {}), spec, grid.box());
    // Many voxels reach the lower limit, which is also the default value.
    spec.window = {50, 0.1F, 1.5F};
    spec.default_value = -1.5F;
    const std::vector<float> seen = read_region(*backend().resampler(spec, {}), spec, grid.box());
    for (std::size_t i = 0; i < plain.size(); ++i) {
      ASSERT_NEAR(seen[i], std::clamp((plain[i] - 50) * 0.1F, -1.5F, 1.5F),
                  1e-4);  // A device rounds to 6e-5.
      ASSERT_EQ(seen[i] == spec.default_value, plain[i] == -1000);
    }
  }
}

TEST_P(Resampling, InverseUndoesTheChain) {
  for (const Grid& grid :
       {oblique_grid(3, {23, 19, 17}, random, far_away(3)), oblique_grid(2, {47, 35, 1}, random)}) {
    if (grid.dimension == 2 && GetParam() == "opencl") continue;
    // Its lattice and field reach well past the grid, so that every voxel has an inverse.
    Grid wider = grid;
    wider.spacing.head(grid.dimension) *= 3;
    wider.origin.mm += grid.centre().mm - wider.centre().mm;
    const Chain chain{random_linear(LinearKind::euler, grid, random),
                      random_spline(3, wider, random, Combination::compose, 2.5),
                      random_field(1, wider, random, Combination::add),
                      random_linear(LinearKind::affine, grid, random)};
    const auto read = [&](ResampleOutput output) {
      const ResampleSpec spec{.grid = grid, .chain = chain, .output = output, .inverse = true};
      return read_region(*backend().resampler(spec, {}), spec, grid.box());
    };
    const std::vector<float> field = read(ResampleOutput::displacement);
    const std::vector<float> determinants = read(ResampleOutput::determinant);
    const reference::Transform forward(chain);
    double worst = 0;
    std::int64_t unlike = 0;
    reference::for_each_voxel(grid.box(), [&](const Index3& voxel) {
      const std::int64_t at = reference::offset_of(voxel, grid.size);
      const Vec3 target = grid.to_point({to_vector(voxel)}).mm;
      Vec3 source = target;
      for (int axis = 0; axis < grid.dimension; ++axis) source[axis] += field[at * grid.dimension + axis];
      const reference::Expansion there = forward.expand(source);
      worst = std::max(worst, (there.value - target).norm());
      unlike += std::abs(determinant(there.jacobian) * determinants[at] - 1) < 1e-3 ? 0 : 1;
    });
    EXPECT_LT(worst, 5e-4);
    EXPECT_LE(unlike, grid.count() / 1000);  // The field's slope jumps between its voxels.
  }
}

INSTANTIATE_TEST_SUITE_P(On, Resampling, ::testing::ValuesIn(backend_names()), name_of_backend);

}  // namespace
}  // namespace voxwarp::testing
