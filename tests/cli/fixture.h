#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/process.h"
#include "io/image_file.h"
#include "testdata/phantom.h"

namespace voxwarp::testing {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

/// A folder with a 2D pair, fixed.mha and moving.mha, and with affine.txt, bspline.txt and short.txt.
class Program : public ::testing::Test {
 protected:
  Program();

  /// Runs in the folder. `line` is cut at its spaces.
  Finished run(const std::string& line, const Conditions& conditions = {}) const;
  Finished succeed(const std::string& line, const Conditions& conditions = {}) const;
  /// For a run that is not meant to align its images: the results are written, whatever the verdict.
  Finished finish(const std::string& line) const;
  /// Expects an error of one line, and returns it.
  std::string fail(const std::string& line, int status = 1, const Conditions& conditions = {}) const;

  /// In order, hidden ones included.
  Words files_in(const std::string& name) const;
  nlohmann::json summary(const std::string& name = "out") const;
  Conditions without_opencl() const;
  /// The OutputPoint of each line of outputpoints.txt in that folder.
  std::vector<Point> output_points(const std::string& name) const;
  /// Of the phantom's landmarks under a transform file.
  double landmark_error_mm(const std::string& transform) const;
  /// The text of a file in the folder.
  std::string text_of(const std::string& name) const { return contents_of(folder_ / name); }

  static Words words_of(const std::string& line);

  /// The start of a command line, which still lacks its parameter files.
  const std::string register_ = "register -f fixed.mha -m moving.mha -out out ";
  TemporaryFolder folder_;
  testdata::Phantom phantom_ = testdata::make_phantom({.size = {160, 150, 1}});
};

/// The fewest settings of a short translation, for tests to add to.
constexpr const char* kShortStage = R"text((Registration "MultiResolutionRegistration")
(Transform "TranslationTransform")
(Metric "AdvancedMattesMutualInformation")
(Optimizer "AdaptiveStochasticGradientDescent")
(ImageSampler "RandomCoordinate")
(MaximumNumberOfIterations 3)
(ResultImageFormat "mha")
)text";

}  // namespace voxwarp::testing
