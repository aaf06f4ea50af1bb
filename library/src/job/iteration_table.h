#pragma once

#include <map>

#include "registration/engine.h"

namespace voxwarp::library {

/// The text of IterationInfo: the columns that elastix has for an optimiser, in its order. Those that voxwarp
/// does not measure hold "nan", so that the others keep their places.
class IterationTable {
 public:
  explicit IterationTable(const LevelOptions& level);

  std::string heading() const;
  std::string format(std::span<const IterationRow> rows) const;

 private:
  enum class Cell { number, value, term, time, step, gradient, milliseconds, phase, unmeasured };
  struct Column {
    Cell cell;
    std::size_t term = 0;
  };

  std::map<std::string, Column> columns_;  ///< elastix sorts them by name too.
};

}  // namespace voxwarp::library
