#pragma once

#include <string>
#include <vector>

#include "core/stopwatch.h"

namespace voxwarp {

/// Nested wall-clock timers for one thread. Entering a name again, under the same parent, adds to it.
class Timers {
 public:
  struct Entry {
    std::string name;
    double seconds = 0;
    std::vector<Entry> children;
  };

  class Scope {
   public:
    Scope(Timers& timers, const std::string& name);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Timers& timers_;
    Stopwatch clock_;
  };

  const std::vector<Entry>& entries() const { return root_.children; }
  /// The timers that have no children, added up by name, in the order in which they first ran.
  std::vector<Entry> phases() const;

 private:
  Entry& current();

  Entry root_;
  std::vector<std::size_t> path_;
};

}  // namespace voxwarp
