// exchange_tests judges the files of ITK by ITK itself; here every route must keep the mapping.
#include "cli/fixture.h"
#include "exchange/itk_transform.h"
#include "params/transform_file.h"
#include "support/builders.h"

namespace voxwarp::testing {
namespace {

/// The resampler works in float.
constexpr double kFieldErrorMm = 1e-4;

class Convert : public Program, public ::testing::WithParamInterface<int> {
 protected:
  Convert() {
    io::write_image(folder_ / "like.mha", *constant_image(grid_, 1), PixelType::uint8);
    exchange::write_itk_transform(folder_ / "linear.tfm", linear_, grid_.dimension, nullptr);
    exchange::write_itk_transform(folder_ / "warp.h5", warp_, grid_.dimension, nullptr);
    for (const Index3& voxel : {Index3{5, 4, 4}, {9, 8, 5}, {7, 10, 6}, {11, 6, 3}}) {
      voxels_.push_back(
          grid_.to_point({to_vector({voxel[0], voxel[1], grid_.dimension == 3 ? voxel[2] : 0})}));
    }
  }

  Chain chain_in(const std::string& name) const {
    if (name.ends_with(".txt") || name.ends_with(".toml"))
      return params::read_transform_file(folder_ / name).chain;
    if (exchange::is_itk_transform_name(name)) return exchange::read_itk_transform(folder_ / name).chain;
    return {{FieldLink{io::read_field(folder_ / name).field}}};
  }

  /// How far the file is from `expected`; or, followed by `then`, from it.
  double error_of(const std::string& name, const Chain& expected, const Chain& then = {}) const {
    double largest = 0;
    const Chain chain = chain_in(name);
    for (const Point& voxel : voxels_) {
      const double error =
          (map_point(then, map_point(chain, voxel)).mm - map_point(expected, voxel).mm).norm();
      largest = std::isnan(error) ? INFINITY : std::max(largest, error);
    }
    return largest;
  }

