voxwarp_library(core
  src/filter.cpp
  src/footprint.cpp
  src/geometry.cpp
  src/host_array.cpp
  src/inverse.cpp
  src/kernel_spline.cpp
  src/mapping.cpp
  src/mask.cpp
  src/metric_layout.cpp
  src/parallel.cpp
  src/pixel.cpp
  src/planner.cpp
  src/resample_layout.cpp
  src/rigidity.cpp
  src/sampler.cpp
  src/transform.cpp)
target_link_libraries(voxwarp_core PUBLIC Eigen3::Eigen fmt::fmt PRIVATE TBB::tbb)
