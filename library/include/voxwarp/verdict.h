#pragma once

namespace voxwarp {

/// Whether a registration worked, by evidence that its metric did not optimise. docs/verdict.md has the
/// method, and how often it is wrong.
enum class Verdict {
  ok,
  doubtful,  ///< Look at the result before using it.
  failed,
};

}  // namespace voxwarp
