#pragma once

namespace voxwarp {

/// Whether a registration worked, by evidence that its metric did not optimise. docs/verdict.md has the
/// method, and how often it is wrong.
enum class Verdict {
  ok,
  doubtful,  ///< Look at the result before using it.
  failed,
};

constexpr const char* verdict_name(Verdict verdict) {
  return verdict == Verdict::ok ? "ok" : verdict == Verdict::doubtful ? "doubtful" : "failed";
}

}  // namespace voxwarp
