#include "cli/fixture.h"

#include <sstream>

#include "params/point_file.h"
#include "testdata/parameter_text.h"

namespace voxwarp::testing {

Program::Program() {
  io::write_image(folder_ / "fixed.mha", *phantom_.fixed, PixelType::int16);
  io::write_image(folder_ / "moving.mha", *phantom_.moving, PixelType::int16);
  folder_.write("affine.txt", testdata::affine_parameters({}, false));
  folder_.write("bspline.txt", testdata::bspline_parameters({}));
  folder_.write("short.txt", kShortStage);
}

Words Program::words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

Finished Program::run(const std::string& line, const Conditions& conditions) const {
  return Process(folder_.path(), words_of(line), conditions).wait();
}

Finished Program::succeed(const std::string& line, const Conditions& conditions) const {
  Finished finished = run(line, conditions);
  EXPECT_EQ(finished.status, 0) << line << "\n" << finished.err;
  return finished;
}

Finished Program::finish(const std::string& line) const {
  Finished finished = run(line);
  EXPECT_THAT(finished.status, ::testing::AnyOf(0, 3)) << line << "\n" << finished.err;
  return finished;
}

std::string Program::fail(const std::string& line, int status, const Conditions& conditions) const {
  const Finished finished = run(line, conditions);
  EXPECT_EQ(finished.status, status) << line;
  EXPECT_THAT(finished.err, ::testing::MatchesRegex("voxwarp: error: [^\n]+\n")) << line;
  return finished.err;
}

Words Program::files_in(const std::string& name) const {
  Words names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_ / name, absent))
    names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

nlohmann::json Program::summary(const std::string& name) const {
  return nlohmann::json::parse(contents_of(folder_ / name / "summary.json"));
}

std::vector<Point> Program::output_points(const std::string& name) const {
  const std::string text = text_of(name + "/outputpoints.txt");
  std::vector<Point> points;
  for (std::size_t at = 0; (at = text.find("OutputPoint = [", at)) != std::string::npos;) {
    at = text.find('[', at) + 1;
    Vec3& mm = points.emplace_back().mm;
    std::istringstream(text.substr(at, 80)) >> mm[0] >> mm[1];
  }
  return points;
}

double Program::landmark_error_mm(const std::string& transform) const {
  folder_.write("points.txt", params::format_point_file(phantom_.fixed_points, 2));
  succeed("transform -def points.txt -out points -tp " + transform);
  const std::vector<Point> mapped = output_points("points");
  EXPECT_EQ(mapped.size(), phantom_.moving_points.size());
  return testdata::mean_distance(mapped, phantom_.moving_points);
}

Conditions Program::without_opencl() const {
  fs::create_directory(folder_ / "no-vendors");
  return {.environment = {"OCL_ICD_VENDORS=" + (folder_ / "no-vendors").string(), "OCL_ICD_FILENAMES="}};
}

}  // namespace voxwarp::testing
