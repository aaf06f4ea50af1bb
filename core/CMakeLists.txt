voxwarp_library(core
  src/component_fit.cpp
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
  src/platform/file.cpp
  src/platform/fork.cpp
  src/platform/locked_file.cpp
  src/platform/memory.cpp
  src/platform/module.cpp
  src/platform/process.cpp
  src/platform/sandbox.cpp
  src/platform/terminal.cpp
  src/ray_caster.cpp
  src/resample_layout.cpp
  src/rigidity.cpp
  src/sampler.cpp
  src/series.cpp
  src/series_metric.cpp
  src/text.cpp
  src/transform.cpp)
# The errors and the pixel types are public ones.
target_include_directories(voxwarp_core PUBLIC ${PROJECT_SOURCE_DIR}/library/include)
target_link_libraries(voxwarp_core PUBLIC Eigen3::Eigen fmt::fmt PRIVATE TBB::tbb ${CMAKE_DL_LIBS})
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  set_source_files_properties(src/parallel.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS VOXWARP_THREAD_SANITIZER)
endif()
