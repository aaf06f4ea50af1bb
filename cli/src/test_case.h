#pragma once

#include "commands.h"
#include "testdata/phantom.h"

namespace voxwarp::cli {

/// A phantom pair and its parameter files on disk, as elastix can run them too.
struct TestCase {
  /// Without a bend, the job is affine alone.
  TestCase(const fs::path& folder, const testdata::PhantomOptions& options);

  /// The mean distance of the landmarks from the truth, under a chain.
  double error_mm(const Chain& chain) const;

  RegisterArguments job;  ///< Only its files are set.
  std::vector<Point> fixed_points, moving_points;
};

/// -f, -m and the rest, which voxwarp and elastix both take.
std::vector<std::string> input_flags(const RegisterArguments& job);

}  // namespace voxwarp::cli
