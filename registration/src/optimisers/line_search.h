// The line search of More and Thuente (1994), for the strong Wolfe conditions.
#pragma once

#include <functional>

#include "registration/options.h"

namespace voxwarp {

/// A point on the line. Its value is infinite if it has none.
struct LinePoint {
  double step = 0, value = 0, slope = 0;
};

struct LineResult {
  double step = 0;  ///< The one that met both conditions, else the best that was tried. It may be 0.
  bool wolfe = false;
};

LineResult search_line(const SearchOptions& options, const LinePoint& start, double first_step,
                       const std::function<LinePoint(double)>& evaluate);

}  // namespace voxwarp
