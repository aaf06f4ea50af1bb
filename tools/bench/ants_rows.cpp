#include "ants_rows.h"

#include <fmt/core.h>

#include "contents.h"
#include "params/point_file.h"
#include "testdata/phantom.h"

namespace voxwarp::cli {

AntsRows::AntsRows(fs::path folder, const fs::path& program)
    : folder_(std::move(folder)), stand_in_(folder_ / "antsRegistration") {
  // A wheel has no links, so the one in libexec cannot be counted on.
  if (!fs::is_symlink(stand_in_)) fs::create_symlink(program, stand_in_);
}

std::string AntsRows::real_version(const Finished& answer) {
  const bool is_real = answer.succeeded && answer.output.starts_with("ANTs") &&
                       answer.output.find("voxwarp") == std::string::npos;
  return is_real ? answer.output.substr(0, answer.output.find('\n')) : "";
}

std::vector<std::string> AntsRows::command(const std::string& device, bool quick, int threads) const {
  std::vector<std::string> words{"env", fmt::format("--chdir={}", folder_.string()),
                                 fmt::format("ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS={}", threads)};
  const auto add = [&](std::initializer_list<std::string> more) { words.insert(words.end(), more); };
  device == "ants" ? add({"antsRegistration"}) : add({"./antsRegistration", "--device", device});
  if (device.starts_with("opencl")) add({"--no-fallback"});
  add({"-d", "3", "--random-seed", "1", "-o", "[ants,antsWarped.nii.gz,antsInverseWarped.nii.gz]", "-w",
       "[0.005,0.995]", "-r", "[fixed.mha,moving.mha,1]"});
  const auto add_stage = [&](const char* transform, const char* metric, const char* iterations) {
    add({"-t", transform, "-m", metric, "-c", iterations, "-f", "8x4x2x1", "-s", "3x2x1x0vox"});
  };
  for (const char* transform : {"Rigid[0.1]", "Affine[0.1]"})
    add_stage(transform, "MI[fixed.mha,moving.mha,1,32,Regular,0.25]",
              quick ? "1000x500x250x0" : "1000x500x250x100");
  add_stage("SyN[0.2,3,0]", quick ? "MI[fixed.mha,moving.mha,1,32]" : "CC[fixed.mha,moving.mha,1,2]",
            quick ? "100x70x50x0" : "100x70x50x20");
  return words;
}

double AntsRows::error_mm() const {
  const Transform found =
      Transform::load(folder_ / "ants1Warp.nii.gz").then(Transform::load(folder_ / "ants0GenericAffine.mat"));
  const auto points = [&](const char* name) {
    return params::read_point_file(folder_ / name, Grid()).points;
  };
  return testdata::mean_distance(map_points(Internals::of(found).chain, points("fixed_points.txt")),
                                 points("moving_points.txt"));
}

}  // namespace voxwarp::cli
