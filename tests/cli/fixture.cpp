#include "cli/fixture.h"

#include <sstream>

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

Conditions Program::without_opencl() const {
  fs::create_directory(folder_ / "no-vendors");
  return {.environment = {"OCL_ICD_VENDORS=" + (folder_ / "no-vendors").string(), "OCL_ICD_FILENAMES="}};
}

}  // namespace voxwarp::testing