  Random random_{5};
  const Grid grid_ = oblique_grid(GetParam(), {17, 14, GetParam() == 3 ? 11 : 1}, random_);
  const Chain linear_{random_linear(LinearKind::euler, grid_, random_),
                      random_linear(LinearKind::affine, grid_, random_)};
  const Chain warp_{linear_[0], random_spline(3, grid_, random_), linear_[1]};
  std::vector<Point> voxels_;
};

TEST_P(Convert, GoesToElastixAndBack) {
  EXPECT_EQ(succeed("convert warp.h5 out/t.txt --like like.mha").err, "");
  EXPECT_THAT(files_in("out"), ElementsAre("t.0.txt", "t.1.txt", "t.txt"));
  EXPECT_TRUE(same_voxels(params::read_transform_file(folder_ / "out/t.txt").grid.value(), grid_));
  succeed("convert out/t.txt t.toml");
  succeed("convert t.toml back.tfm");
  EXPECT_LT(error_of("back.tfm", warp_), 1e-8);

  fs::rename(folder_ / "back.tfm", folder_ / "itk.txt");
  EXPECT_THAT(succeed("convert itk.txt points.txt").err, HasSubstr("can map points only"));
  EXPECT_FALSE(params::read_transform_file(folder_ / "points.txt").grid);
  EXPECT_LT(error_of("points.txt", warp_), 1e-8);
}

TEST_P(Convert, GoesToAFieldAndBack) {
  succeed("convert warp.h5 field.nrrd --like like.mha --device cpu");
  succeed("convert field.nrrd out/t.txt");
  EXPECT_THAT(files_in("out"), ElementsAre("t.field.mha", "t.txt"));
  succeed("convert out/t.txt field.h5");
  succeed("convert field.h5 field.nii.gz --device cpu");
  for (const char* name : {"field.nrrd", "out/t.txt", "field.h5", "field.nii.gz"}) {
    EXPECT_LT(error_of(name, warp_), kFieldErrorMm) << name;
  }
}

TEST_P(Convert, WritesASimilarityAsAnAffineForElastix) {
  const Chain similarity{random_linear(LinearKind::similarity, grid_, random_)};
  exchange::write_itk_transform(folder_ / "similarity.tfm", similarity, grid_.dimension, nullptr);
  succeed("convert similarity.tfm t.txt");
  EXPECT_THAT(contents_of(folder_ / "t.txt"), HasSubstr("AffineTransform"));
  EXPECT_LT(error_of("t.txt", similarity), 1e-10);
}

TEST_P(Convert, MovesVoxelsOnTheFacesOfASplinesDomain) {
  const int n = grid_.dimension;
  SplineLink spline{grid_};
  for (int axis = 0; axis < n; ++axis) {
    spline.lattice.size[axis] = 6;
    spline.lattice.spacing[axis] *= static_cast<double>(grid_.size[axis] - 1) / 3;
  }
  spline.lattice.origin = spline.lattice.to_point({{-1, -1, n == 3 ? -1.0 : 0.0}});
  spline.parameters.assign(n * spline.lattice.count(), 1);
  exchange::write_itk_transform(folder_ / "tight.tfm", {{spline}}, n, nullptr);
  succeed("convert tight.tfm field.mha --like like.mha --device cpu");
  const io::LoadedField loaded = io::read_field(folder_ / "field.mha");
  for (const Field::Vector& vector : loaded.field->vectors.span()) ASSERT_NEAR(vector[0], 1, kFieldErrorMm);
}

TEST_P(Convert, Inverts) {
  succeed("convert linear.tfm inverse.mat --inverse");
  EXPECT_LT(error_of("inverse.mat", {}, linear_), 1e-10);
  EXPECT_THAT(succeed("convert warp.h5 inverse.mha --inverse --like like.mha --device cpu").out,
              HasSubstr("Residual"));
  EXPECT_LT(error_of("inverse.mha", {}, warp_), 1e-2);
}

TEST_P(Convert, RefusesMistakesAndWritesNothing) {
  succeed("convert linear.tfm t.txt");
  succeed("convert linear.tfm field.mhd --like like.mha --device cpu");
  fs::create_symlink("field.mhd", folder_ / "alias.nhdr");
  const Words before = files_in(".");
  EXPECT_THAT(fail("convert warp.h5 warp.xfm", 2), HasSubstr("the extension must be"));
  EXPECT_THAT(fail("convert warp.h5 warp.mat"), HasSubstr("only linear"));
  EXPECT_THAT(fail("convert warp.h5 field.mha"), HasSubstr("--like"));
  EXPECT_THAT(fail("convert warp.h5 inverse.h5 --inverse"), HasSubstr("only a displacement field"));
  for (const char* line :
       {"warp.h5 ./warp.h5", "t.txt t.0.txt --like like.mha", "warp.h5 like.mha --like like.mha",
        "field.mhd field.nhdr", "field.mhd alias.nhdr"}) {
    EXPECT_THAT(fail(std::string("convert ") + line), HasSubstr("would overwrite this input"));
  }
  if (GetParam() == 3) {
    EXPECT_THAT(fail("convert warp.h5 u.txt --like fixed.mha"), HasSubstr("the image is 2D"));
  }
  EXPECT_EQ(files_in("."), before);
}

TEST_P(Convert, ReplacesOnlyItsOwnSideFiles) {
  folder_.write("chain.0.txt", "another run");
  EXPECT_THAT(fail("convert warp.h5 chain.txt --like like.mha"), HasSubstr("would overwrite chain.0.txt"));
  EXPECT_EQ(text_of("chain.0.txt"), "another run");
  for (int time = 0; time < 2; ++time) succeed("convert warp.h5 own.txt --like like.mha");
}

INSTANTIATE_TEST_SUITE_P(Dimensions, Convert, ::testing::Values(2, 3));

}  // namespace
}  // namespace voxwarp::testing
