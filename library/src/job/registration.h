#pragma once

#include "contents.h"

namespace voxwarp::library {

/// Writes the results of a job whose only step is a preset, as if that had `found` this chain.
Result run_with_chain(Context& context, const Job& job, const Chain& found, Observer* observer);

}  // namespace voxwarp::library
