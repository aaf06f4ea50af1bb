#include "demo/test_case.h"

#include "io/image_file.h"
#include "io/text_file.h"
#include "params/point_file.h"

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

}  // namespace voxwarp::cli
