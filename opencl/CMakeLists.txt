if(NOT VOXWARP_OPENCL)
  voxwarp_library(opencl src/absent.cpp src/cache_folder.cpp src/metric_variant.cpp)
  target_link_libraries(voxwarp_opencl PUBLIC voxwarp_core)
  return()
endif()

find_path(OPENCL_HPP_INCLUDE_DIR CL/opencl.hpp REQUIRED)

voxwarp_library(opencl
  src/algebra.cpp
  src/cache_folder.cpp
  src/descent.cpp
  src/device.cpp
  src/device_list.cpp
  src/driver.cpp
  src/filter.cpp
  src/filter_pass.cpp
  src/hidden_drivers.cpp
  src/memory.cpp
  src/metric.cpp
  src/metric_variant.cpp
  src/opencl_backend.cpp
  src/program_cache.cpp
  src/program_store.cpp
  src/programs.cpp
  src/queue.cpp
  src/ray_caster.cpp
  src/resampler.cpp
  src/rigidity.cpp
  src/series_metric.cpp
  src/sweeper.cpp
  src/volume.cpp
  src/voxel_transfer.cpp)
target_include_directories(voxwarp_opencl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(voxwarp_opencl SYSTEM PRIVATE ${OPENCL_HPP_INCLUDE_DIR})
target_link_libraries(voxwarp_opencl PUBLIC voxwarp_core PRIVATE ${CMAKE_DL_LIBS})

# Each kernel file, and each header that it shares with the host, becomes a string in the program.
set(portable base basis bending chain dense descent lattice linear metric ray rigidity sampling series similarity
  sweep_settings sweeps)
set(kernels cast dense_fields filter group measure pull_back quanta range resample rigidity series step sweep_batch transfer
  vectors volume voxel_batch weigh weighted)
list(TRANSFORM portable REPLACE .+ ${PROJECT_SOURCE_DIR}/core/include/core/portable/\\0.h)
list(TRANSFORM kernels REPLACE .+ kernels/\\0.cl)
voxwarp_embed(voxwarp_opencl embedded_files ${portable} ${kernels})
