// `voxwarp transform` with several transforms, and with flags for its result.
#include <fmt/core.h>

#include "cli/fixture.h"
#include "cli/pictures.h"
#include "params/chain_files.h"
#include "params/point_file.h"

namespace voxwarp::testing {
namespace {

class Listing : public Program {
 protected:
  void write_chain(const std::string& name, const Chain& chain) const {
    params::ChainFiles(folder_ / name, chain, 2, grid_,
                       {.warp = {.pixel_type = PixelType::float32}, .format = "mha"}, {grid_})
        .write([](const fs::path& file) { return file; });
  }

  static Link linear(double angle, double scale, const Vec3& shift) {
    Affine map{.offset = shift};
    map.matrix.topLeftCorner<2, 2>() << std::cos(angle), -std::sin(angle), std::sin(angle), std::cos(angle);
    map.matrix.topLeftCorner<2, 2>() *= scale;
    return {affine_link(map, 2)};
  }

  /// It fades out well inside the grid. As a preset's field is, it is added to the links before it.
  Link bump(const Vec3& peak) const {
    const auto field = std::make_shared<Field>(grid_);
    for (std::int64_t at = 0; at < grid_.count(); ++at) {
      const Vec3 from_centre = point_of(at) - grid_.centre().mm;
      const Eigen::Vector3f shift = (peak * std::exp(-from_centre.squaredNorm() / 120)).cast<float>();
      field->vectors[at] = {shift[0], shift[1], 0, 0};
    }
    return {FieldLink{field}, Combination::add};
  }

  Vec3 point_of(std::int64_t at) const {
    return grid_.to_point({to_vector({at % grid_.size[0], at / grid_.size[0], 0})}).mm;
  }

  /// The value 1 + x + 100 y, at the physical point (x, y).
  void write_plane(const std::string& name) const {
    std::vector<float> pixels(grid_.count());
    for (std::int64_t at = 0; at < grid_.count(); ++at)
      pixels[at] = static_cast<float>(1 + point_of(at)[0] + 100 * point_of(at)[1]);
    write_pixels(folder_ / name, {grid_}, pixels);
  }

  /// Label 7 fills the columns from `first` to `first` + 9 of every row.
  void write_stripe(const std::string& name, int first) const {
    std::vector<std::uint8_t> pixels(grid_.count());
    for (std::int64_t at = 0; at < grid_.count(); ++at)
      pixels[at] = at % grid_.size[0] >= first && at % grid_.size[0] < first + 10 ? 7 : 0;
    write_pixels(folder_ / name, {grid_, PixelType::uint8}, pixels);
  }

  std::shared_ptr<Image> image_in(const std::string& name) const {
    return io::read_image(folder_ / name).image;
  }

