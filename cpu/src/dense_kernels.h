// The inner loops of dense registration, compiled once for each instruction set.
#pragma once

#include "core/algebra.h"
#include "kernels.h"

namespace voxwarp::cpu {

struct OperatorJob {
  Operator what;
  int dimension;
  VolumeView shape;    ///< Without voxels.
  std::int64_t pitch;  ///< From one channel to the next.
  std::array<float*, kMaxOperands> operands;
  portable::float4 constants;
};

/// Applies an operator to the rows from `begin` to before `end`.
using Operate = void (*)(const OperatorJob& job, std::int64_t begin, std::int64_t end);

Operate operate_for(const std::string& instruction_set);

}  // namespace voxwarp::cpu
