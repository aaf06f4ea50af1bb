// The sweeps of ANTs' stages, compiled once for each instruction set.
#pragma once

#include <functional>

#include "core/sweeper.h"
#include "kernels.h"

namespace voxwarp::cpu {

struct SweepJob {
  Sweep what;
  int dimension;
  VolumeView shape;    ///< Without voxels.
  std::int64_t pitch;  ///< From one channel to the next.
  std::array<float*, std::tuple_size_v<SweepOperands>> operands;
  const portable::SweepSettings* settings;
  float* row_totals;  ///< Each row's sums, and then its maxima.
  /// If set, only the rows whose first maximum is larger are made, and the totals stay as they are.
  std::optional<float> threshold;
};

struct SweepKernels {
  /// Sweeps the rows from `begin` to before `end`. A cell of `counts` has four words: what it adds to the
  /// bins from the one before it on.
  void (*sweep)(const SweepJob& job, std::int64_t begin, std::int64_t end, std::uint32_t* counts);
  /// out[x] = sum of weights[k] in[k stride + x], for a `width` of whole vectors.
  void (*weigh_rows)(const float* in, std::int64_t stride, const float* weights, int taps, std::int64_t width,
                     float* out);
};

const SweepKernels& sweep_kernels_for(const std::string& instruction_set);

/// Where a channel of an algebra's layers starts.
using ChannelFinder = std::function<float*(const Layers&, int)>;

std::unique_ptr<Sweeper> make_sweeper(const std::string& instruction_set, int dimension, const Index3& size,
                                      std::int64_t pitch, ChannelFinder find_channel);

}  // namespace voxwarp::cpu
