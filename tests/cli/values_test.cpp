// What results hold when no option says: pixel types, the fill, directions, and the grid of an inverse.
#include <numeric>

#include "cli/fixture.h"
#include "cli/pictures.h"
#include "params/point_file.h"

namespace voxwarp::testing {
namespace {

class Values : public Program {
 protected:
  void write_map(const std::string& keys) const {
    folder_.write("map.txt", "(FixedImageDimension 2)\n(Size 8 8)\n(ResultImageFormat \"nii\")\n" + keys);
  }
  void write_move(const std::string& by, const std::string& more = "") const {
    write_map("(Transform \"TranslationTransform\")\n(TransformParameters " + by + ")\n" + more);
  }

  /// The phantom's images, with `scale` and `offset` applied to their values.
  void write_pair(PixelType type, float scale, float offset = 0) const {
    for (const auto& [name, image] :
         {std::pair("fixed.mha", phantom_.fixed), {"moving.mha", phantom_.moving}}) {
      Image scaled(image->grid);
      std::ranges::transform(image->voxels.span(), scaled.voxels.data(),
                             [&](float value) { return std::max(value, 0.F) * scale + offset; });
      io::write_image(folder_ / name, scaled, type);
    }
  }

  io::ImageHeader header(const std::string& name) const { return io::read_header(folder_ / name); }
  float value(const std::string& name, int x, int y, int channel = 0) const {
    return io::read_channels(folder_ / name).channels.at(channel)->at(x, y, 0);
  }

