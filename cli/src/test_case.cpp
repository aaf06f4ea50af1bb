#include "test_case.h"

#include "io/text_file.h"
#include "params/point_file.h"
#include "run.h"

namespace voxwarp::cli {

RegisterArguments test_case_files(const fs::path& folder, bool bent) {
  RegisterArguments job{.fixed = {folder / "fixed.mha"},
                        .moving = {folder / "moving.mha"},
                        .parameters = {folder / "affine.txt"}};
  if (bent) job.parameters.push_back(folder / "bspline.txt");
  return job;
}

testdata::Phantom write_test_case(const fs::path& folder, const testdata::PhantomOptions& options,
                                  const testdata::ParameterChoices& choices) {
  const bool bent = options.bend_mm != 0;
  const RegisterArguments job = test_case_files(folder, bent);
  testdata::Phantom phantom = testdata::make_phantom(options);
  const int dimension = phantom.fixed->grid.dimension;
  io::write_text(job.parameters.front(), testdata::affine_parameters(choices, !bent));
  if (bent) io::write_text(job.parameters.back(), testdata::bspline_parameters(choices));
  io::write_text(folder / "fixed_points.txt", params::format_point_file(phantom.fixed_points, dimension));
  io::write_text(folder / "moving_points.txt", params::format_point_file(phantom.moving_points, dimension));
  io::write_image(job.fixed.front(), *std::exchange(phantom.fixed, nullptr), PixelType::int16);
  io::write_image(job.moving.front(), *std::exchange(phantom.moving, nullptr), PixelType::int16);
  return phantom;
}

std::vector<std::string> input_flags(const RegisterArguments& job) {
  std::vector<std::string> words;
  const auto add = [&](const std::string& flag, const fs::path& file) {
    if (!file.empty()) words.insert(words.end(), {flag, file.string()});
  };
  const auto add_numbered = [&](const std::string& flag, const std::vector<fs::path>& files) {
    for (std::size_t i = 0; i < files.size(); ++i)
      add(files.size() > 1 ? flag + std::to_string(i) : flag, files[i]);
  };
  add_numbered("-f", job.fixed);
  add_numbered("-m", job.moving);
  add_numbered("-fMask", job.fixed_masks);
  add_numbered("-mMask", job.moving_masks);
  add("-fp", job.fixed_points);
  add("-mp", job.moving_points);
  add("-t0", job.initial);
  for (const fs::path& file : job.parameters) add("-p", file);
  return words;
}

}  // namespace voxwarp::cli
