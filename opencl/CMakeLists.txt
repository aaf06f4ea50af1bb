if(NOT VOXWARP_OPENCL)
  voxwarp_library(opencl src/absent.cpp src/cache_folder.cpp)
  target_link_libraries(voxwarp_opencl PUBLIC voxwarp_core)
  return()
endif()

find_path(OPENCL_HPP_INCLUDE_DIR CL/opencl.hpp REQUIRED)

# Each kernel file, and each header that it shares with the host, becomes a string in the program.
set(portable ${PROJECT_SOURCE_DIR}/core/include/core/portable)
set(kernel_files
  ${portable}/base.h ${portable}/basis.h ${portable}/bending.h ${portable}/chain.h ${portable}/descent.h ${portable}/lattice.h
  ${portable}/linear.h ${portable}/metric.h ${portable}/rigidity.h ${portable}/sampling.h
  ${portable}/ray.h kernels/cast.cl
  ${portable}/similarity.h ${portable}/dense.h kernels/spot.cl
  ${portable}/series.h kernels/quanta.cl kernels/series.cl
  kernels/filter.cl kernels/group.cl kernels/measure.cl kernels/pull_back.cl kernels/range.cl
  kernels/resample.cl kernels/rigidity.cl kernels/vectors.cl kernels/volume.cl kernels/weigh.cl)
add_custom_command(
  OUTPUT embedded_files.inc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_files}" -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/embedded_files.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${kernel_files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)

voxwarp_library(opencl
  embedded_files.inc
  src/algebra.cpp
  src/cache_folder.cpp
  src/descent.cpp
  src/device.cpp
  src/driver.cpp
  src/filter.cpp
  src/metric.cpp
  src/opencl_backend.cpp
  src/program_cache.cpp
  src/programs.cpp
  src/ray_caster.cpp
  src/resampler.cpp
  src/rigidity.cpp
  src/series_metric.cpp
  src/volume.cpp)
target_include_directories(voxwarp_opencl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(voxwarp_opencl SYSTEM PRIVATE ${OPENCL_HPP_INCLUDE_DIR})
target_link_libraries(voxwarp_opencl PUBLIC voxwarp_core PRIVATE ${CMAKE_DL_LIBS})
