#include "params/transform_file.h"

#include <cmath>

#include "io/image_file.h"
#include "params/files.h"

namespace voxwarp::params {
namespace {

namespace fs = std::filesystem;
using ::testing::Not;

Keys shift_keys() {
  return {
      {"Transform", "TranslationTransform"}, {"TransformParameters", "1 2"}, {"FixedImageDimension", "2"}};
}

std::string in_quotes(const fs::path& path) { return '"' + path.string() + '"'; }

Grid oblique_grid(int dimension) {
  Grid grid{dimension, {5, 6, 1}, {0.1, 1e-4, 1}, {{1e6 / 3, -2, 0}}};
  grid.direction << 0.8, -0.6, 0, 0.6, 0.8, 0, 0, 0, 1;
  if (dimension == 3) grid.size[2] = 4;
  return grid;
}

void expect_equal(const Grid& a, const Grid& b) {
  EXPECT_EQ(a.size, b.size);
  EXPECT_EQ(a.spacing, b.spacing);
  EXPECT_EQ(a.origin.mm, b.origin.mm);
  EXPECT_EQ(a.direction, b.direction);
}

class TransformFiles : public ::testing::Test {
 protected:
  TransformFile read(const Keys& changes) const {
    return read_transform_file(folder_.write("t.txt", text_of(changes, shift_keys())));
  }
  std::string error(const Keys& changes) const {
    return error_of([&] { read(changes); });
  }

  fs::path write(const std::string& name, const Link& link, const fs::path& initial = {},
                 int dimension = 2) const {
    fs::create_directories((folder_ / name).parent_path());
    return folder_.write(name,
                         format_transform_file(folder_ / name, link, initial, oblique_grid(dimension), {}));
  }
  fs::path write_shift(const std::string& name, double x, const fs::path& initial = {}) const {
    LinearLink link = LinearLink::identity(LinearKind::translation, 2);
    link.parameters[0] = x;
    return write(name, {link}, initial);
  }
  double total_shift(const std::string& name) const {
    return map_point(read_transform_file(folder_ / name).chain, {}).mm[0];
  }

