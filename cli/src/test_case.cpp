#include "test_case.h"

#include "io/text_file.h"
#include "params/point_file.h"
#include "run.h"
#include "testdata/parameter_text.h"

namespace voxwarp::cli {

TestCase::TestCase(const fs::path& folder, const testdata::PhantomOptions& options)
    : job{.fixed = folder / "fixed.mha",
          .moving = folder / "moving.mha",
          .parameters = {folder / "affine.txt"}} {
  prepare_folder(folder);
  const testdata::Phantom phantom = testdata::make_phantom(options);
  fixed_points = phantom.fixed_points;
  moving_points = phantom.moving_points;
  const int dimension = phantom.fixed->grid.dimension;
  io::write_image(job.fixed, *phantom.fixed, PixelType::int16);
  io::write_image(job.moving, *phantom.moving, PixelType::int16);
  io::write_text(folder / "fixed_points.txt", params::format_point_file(fixed_points, dimension));
  io::write_text(folder / "moving_points.txt", params::format_point_file(moving_points, dimension));
  const bool bent = options.bend_mm != 0;
  io::write_text(job.parameters.front(), testdata::affine_parameters(!bent));
  if (bent)
    io::write_text(job.parameters.emplace_back(folder / "bspline.txt"), testdata::bspline_parameters());
}

double TestCase::error_mm(const Chain& chain) const {
  return testdata::mean_distance(map_points(chain, fixed_points), moving_points);
}

std::vector<std::string> input_flags(const RegisterArguments& job) {
  std::vector<std::string> words;
  const auto add = [&](const char* flag, const fs::path& file) {
    if (!file.empty()) words.insert(words.end(), {flag, file.string()});
  };
  add("-f", job.fixed);
  add("-m", job.moving);
  add("-fMask", job.fixed_mask);
  add("-mMask", job.moving_mask);
  add("-t0", job.initial);
  for (const fs::path& file : job.parameters) add("-p", file);
  return words;
}

}  // namespace voxwarp::cli
