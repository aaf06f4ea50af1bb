// A damaged file either loads or throws InputError in one line.
#include <random>

#include "params/files.h"
#include "params/point_file.h"
#include "params/transform_file.h"

namespace voxwarp::params {
namespace {

constexpr int kTrials = 1500;

std::string mutated(std::string text, std::mt19937& random) {
  constexpr std::string_view kPieces[] = {"(",    ")",           "\"",  "//",     "\n",       "\r", " ", "-",
                                          "0",    " 0",          ".",   ",",      "[",        "]",  "=", "e9",
                                          "e-99", "99999999999", "nan", "\u201C", "\xE2\x80", "<i>"};
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    const std::size_t at = random() % (text.size() + 1);
    switch (random() % 4) {
      case 0: text.erase(at, 1 + random() % 6); break;
      case 1: text.insert(at, kPieces[random() % std::size(kPieces)]); break;
      case 2: text.replace(at, 1, 1, static_cast<char>(random())); break;
      default: text.insert(at, text.substr(random() % (text.size() + 1), random() % 12));
    }
  }
  return text;
}

template <class Reader>
void expect_no_other_failure(const std::string& name, const std::string& text, Reader read) {
  const TemporaryFolder folder;
  ASSERT_NO_THROW(read(folder.write(name, text)));
  std::mt19937 random(1);
  int loaded = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::string bytes = mutated(text, random);
    SCOPED_TRACE(bytes);
    std::filesystem::remove(folder / name);  // Overwriting a file makes some file systems wait for the disk.
    const std::string error = error_of([&] { read(folder.write(name, bytes)); });
    if (error == "no error") {
      ++loaded;
    } else {
      ASSERT_THAT(error, ::testing::StartsWith((folder / name).string() + ":"));
    }
  }
  EXPECT_GT(loaded, 0);
  EXPECT_LT(loaded, kTrials);
}

void read_parameters(const std::filesystem::path& file) {
  const StageOptions stage = read_parameter_file(file, 2).stage;
  EXPECT_EQ(stage.fixed_pyramids[0].factors.size(), stage.levels.size());
  for (const LevelOptions& level : stage.levels) {
    EXPECT_GT(level.grid_spacing_factor.minCoeff(), 0);
    EXPECT_GT(level.terms.at(0).sampler.count, 0);
  }
}

TEST(MutatedFiles, Parameters) {
  expect_no_other_failure("p.txt",
                          text_of({{"Registration", "MultiMetricMultiResolutionRegistration"},
                                   {"Transform", "BSplineTransform"},
                                   {"NumberOfResolutions", "2"},
                                   {"GridSpacingSchedule", "2 2 1 1"},
                                   {"ImagePyramidSchedule", "4 4 1 1"},
                                   {"Metric0Use", "\"true\""},
                                   {"NumberOfSpatialSamples", "10 20"},
                                   {"UseRandomSampleRegion", "true"},
                                   {"SampleRegionSize", "5 5"},
                                   {"SP_A", "1"}},
                                  required_keys()),
                          read_parameters);
}

TEST(MutatedFiles, Toml) {
  expect_no_other_failure(
      "p.toml",
      "Transform = \"EulerTransform\"\nMetric = ['AdvancedMeanSquares']\nScales = [1.5, 2, 3]\n"
      "Optimizer = \"StandardGradientDescent\"\nImageSampler = \"Grid\" # x\nErodeMask = true\n",
      read_parameters);
}

TEST(MutatedFiles, Transforms) {
  const Grid lattice{2, {2, 3, 1}};
  const Link link{SplineLink{lattice, 1, false, std::vector<double>(12, 0.5)}};
  expect_no_other_failure(
      "t.txt", format_transform_file("t.txt", link, {}, lattice, {}), [](const auto& file) {
        EXPECT_TRUE(map_point(read_transform_file(file).chain, {{0.5, 1.5, 0}}).mm.allFinite());
      });
}

TEST(MutatedFiles, Points) {
  for (const char* text : {"index\n2\n1 2 3\n4.5 5 6\n", "n,x,y,z\n\"a\",1,2,3\nb,4.5,5,6\n"}) {
    expect_no_other_failure("p.txt", text, [](const auto& file) {
      for (const Point& point : read_point_file(file, Grid{}).points) EXPECT_TRUE(point.mm.allFinite());
    });
  }
}

}  // namespace
}  // namespace voxwarp::params
