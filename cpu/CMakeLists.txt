find_package(hwy REQUIRED)

voxwarp_library(cpu
  src/algebra.cpp
  src/cpu_backend.cpp
  src/dense_kernels.cpp
  src/descent.cpp
  src/filter.cpp
  src/kernels.cpp
  src/metric.cpp
  src/ray_caster.cpp
  src/resampler.cpp
  src/rigidity.cpp
  src/series_metric.cpp
  src/sweep_kernels.cpp
  src/sweeper.cpp
  src/tiled_filter.cpp)
target_link_libraries(voxwarp_cpu PUBLIC voxwarp_core PRIVATE hwy::hwy)
# These include themselves.
set_source_files_properties(src/dense_kernels.cpp src/kernels.cpp src/sweep_kernels.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
