// A phantom pair with its landmarks and parameter files on disk, as elastix can run them too.
#pragma once

#include "commands/commands.h"
#include "testdata/parameter_text.h"
#include "testdata/phantom.h"

namespace voxwarp::cli {

/// Without a bend, the job is affine alone. The phantom comes back without its images.
testdata::Phantom write_test_case(const fs::path& folder, const testdata::PhantomOptions& options,
                                  const testdata::ParameterChoices& choices);

/// The job that write_test_case leaves in a folder. Only its files are set.
RegisterArguments test_case_files(const fs::path& folder, bool bent);

}  // namespace voxwarp::cli
