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
# These include themselves, once for each instruction set.
set(kernel_sources src/dense_kernels.cpp src/kernels.cpp src/sweep_kernels.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Highway's NEON asks for the cryptographic extension by a pragma, which g++ does not apply to implicit constructors.
# The kernels use none of its instructions, so they still run on a processor without it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS -march=armv8-a+crypto)
endif()