  const Grid grid_{.dimension = 2, .size = {64, 60, 1}, .origin = {{-32, -30, 0}}};
};

TEST_F(Listing, PointsAndVoxelsPassThroughTheListInOrder) {
  const Chain first{linear(0.1, 1, {1, -2, 0}), bump({2, 1, 0})},
      second{linear(-0.2, 1.1, {0, 1, 0}), bump({-1, 3, 0})};
  write_chain("a.txt", first);
  write_chain("b.txt", second);
  write_chain("c.txt", {linear(0.3, 0.9, {2, 2, 0})});
  const std::vector<Point> sites{{{0, 0, 0}}, {{5, -7, 0}}, {{-9, 4, 0}}};
  folder_.write("sites.txt", params::format_point_file(sites, 2));
  // One runs forward, one backward as a whole, and the last two need fields.
  for (const char* list :
       {"-tp a.txt -tp b.txt --inverse-tp c.txt", "--inverse-tp a.txt -tp c.txt --inverse-tp b.txt",
        "-tp a.txt --inverse-tp b.txt", "--inverse-tp a.txt -tp b.txt"}) {
    succeed(fmt::format("transform {} -def sites.txt -out points", list));
    succeed(fmt::format("transform {} -def all -out field", list));
    const FieldLink field{io::read_field(folder_ / "field/deformationField.mha").field};
    EXPECT_LT(testdata::mean_distance(output_points("points"), map_points({{field}}, sites)), 0.02) << list;
  }
  // What the last list gave, b after the inverse of a, is undone by a after the inverse of b.
  folder_.write("there.txt", params::format_point_file(output_points("points"), 2));
  succeed("transform --inverse-tp a.txt -tp b.txt --inverse -def there.txt -out back");
  EXPECT_LT(testdata::mean_distance(output_points("back"), sites), 1e-4);
  succeed("transform -tp a.txt -tp b.txt -def sites.txt -out points");
  EXPECT_LT(testdata::mean_distance(output_points("points"), map_points(second, map_points(first, sites))),
            1e-4);
}

TEST_F(Listing, VoxelsAreResampledOnce) {
  write_chain("half.txt", {linear(0, 1, {0.5, 0, 0})});
  write_stripe("stripe.mha", 20);
  succeed("transform -tp half.txt -tp half.txt --interpolation linear -in stripe.mha -out out");
  const auto result = image_in("out/result.mha");
  EXPECT_THAT((std::array{result->at(18, 5, 0), result->at(19, 5, 0)}), ElementsAre(0, 7));
}

TEST_F(Listing, FlagsOverruleTheTransformFile) {
  write_chain("shift.txt", {linear(0, 1, {2.25, 0, 0})});
  write_plane("plane.mha");
  succeed(
      "transform -tp shift.txt -in plane.mha --interpolation linear --type int16 --fill -7 --format nii.gz "
      "-out out");
  const io::LoadedImage result = io::read_image(folder_ / "out/result.nii.gz");
  EXPECT_EQ(result.pixel_type, PixelType::int16);
  EXPECT_EQ(result.image->at(32, 31, 0), 103);
  EXPECT_EQ(result.image->at(63, 31, 0), -7);
  EXPECT_THAT(fail("transform -tp shift.txt -in plane.mha --format xyz -out out"), HasSubstr("--format"));
  EXPECT_THAT(fail("transform -tp shift.txt -def all --fill 1 -out out", 2),
              HasSubstr("--fill needs an image"));
}

TEST_F(Listing, LabelsTakeAnotherTypeOnlyIfItHoldsThem) {
  write_plane("plane.mha");
  succeed("transform --like plane.mha -in plane.mha --labels --type int32 -out out");
  const io::LoadedImage result = io::read_image(folder_ / "out/result.mha");
  EXPECT_EQ(result.pixel_type, PixelType::int32);
  EXPECT_EQ(result.image->at(0, 0, 0), -3031);
  EXPECT_THAT(fail("transform --like plane.mha -in plane.mha --labels --type uint8 -out out"),
              HasSubstr("its label -3031 does not fit"));
}

TEST_F(Listing, InterpolationForLabelsKeepsTheirValuesAndType) {
  write_chain("shift.txt", {linear(0, 1, {0.7, 0, 0})});
  write_stripe("stripe.mha", 20);
  succeed("transform -tp shift.txt -in stripe.mha --interpolation label -out out");
  const io::LoadedImage result = io::read_image(folder_ / "out/result.mha");
  EXPECT_EQ(result.pixel_type, PixelType::uint8);
  EXPECT_THAT((std::array{result.image->at(18, 5, 0), result.image->at(19, 5, 0)}), ElementsAre(0, 7));
  EXPECT_THAT(fail("transform -tp shift.txt -in stripe.mha --labels --interpolation lanczos -out out", 2),
              HasSubstr("must be nearest or label"));
}

TEST_F(Listing, AGridThatCropsNothingKeepsItsLattice) {
  write_chain("shift.txt", {linear(0, 1, {10, -4, 0})});
  write_plane("plane.mha");
  succeed("transform -tp shift.txt -in plane.mha --no-crop --interpolation nearest -out out");
  const auto result = image_in("out/result.mha");
  EXPECT_THAT(result->grid.size, ElementsAre(74, 64, 1));
  EXPECT_EQ(result->grid.origin.mm, Vec3(-42, -30, 0));
  EXPECT_EQ(result->at(0, 4, 0), image_in("plane.mha")->at(0, 0, 0));
}

TEST_F(Listing, TheLogJacobianMayLeaveOutTheLinearPart) {
  write_chain("a.txt", {linear(0.1, 1.5, {1, -2, 0}), bump({2, 1, 0})});
  write_chain("b.txt", {linear(0, 1.2, {0, 0, 0}), bump({0, 1, 0})});
  succeed("transform -tp a.txt --inverse-tp b.txt -jac all -logjac all -out whole");
  succeed("transform -tp a.txt --inverse-tp b.txt -logjac all --no-linear -out local");
  const double whole = image_in("whole/logJacobian.mha")->at(36, 33, 0);
  EXPECT_NEAR(whole, std::log(image_in("whole/spatialJacobian.mha")->at(36, 33, 0)), 1e-5);
  EXPECT_NEAR(image_in("local/logJacobian.mha")->at(36, 33, 0), whole - 2 * std::log(1.5 / 1.2), 1e-5);
  write_chain("fold.txt", {linear(0, 1, {0, 0, 0}), bump({30, 0, 0})});
  EXPECT_THAT(succeed("transform -tp fold.txt -logjac all -out folded").err,
              HasSubstr("the transform folds at"));
}

TEST_F(Listing, AHeaderTakesALinearTransformAndTheVoxelsStay) {
  const Chain chain{linear(0.4, 1.25, {3, -5, 0})};
  write_chain("turn.txt", chain);
  write_plane("plane.mha");
  succeed("transform -tp turn.txt -in plane.mha --header-only -out out");
  const auto placed = image_in("out/result.mha"), plane = image_in("plane.mha");
  EXPECT_TRUE(std::ranges::equal(placed->voxels.span(), plane->voxels.span()));
  const ContinuousIndex voxel{{50, 7, 0}};
  EXPECT_LT((map_point(chain, placed->grid.to_point(voxel)).mm - grid_.to_point(voxel).mm).norm(), 1e-6);
  write_chain("bent.txt", {chain.front(), bump({1, 0, 0})});
  EXPECT_THAT(fail("transform -tp bent.txt -in plane.mha --header-only -out out", 2),
              HasSubstr("needs linear"));
}

TEST_F(Listing, LabelsGetSurfaceDistancesAndTheirJacobian) {
  write_chain("shift.txt", {linear(0, 1, {2, 0, 0})});
  write_stripe("ours.mha", 20);
  write_stripe("theirs.mha", 25);
  succeed("transform -tp shift.txt -in theirs.mha --labels --fixed-labels ours.mha -out out");
  const nlohmann::json label = summary().at("labels").at("each").at(0);
  EXPECT_DOUBLE_EQ(label.at("after").get<double>(), 0.7);
  EXPECT_EQ(label.at("surface"), nlohmann::json({{"mean", 3}, {"percentile_95", 3}}));
  write_chain("grow.txt", {linear(0.3, 1.5, {0, 0, 0})});
  succeed("transform -tp grow.txt --fixed-labels ours.mha -out grown");
  const nlohmann::json volumes = summary("grown").at("label_jacobians").at(0);
  EXPECT_EQ(volumes.at("label"), 7);
  EXPECT_EQ(volumes.at("volume"), 600);
  EXPECT_NEAR(volumes.at("mean").get<double>(), 2.25, 1e-5);
}

}  // namespace
}  // namespace voxwarp::testing