  TemporaryFolder folder_;
};

TEST_F(TransformFiles, EveryKindReadsBackExactly) {
  for (const int dimension : {2, 3}) {
    const Grid grid = oblique_grid(dimension);
    std::vector<Link> links{{SplineLink{grid, 2, true, std::vector<double>(dimension * grid.count())}}};
    for (const LinearKind kind :
         {LinearKind::translation, LinearKind::euler, LinearKind::similarity, LinearKind::affine}) {
      LinearLink linear = LinearLink::identity(kind, dimension);
      linear.centre.mm[1] = 7;
      linear.zyx = kind == LinearKind::euler && dimension == 3;
      links.push_back({linear, Combination::add});
    }
    for (Link& link : links) {
      int i = 0;
      for (double& parameter : link.parameters()) parameter = std::pow(-0.3, ++i);
      const fs::path path = write("t.txt", link, {}, dimension);
      EXPECT_THAT(testing::contents_of(path), Not(::testing::ContainsRegex("[0-9]e")));
      const TransformFile file = read_transform_file(path);
      ASSERT_EQ(file.chain.size(), 1);
      EXPECT_EQ(file.chain[0].parameters(), link.parameters());
      EXPECT_EQ(file.chain[0].combination, link.combination);
      const Point inside = grid.to_point({{2, 2, dimension == 3 ? 1.5 : 0}});
      EXPECT_EQ(map_point(file.chain, inside).mm, map_point({link}, inside).mm);
      expect_equal(file.grid.value(), grid);
      EXPECT_THAT(file.warnings, IsEmpty());
    }
  }
}

TEST_F(TransformFiles, ResultSettingsReadBack) {
  const ResultSettings given{{{InterpolatorKind::linear, 1}, -7.5, PixelType::uint16, PixelType::int16},
                             PixelType::int16,
                             false,
                             "nii.gz",
                             true};
  const Link link{LinearLink::identity(LinearKind::affine, 2)};
  const ResultSettings found =
      read_transform_file(
          folder_.write("t.txt", format_transform_file("t.txt", link, {}, oblique_grid(2), given)))
          .result;
  EXPECT_EQ(found.warp.interpolation, given.warp.interpolation);
  EXPECT_EQ(found.warp.default_value, -7.5);
  EXPECT_EQ(found.warp.pixel_type, PixelType::uint16);
  EXPECT_EQ(found.warp.internal_type, PixelType::int16);
  EXPECT_EQ(found.format, "nii.gz");
  EXPECT_TRUE(found.compress && !found.use_direction_cosines);
}

TEST_F(TransformFiles, DirectionIsColumnMajorAndIndexMovesTheOrigin) {
  const TransformFile file = read({{"Size", "4 4"}, {"Index", "10 0"}, {"Direction", "0.8 0.6 -0.6 0.8"}});
  EXPECT_EQ(file.grid.value().origin.mm, Vec3(8, 6, 0));
  EXPECT_EQ(file.start_index, (Index3{10, 0, 0}));
  EXPECT_FALSE(read({}).grid);
}

TEST_F(TransformFiles, GridIndexMovesTheLattice) {
  const TransformFile file = read({{"Transform", "BSplineTransform"},
                                   {"BSplineTransformSplineOrder", "1"},
                                   {"GridSize", "2 2"},
                                   {"GridIndex", "3 -1"},
                                   {"GridSpacing", "2 2"},
                                   {"TransformParameters", "1 1\t1  +1 \"0\" 0 0 0e0 "}});
  EXPECT_EQ(map_point(file.chain, {{7, -1, 0}}).mm, Vec3(8, -1, 0));
}

TEST_F(TransformFiles, ReadsBinaryParameters) {
  const std::array<double, 2> numbers{0.1, -3};
  folder_.write("t.txt.dat", std::string(reinterpret_cast<const char*>(numbers.data()), sizeof numbers));
  const Keys keys{{"UseBinaryFormatForTransformationParameters", "true"},
                  {"TransformParameters", "/gone/t.txt.dat"}};
  EXPECT_THAT(read(keys).chain[0].parameters(), ElementsAre(0.1, -3));
  folder_.write("t.txt.dat", "123456789");
  EXPECT_THAT(error(keys), HasSubstr("truncated"));
}

TEST_F(TransformFiles, ReadsToml) {
  folder_.write(
      "t.toml",
      "Transform = 'TranslationTransform'\nTransformParameters = [0.1, 2]\nFixedImageDimension = 2");
  EXPECT_EQ(total_shift("t.toml"), 0.1);
}

TEST_F(TransformFiles, FollowsBothSpellingsOfTheLink) {
  folder_.write("first one.txt",
                text_of({{"TransformParameters", "5 5"}, {"FixedImageDimension", ""}}, shift_keys()));
  for (const char* key : {"InitialTransformParametersFileName", "InitialTransformParameterFileName"}) {
    const Chain chain = read({{key, "\".//first one.txt\""}}).chain;
    ASSERT_EQ(chain.size(), 2);
    EXPECT_THAT(chain[0].parameters(), ElementsAre(5, 5));
  }
}

TEST_F(TransformFiles, RefusesBadFilesByKey) {
  const std::pair<Keys, const char*> cases[] = {
      {{{"TransformParameters", "1 2 3"}}, "t.txt:1: TransformParameters has 3 values, but a 2D Translation"},
      {{{"TransformParameters", "nan 1"}}, "\"nan\" is not a finite number"},
      {{{"NumberOfParameters", "3"}}, "NumberOfParameters is 3"},
      {{{"FixedImageDimension", ""}}, "FixedImageDimension is missing"},
      {{{"MovingImageDimension", "3"}}, "says 3D"},
      {{{"Direction", "1 1 1 1"}}, "Direction is singular"},
      {{{"Spacing", "1 0"}}, "Spacing 0 is out of range"},
      {{{"Size", "4 0"}}, "Size has a 0"},
      {{{"Size", "1000000 1000000"}}, "Size is too large"},
      {{{"Transform", "EulerTransform"}, {"TransformParameters", "0 0 0"}},
       "CenterOfRotationPoint is missing"},
      {{{"Transform", "BSplineTransform"}, {"GridSize", "3 9"}}, "GridSize needs at least 4"},
      {{{"Transform", "BSplineTransform"}, {"GridSize", "9999 9999"}}, "GridSize is too large"},
      {{{"Transform", "BSplineStackTransform"}}, "is for a series"},
      {{{"Transform", "SplineKernelTransform"}, {"FixedImageLandmarks", "1 2 3"}},
       "FixedImageLandmarks has 3 values"},
      {{{"Transform", "DeformationFieldTransform"}, {"DeformationFieldFileName", "absent.mha"}},
       "\"absent.mha\" is not a file"},
      {{{"InitialTransformParametersFileName", "absent.txt"}}, "\"absent.txt\" is not a file"},
      {{{"InitialTransformParametersFileName", in_quotes(folder_ / "./t.txt")}}, "the chain loops"},
  };
  for (const auto& [keys, message] : cases) EXPECT_THAT(error(keys), HasSubstr(message));
  const fs::path newer =
      folder_.write("n.txt", "// voxwarp transform file, format 3\n" + text_of(shift_keys()));
  EXPECT_THAT(error_of([&] { read_transform_file(newer); }), HasSubstr("newer voxwarp"));
}

TEST_F(TransformFiles, AKernelReadsBackExactlyInBothSyntaxes) {
  const std::vector<Point> landmarks{{{0, 0, 0}}, {{9, 1, 0}}, {{1, 8, 2}}, {{2, 1, 7}}, {{1.0 / 3, 5, 5}}};
  const KernelLink link{
      std::make_shared<KernelSpline>(KernelOptions{KernelKind::elastic_body, 0.5, 0.25}, 3, landmarks),
      {1, 0, 0, 9, 2, 0, 1, 8, 3, 2, 0, 7, 1, 5, 1e-7}};
  for (const char* name : {"a\\b/k.txt", "a\\b/k.toml"}) {
    const fs::path first = write(name, {link}, {}, 3);
    const Chain chain =
        read_transform_file(write("second" + first.extension().string(), {link}, first, 3)).chain;
    EXPECT_EQ(map_point(chain, {{3, 3, 3}}).mm, map_point({{link}, {link}}, {{3, 3, 3}}).mm) << name;
  }
}

TEST_F(TransformFiles, ACopiedFolderKeepsItsOwnField) {
  const auto write_field = [&](const std::string& name, float x) {
    const auto writer = io::open_image(folder_ / name, {{.dimension = 2}, PixelType::float32, 2});
    const std::array<float, 2> vector{x, 0};
    writer->append(std::as_bytes(std::span(vector)));
    writer->commit();
  };
  const FieldLink link{.file = (folder_ / "out/field.mha").string()};
  write("out/ours.txt", {link});
  write("out/ours.toml", {link});
  write("elsewhere/ours.txt", {link});
  folder_.write("out/theirs.txt", text_of({{"Transform", "DeformationFieldTransform"},
                                           {"DeformationFieldFileName", in_quotes(link.file)},
                                           {"FixedImageDimension", "2"}}));
  write_field("out/field.mha", 1);
  fs::copy(folder_ / "out", folder_ / "copy");
  write_field("out/field.mha", 2);
  write_field("elsewhere/field.mha", 3);
  for (const char* name : {"copy/ours.txt", "copy/ours.toml", "copy/theirs.txt"})
    EXPECT_EQ(total_shift(name), 1) << name;
  EXPECT_EQ(total_shift("elsewhere/ours.txt"), 2);
}

TEST_F(TransformFiles, AMovedFolderKeepsItsOwnStagesButNotItsT0) {
  const fs::path t0 = write_shift("out/start.txt", 1);
  const fs::path first = write_shift("out/TransformParameters.0.txt", 2, t0);
  write_shift("out/TransformParameters.1.txt", 4, first);
  fs::rename(folder_ / "out", folder_ / "moved");
  write_shift("out/start.txt", 100);
  write_shift("out/TransformParameters.0.txt", 200);
  EXPECT_EQ(total_shift("moved/TransformParameters.1.txt"), 106);
  EXPECT_THAT(read_transform_file(folder_ / "moved/TransformParameters.1.txt").warnings,
              ElementsAre(HasSubstr("its own earlier stage")));
}

TEST_F(TransformFiles, AMovedFolderOfElastixKeepsItsOwnStages) {
  write_shift("TransformParameters.0.txt", 10);
  folder_.write(
      "TransformParameters.1.txt",
      text_of({{"InitialTransformParametersFileName", R"(C:\out\TransformParameters.0.txt)"}}, shift_keys()));
  EXPECT_EQ(total_shift("TransformParameters.1.txt"), 11);
}

TEST_F(TransformFiles, AnEditedLinkIsFollowedAsWritten) {
  write_shift("b/TransformParameters.0.txt", 100);
  const fs::path first = write_shift("a/TransformParameters.0.txt", 2);
  std::string text = testing::contents_of(write_shift("a/TransformParameters.1.txt", 4, first));
  text.replace(text.rfind("/a/"), 3, "/b/");
  folder_.write("a/TransformParameters.1.txt", text);
  EXPECT_EQ(total_shift("a/TransformParameters.1.txt"), 104);
}

TEST_F(TransformFiles, AnAwkwardPathIsNeverWritten) {
  for (const std::string name : {"a\")\n(Size 1 1)", "R&D"}) {
    const fs::path first = write_shift(name + "/first.txt", 2);
    EXPECT_THAT(testing::contents_of(write_shift(name + "/second.txt", 4, first)),
                HasSubstr(" \"first.txt\")"));
    EXPECT_EQ(total_shift(name + "/second.txt"), 6);
  }
  EXPECT_THROW(write_shift("t.txt", 1, folder_ / "a\"b/first.txt"), OutputError);
  EXPECT_THROW(write_shift("t.txt", 1, folder_ / "a\nb.txt"), OutputError);
  EXPECT_THROW(write_shift("t.txt", NAN), OutputError);
}

}  // namespace
}  // namespace voxwarp::params
