#include <numeric>

#include "cli/fixture.h"
#include "cli/pictures.h"
#include "params/point_file.h"

namespace voxwarp::testing {
namespace {

class Transforming : public Program {
 protected:
  /// shift.txt moves by (2, 0). Its grid is 8 x 6 unless `grid` says otherwise.
  void write_shift(const std::string& more, const std::string& grid = "(Size 8 6)\n") const {
    folder_.write("shift.txt",
                  "(Transform \"TranslationTransform\")\n(NumberOfParameters 2)\n(TransformParameters 2 0)\n"
                  "(FixedImageDimension 2)\n(MovingImageDimension 2)\n" +
                      grid + more);
  }

  /// Counts up from `first`, in storage order.
  template <class Pixel>
  void write_ramp(const std::string& name, const io::ImageHeader& header, Pixel first) const {
    std::vector<Pixel> pixels(header.grid.count() * header.channels);
    std::iota(pixels.begin(), pixels.end(), first);
    write_pixels(folder_ / name, header, pixels);
  }

  const std::string shift_ = "transform -tp shift.txt -out out ";
  const Grid small_{.dimension = 2, .size = {8, 6, 1}};
};

TEST_F(Transforming, BackwardUndoesAChainAndReportsItsResidual) {
  succeed(register_ + "-p affine.txt -p bspline.txt");
  const std::string chain = "transform -tp out/TransformParameters.1.txt ";
  landmark_error_mm("out/TransformParameters.1.txt");
  folder_.write("there.txt", params::format_point_file(output_points("points"), 2));
  EXPECT_THAT(
      succeed(chain + "--inverse -def there.txt -in out/result.1.mha --like moving.mha -out back").out,
      AllOf(HasSubstr("points: residual"), HasSubstr("result.mha: residual")));
  EXPECT_LT(testdata::mean_distance(output_points("back"), phantom_.fixed_points), 1e-5);
  const nlohmann::json residuals = summary("back").at("inverse_residuals");
  ASSERT_EQ(residuals.size(), 2U);
  EXPECT_LT(residuals[0].at("largest").get<double>(), 1e-6);

  const auto back = io::read_image(folder_ / "back/result.mha").image;
  double difference = 0;
  double total = 0;
  for (int y = 40; y < 110; ++y) {
    for (int x = 40; x < 120; ++x) {
      difference += std::abs(back->at(x, y, 0) - phantom_.moving->at(x, y, 0));
      total += phantom_.moving->at(x, y, 0);
    }
  }
  EXPECT_LT(difference, 0.02 * total);  // It was interpolated twice.
}

TEST_F(Transforming, ByAFieldGivesWhatItsTransformDoes) {
  write_shift("");
  write_ramp("ramp.mha", {small_, PixelType::int16}, std::int16_t{1});
  succeed(shift_ + "-def all");
  succeed("transform -tp out/deformationField.mhd -in ramp.mha -out warped");
  EXPECT_EQ(io::read_image(folder_ / "warped/result.mha").image->at(1, 2, 0), 20);
}

TEST_F(Transforming, BackwardNegatesTheFieldOfAShift) {
  write_shift("(MovingImageSize 8 6)\n");
  succeed(shift_ + "-def all --inverse");
  EXPECT_NEAR(io::read_channels(folder_ / "out/deformationField.mhd").channels[0]->at(3, 3, 0), -2, 1e-5);
}

TEST_F(Transforming, LabelsKeepsTheirTypeAndValuesWhateverTheFileSays) {
  constexpr std::uint64_t kFirst = (1ULL << 60) + 1;
  write_ramp("labels.mha", {small_, PixelType::uint64}, kFirst);
  write_shift("(ResultImagePixelType \"float\")\n(MovingInternalImagePixelType \"short\")\n",
              "(Size 8 6)\n(Origin 0.3 0)\n");
  EXPECT_EQ(succeed(shift_ + "-in labels.mha --labels").err, "");
  ASSERT_EQ(io::read_header(folder_ / "out/result.mhd").pixel_type, PixelType::uint64);
  const auto pixels = exact_pixels<std::uint64_t>(folder_ / "out/result.mhd");
  for (std::size_t i = 0; i < pixels.size(); ++i) EXPECT_EQ(pixels[i], i % 8 < 6 ? kFirst + i + 2 : 0) << i;
}

TEST_F(Transforming, LabelsRefusesAFormatThatWouldChangeThem) {
  write_ramp("wide.mha", {small_, PixelType::uint32}, std::uint32_t{70000});
  write_ramp("bytes.mha", {small_, PixelType::uint8}, std::uint8_t{0});
  write_shift("(ResultImageFormat \"png\")\n");
  EXPECT_THAT(fail(shift_ + "-in wide.mha --labels"), HasSubstr("uint32 labels"));
  write_shift("(ResultImageFormat \"jpg\")\n");
  EXPECT_THAT(fail(shift_ + "-in bytes.mha --labels"), HasSubstr("uint8 labels"));
  EXPECT_THAT(fail(shift_ + "-def all --labels", 2), HasSubstr("-in"));
  EXPECT_THAT(files_in("out"), IsEmpty());
}

TEST_F(Transforming, ColourShiftsEachChannelAndKeepsBytesWhereShortCannotBeStored) {
  write_ramp("colour.png", {small_, PixelType::uint8, 3, true}, std::uint8_t{0});
  write_shift("(ResultImageFormat \"png\")\n");
  EXPECT_THAT(succeed(shift_ + "-in colour.png").err, IsEmpty());
  write_shift("(ResultImageFormat \"png\")\n(ResultImagePixelType \"short\")\n");
  EXPECT_THAT(succeed(shift_ + "-in colour.png").err,
              HasSubstr("cannot hold int16 pixels, so they are converted to uint8"));
  const io::LoadedChannels result = io::read_channels(folder_ / "out/result.png");
  ASSERT_EQ(result.channels.size(), 3U);
  for (int channel = 0; channel < 3; ++channel)
    EXPECT_EQ(result.channels[channel]->at(1, 2, 0), 3 * 19 + channel);
}

TEST_F(Transforming, WarnsOfGeometryThatTheFormatLoses) {
  write_shift("(ResultImageFormat \"png\")\n(Origin 5 5)\n");
  EXPECT_THAT(succeed(shift_ + "-in moving.mha").err, AllOf(HasSubstr("warning"), HasSubstr("origin")));
}

TEST_F(Transforming, LikeAnImageTakesItsGridForImagesAndIndices) {
  Grid turned{2, {3, 4, 1}, {2, 1, 1}, {{4, 1, 0}}};
  turned.direction.topLeftCorner<2, 2>() << 0, -1, 1, 0;
  write_ramp("like.mha", {turned}, 0.0F);
  write_ramp("ramp.mha", {small_}, 0.0F);
  folder_.write("index.txt", "index\n1\n1 3\n");
  write_shift("", "(Spacing 3 3)\n");
  EXPECT_THAT(fail(shift_ + "-in ramp.mha"), HasSubstr("--like"));
  EXPECT_THAT(fail(shift_ + "-def index.txt"), HasSubstr("--like"));

  const auto expect_voxel_at = [&](const Vec3& mm) {
    succeed(shift_ + "-in ramp.mha -def index.txt --like like.mha");
    const auto result = io::read_image(folder_ / "out/result.mhd").image;
    EXPECT_TRUE(same_voxels(result->grid, turned));
    EXPECT_EQ(output_points("out").at(0).mm, mm);
    return result;
  };
  EXPECT_EQ(expect_voxel_at({3, 3, 0})->at(1, 3, 0), 3 * 8 + 3);
  // The direction is then stamped on the result, but not used.
  write_shift("(UseDirectionCosines \"false\")\n", "");
  EXPECT_EQ(expect_voxel_at({8, 4, 0})->at(0, 3, 0), 4 * 8 + 6);
}

TEST_F(Transforming, AnItkFileKeepsTheTypeAndFormatOfTheImage) {
  folder_.write("shift.tfm",
                "#Insight Transform File V1.0\n#Transform 0\nTransform: TranslationTransform_double_2_2\n"
                "Parameters: 2 0\nFixedParameters:\n");
  write_ramp("ramp.nrrd", {small_}, 0.5F);
  EXPECT_THAT(fail("transform -tp shift.tfm -in ramp.nrrd -out out"), HasSubstr("--like"));
  succeed("transform -tp shift.tfm -in ramp.nrrd --like ramp.nrrd -out out");
  EXPECT_NEAR(io::read_image(folder_ / "out/result.nrrd").image->at(1, 1, 0), 11.5, 1e-3);
}

TEST_F(Transforming, PointsAnswersInTheFormOfTheInput) {
  write_shift("(Spacing 0.5 1)\n");
  folder_.write("table.csv", "name,y,x\nnose,1.5,3\n");
  succeed(shift_ + "-def table.csv");
  EXPECT_EQ(text_of("out/outputpoints.csv"), "x,y\n5,1.5\n");
  EXPECT_EQ(output_points("out").at(0).mm, Vec3(5, 1.5, 0));

  folder_.write("mesh.VTK",
                "# vtk DataFile Version 3.0\nline\nASCII\nDATASET POLYDATA\nPOINTS 2 float\n0 1 0\n3 4 "
                "0\nLINES 1 3\n2 0 1\n");
  succeed(shift_ + "-def mesh.VTK");
  EXPECT_THAT(text_of("out/outputpoints.vtk"), HasSubstr("LINES 1 3\n2 0 1"));
  EXPECT_EQ(params::read_point_file(folder_ / "out/outputpoints.vtk", small_).points.at(1).mm, Vec3(5, 4, 0));
}

TEST_F(Transforming, BinaryPointsAnswersIndicesWithIndices) {
  const auto binary = [](std::int64_t are_indices, std::int64_t count, double x, double y) {
    const std::array header{are_indices, count};
    const std::array point{x, y};
    return std::string(reinterpret_cast<const char*>(header.data()), sizeof header) +
           std::string(reinterpret_cast<const char*>(point.data()), sizeof point);
  };
  write_shift("(Spacing 0.5 1)\n");
  for (const std::int64_t are_indices : {0, 1}) {
    folder_.write("cells.bin", binary(are_indices, 1, 1.25, 3));
    succeed(shift_ + "-def cells.bin");
    EXPECT_EQ(text_of("out/outputpoints.bin"), binary(are_indices, 1, are_indices == 1 ? 5 : 3.25, 3));
  }
  for (const std::string& bad : {binary(0, 1LL << 60, 1, 1), binary(0, 1, NAN, 1), std::string("short")}) {
    folder_.write("cells.bin", bad);
    EXPECT_THAT(fail(shift_ + "-def cells.bin"), HasSubstr("cells.bin"));
  }
}

}  // namespace
}  // namespace voxwarp::testing
