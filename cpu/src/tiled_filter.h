// A separable filter in one pass over memory. A tile of a few planes and rows is filtered along z, y and x
// while it is in the cache, and can be used there before it leaves.
#pragma once

#include <functional>

#include "kernels.h"

namespace voxwarp::cpu {

class TiledFilter {
 public:
  /// Takes the rows of the result from `begin` to before `end`, counted through all planes.
  using UseRows = std::function<void(std::int64_t begin, std::int64_t end)>;

  /// Whether the filter keeps the size, repeats the edge, and has few enough taps. A spline's prefilter
  /// mirrors, and so has the same digits whether or not it may overwrite its image.
  static bool suits(const Filter& filter);

  TiledFilter(const Kernels& kernels, const Filter& filter) : kernels_(kernels), filter_(filter) {}

  /// Filters channels that lie `pitch` floats apart. `out` must not overlap `in`. `use`, unless it is null,
  /// is called for each row once all its channels are done.
  void run(const float* in, float* out, int channels, std::int64_t pitch, const UseRows& use) const;

 private:
  const Kernels& kernels_;
  const Filter& filter_;
};

}  // namespace voxwarp::cpu