  const Grid square_{.dimension = 2, .size = {8, 8, 1}};
  const std::string map_ = "transform -tp map.txt -out out ";
};

TEST_F(Values, AResultIsShortOnlyIfThatHoldsTheImage) {
  write_move("1 0");
  const auto result_type = [&](PixelType type, auto pixel) {
    write_pixels(folder_ / "in.mha", {square_, type}, std::vector(64, pixel));
    EXPECT_THAT(succeed(map_ + "-in in.mha").err, IsEmpty());
    EXPECT_NEAR(value("out/result.nii", 3, 3), pixel, 1e-3);
    return header("out/result.nii").pixel_type;
  };
  EXPECT_EQ(result_type(PixelType::uint8, std::uint8_t{200}), PixelType::int16);
  EXPECT_EQ(result_type(PixelType::uint16, std::uint16_t{4000}), PixelType::int16);
  EXPECT_EQ(result_type(PixelType::float32, -1000.F), PixelType::int16);
  EXPECT_EQ(result_type(PixelType::uint16, std::uint16_t{60000}), PixelType::uint16);
  EXPECT_EQ(result_type(PixelType::float32, 0.25F), PixelType::float32);

  write_pair(PixelType::float32, 1e-3F);
  succeed(register_ + "-p short.txt");
  EXPECT_EQ(header("out/result.0.mha").pixel_type, PixelType::float32);
  EXPECT_THAT(text_of("out/TransformParameters.0.txt"), HasSubstr("(ResultImagePixelType \"float\")"));
}

TEST_F(Values, AStatedTypeIsObeyedAndItsLossIsNamed) {
  write_move("1 0", "(ResultImagePixelType \"unsigned char\")\n");
  write_pixels(folder_ / "in.mha", {square_, PixelType::int16}, std::vector<std::int16_t>(64, -5));
  EXPECT_THAT(succeed(map_ + "-in in.mha").err,
              HasSubstr("56 values do not fit the pixel type \"unsigned char\""));
  write_pixels(folder_ / "in.mha", {square_, PixelType::float32}, std::vector(64, 0.7F));
  EXPECT_THAT(succeed(map_ + "-in in.mha").err, HasSubstr("rounds away"));
  EXPECT_EQ(value("out/result.nii", 3, 3), 1);

  // A spline overshoots at an edge, which loses nothing.
  std::vector<std::uint8_t> halves(64, 255);
  std::fill_n(halves.begin(), 32, 0);
  write_pixels(folder_ / "in.mha", {square_, PixelType::uint8}, halves);
  write_move("0 0.4", "(ResultImagePixelType \"unsigned char\")\n");
  EXPECT_THAT(succeed(map_ + "-in in.mha").err, IsEmpty());
}

TEST_F(Values, MarkedLabelsAreWarpedAsLabels) {
  std::vector<std::int32_t> labels(64);
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = i % 8 < 4 ? 7 : 20000001;
  write_pixels(folder_ / "in.nii",
               {.grid = square_,
                .pixel_type = PixelType::int32,
                .values = {.content = io::Content::labels, .intent = {1002}}},
               labels);
  write_move("0.3 0");
  succeed(map_ + "-in in.nii");
  EXPECT_EQ(exact_pixels<std::int32_t>(folder_ / "out/result.nii"), labels);
}

TEST_F(Values, EachLayerOfASegmentationIsWarpedAsLabels) {
  folder_.write(
      "two.seg.nrrd",
      "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 4 1\nkinds: list domain domain\nencoding: ascii\n"
      "Segment0_ID:=a\nSegment0_Layer:=0\nSegment1_ID:=b\nSegment1_Layer:=1\n\n0 30 70 30 70 0 0 0\n");
  write_move("0.4 0");
  succeed(map_ + "-in two.seg.nrrd");
  for (int x = 0; x < 4; ++x) {
    EXPECT_EQ(value("out/result.nii", x, 0, 0), x == 1 || x == 2 ? 70 : 0);
    EXPECT_EQ(value("out/result.nii", x, 0, 1), x < 2 ? 30 : 0);
  }
}

TEST_F(Values, APresetFillsEachImageWithItsOwnBackground) {
  write_pair(PixelType::int16, 1, -1000);
  succeed(register_ + "--preset rigid");
  Grid wider = phantom_.fixed->grid;
  wider.origin.mm[0] -= 50;
  write_pixels(folder_ / "wider.mha", {wider, PixelType::uint8}, std::vector<std::uint8_t>(wider.count(), 1));
  const auto fill_of = [&](const std::string& more, const std::string& transform = "out") {
    succeed("transform -out again --like wider.mha -tp " + transform + " -in " + more);
    return value("again/result.mha", 0, 70);
  };
  EXPECT_NEAR(fill_of("moving.mha"), -1000, 30);
  EXPECT_EQ(fill_of("moving.mha --labels"), 0);
  write_pixels(folder_ / "mask.mha", {phantom_.moving->grid, PixelType::uint8},
               std::vector<std::uint8_t>(wider.count(), 1));
  EXPECT_EQ(fill_of("mask.mha"), 0);
  write_pair(PixelType::int16, -1, 3000);
  EXPECT_NEAR(fill_of("moving.mha"), 3000, 30);

  std::string edited = text_of("out/TransformParameters.0.txt");
  const std::size_t key = edited.find("(DefaultPixelValue");
  folder_.write("edited.txt", edited.replace(key, edited.find(')', key) - key, "(DefaultPixelValue 5"));
  EXPECT_EQ(fill_of("moving.mha", "edited.txt"), 5);
}

TEST_F(Values, TensorsAndVectorsTurnWithTheImage) {
  // The transform turns x towards y by 30 degrees, so what lay along x in the moving image is turned back.
  write_map(
      "(Transform \"EulerTransform\")\n(TransformParameters 0.5235987756 0 0)\n(CenterOfRotationPoint 3.5 "
      "3.5)\n");
  const auto write_each = [&](const io::ValueInfo& values, const std::vector<float>& voxel) {
    std::vector<float> pixels;
    for (int i = 0; i < 64; ++i) pixels.insert(pixels.end(), voxel.begin(), voxel.end());
    write_pixels(folder_ / "in.nii",
                 {.grid = square_, .channels = static_cast<int>(voxel.size()), .values = values}, pixels);
  };
  write_each({.content = io::Content::tensors, .frame = {}, .lower_triangle = true, .intent = {1005, {2}}},
             {4.5, 0, 0.5});
  for (const double sign : {1, -1}) {
    succeed(map_ + "-in in.nii --like in.nii" + (sign < 0 ? " --inverse" : ""));
    EXPECT_NEAR(value("out/result.nii", 4, 4, 0), 3.5, 1e-4);
    EXPECT_NEAR(value("out/result.nii", 4, 4, 1), -sign * std::sqrt(3), 1e-4);
    EXPECT_NEAR(value("out/result.nii", 4, 4, 2), 1.5, 1e-4);
    EXPECT_EQ(header("out/result.nii").values.content, io::Content::tensors);
  }
  write_each({.content = io::Content::vectors, .frame = Vec3(-1, -1, 1).asDiagonal(), .intent = {1006}},
             {2.5, 0});
  succeed(map_ + "-in in.nii");
  EXPECT_NEAR(value("out/result.nii", 4, 4, 1) / value("out/result.nii", 4, 4, 0), -1 / std::sqrt(3), 1e-4);
}

TEST_F(Values, TheInverseGoesToTheMovingImagesGridAndSpace) {
  const auto write_in_space = [&](const char* name, const Grid& grid, int code) {
    std::vector<float> ramp(grid.count());
    std::iota(ramp.begin(), ramp.end(), 0);
    write_pixels(folder_ / name, {.grid = grid, .space = {1, code, code}}, ramp);
  };
  write_in_space("f.nii", {2, {40, 30, 1}, {2, 2, 1}}, 4);
  write_in_space("m.nii", {2, {75, 64, 1}}, 2);
  folder_.write("nii.txt", "(ResultImageFormat \"nii\")\n" +
                               std::string(kShortStage).substr(0, std::string(kShortStage).rfind('(')));
  finish("register -f f.nii -m m.nii -p nii.txt -out out");
  EXPECT_THAT(text_of("out/TransformParameters.0.txt"), HasSubstr("format 2"));
  succeed("transform -tp out -in m.nii -out there");
  EXPECT_EQ(header("there/result.nii").space.sform_code, 4);
  succeed("transform -tp out -in f.nii -out back --inverse");
  succeed("convert out/TransformParameters.0.txt field.nii --inverse");
  for (const char* name : {"back/result.nii", "field.nii"}) {
    EXPECT_EQ(header(name).grid.size, (Index3{75, 64, 1}));
    EXPECT_EQ(header(name).space.sform_code, 2);
  }

  write_move("1 0");
  EXPECT_THAT(fail(map_ + "-in f.nii --inverse"), HasSubstr("give --like MOVING_IMAGE"));
}

TEST_F(Values, AnImageOfAnotherExtentIsNamedAndACropIsNot) {
  succeed(register_ + "-p short.txt");
  const auto warnings_for = [&](const Grid& grid) {
    write_pixels(folder_ / "in.mha", {grid, PixelType::uint8}, std::vector<std::uint8_t>(grid.count(), 9));
    return succeed("transform -tp out -in in.mha -out again").err;
  };
  Grid grid = phantom_.moving->grid;
  grid.size = {480, 450, 1};
  EXPECT_THAT(warnings_for(grid), HasSubstr("its spacing should be"));
  grid.spacing.head<2>() /= 3;
  EXPECT_THAT(warnings_for(grid), IsEmpty());
  grid = phantom_.moving->grid;
  grid.origin = grid.to_point({{20, 20, 0}});
  grid.size = {80, 75, 1};
  EXPECT_THAT(warnings_for(grid), IsEmpty());
}

TEST_F(Values, SettingsThatCannotTakeEffectAreNamed) {
  const std::string stage = kShortStage;
  folder_.write("p.txt", stage + "(Scales 1 1e12)\n");
  EXPECT_THAT(succeed(register_ + "-p p.txt").err, HasSubstr("Scales has no effect"));
  EXPECT_THAT(succeed(register_ + "-p affine.txt -p bspline.txt -f1 moving.mha -m1 fixed.mha").err,
              HasSubstr("numbered 1 have no effect"));
  std::string kappa = stage;
  kappa.replace(kappa.find("AdvancedMattesMutualInformation"), 31, "AdvancedKappaStatistic");
  folder_.write("p.txt", kappa + "(ForegroundValue -31000)\n");
  EXPECT_THAT(fail(register_ + "-p p.txt"),
              HasSubstr("ForegroundValue is -31000, but no voxel of the fixed image"));
}

TEST_F(Values, LandmarksInOtherCoordinatesAreNamed) {
  // With the origin in the middle, points in RAS lie inside the images too.
  const Vec3 middle = phantom_.fixed->grid.centre().mm;
  Image image(phantom_.moving->grid);
  std::ranges::copy(phantom_.moving->voxels.span(), image.voxels.data());
  image.grid.origin.mm -= middle;
  io::write_image(folder_ / "fixed.mha", image, PixelType::int16);
  const Vec3 shift(6, -5, 0);
  image.grid.origin.mm += shift;
  io::write_image(folder_ / "moving.mha", image, PixelType::int16);
  std::string stage = kShortStage;
  stage.replace(stage.find("AdvancedMattesMutualInformation"), 31,
                "CorrespondingPointsEuclideanDistanceMetric");
  folder_.write("p.txt", stage);
  const auto warnings_for = [&](const Vec3& scale, const Vec3& offset, const std::string& flags) {
    std::vector<Point> fixed, moving;
    for (const Vec3& at : {Vec3(20, 10, 0), Vec3(-25, 15, 0), Vec3(5, -30, 0), Vec3(-10, -10, 0)}) {
      fixed.push_back({at.cwiseProduct(scale) + offset});
      moving.push_back({(at + shift).cwiseProduct(scale) + offset});
    }
    folder_.write("f.txt", params::format_point_file(fixed, 2));
    folder_.write("m.txt", params::format_point_file(moving, 2));
    return finish(register_ + flags).err;
  };
  for (const char* flags :
       {"-p p.txt -fp f.txt -mp m.txt", "--preset rigid --fixed-landmarks f.txt --moving-landmarks m.txt"}) {
    EXPECT_THAT(warnings_for({1, 1, 1}, {0, 0, 0}, flags), Not(HasSubstr("landmarks")));
    EXPECT_THAT(warnings_for({-1, -1, 1}, {0, 0, 0}, flags),
                AllOf(HasSubstr("far better"), HasSubstr("RAS")));
    EXPECT_THAT(warnings_for({1, 1, 1}, {900, 0, 0}, flags), HasSubstr("4 of 4 landmarks lie outside"));
  }
}

TEST_F(Values, ALandmarkThatIsUnplacedTakesItsPartnerOut) {
  folder_.write("f.csv", "x,y,defined\n40,40,1\n0,0,0\n60,50,1\n70,70,1\n");
  folder_.write("m.csv", "x,y,defined\n43,44,1\n90,90,1\n63,54,1\n0,0,0\n");
  succeed(register_ + "-p short.txt --fixed-landmarks f.csv --moving-landmarks m.csv");
  EXPECT_EQ(summary().at("landmarks").at("count"), 2);
  EXPECT_EQ(summary().at("landmarks").at("before").at("mean"), 5);
}

TEST_F(Values, PointsInMicronsNeedAnImageWithAUnit) {
  folder_.write("p.csv", "x (um),y (um)\n1000,2500\n");
  write_move("1 0");
  EXPECT_THAT(fail(map_ + "-def p.csv"), HasSubstr("states no unit"));
  write_move("1 0", "(FixedImageUnit 0.001)\n");
  succeed(map_ + "-def p.csv");
  EXPECT_EQ(output_points("out").at(0).mm, Vec3(2, 2.5, 0));
}

TEST_F(Values, AReportFindsAnInputWhoseNameIsNotUtf8) {
  fs::rename(folder_ / "fixed.mha", folder_ / "t\xEAte.mha");
  succeed("register -f t\xEAte.mha -m moving.mha -p short.txt -out out");
  succeed("report out");
  EXPECT_TRUE(fs::exists(folder_ / "out/report.html"));
}

}  // namespace
}  // namespace voxwarp::testing
