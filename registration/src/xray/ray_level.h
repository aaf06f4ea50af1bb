// A level of 2D/3D registration. Its executor casts the rays; the comparisons and the few parameters stay on
// the host.
#pragma once

#include "level/level.h"

namespace voxwarp {

inline bool casts_rays(const LevelShape& shape) { return shape.options.terms.front().projection.has_value(); }

/// Throws SettingError if the images or the transforms do not suit rays.
void check_ray_level(const LevelShape& shape, std::span<const PairGrids> pairs, const Chain& initial,
                     const Link& active);
Footprint ray_footprint(const LevelShape& shape, int group_size);
/// Its footprint is not set.
Operation outline_ray_level(const LevelShape& shape, const std::string& name);
/// Throws InputError if a camera misses the volume as the level starts.
void check_ray_start(const LevelJob& job, RunContext& context);

class RayCosts {
 public:
  RayCosts(const LevelJob& job, const Executor& executor);
  ~RayCosts();

  /// The back end of the iterate, the sums and the descent.
  Backend& host() const { return *host_; }
  std::unique_ptr<Metric> make(const TermGroup& group, double weight, Iterate& at) const;

 private:
  struct SharedCaster;
  class Term;

  std::unique_ptr<Backend> host_;
  std::map<const TermGroup*, std::unique_ptr<Term>> terms_;
};

}  // namespace voxwarp
