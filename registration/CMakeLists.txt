# The option types alone, for the code that reads parameter files.
add_library(voxwarp_options INTERFACE)
target_include_directories(voxwarp_options INTERFACE include)
target_link_libraries(voxwarp_options INTERFACE voxwarp_core)

voxwarp_library(registration
  src/agreement.cpp
  src/comparison.cpp
  src/descent_loop.cpp
  src/device_choice.cpp
  src/direct_search.cpp
  src/dispatcher.cpp
  src/engine.cpp
  src/evidence.cpp
  src/evolution.cpp
  src/host_memory.cpp
  src/jacobian_statistics.cpp
  src/kept_images.cpp
  src/lattice.cpp
  src/level.cpp
  src/level_costs.cpp
  src/level_rule.cpp
  src/level_shape.cpp
  src/line_search.cpp
  src/linear_start.cpp
  src/link_jacobian.cpp
  src/outline.cpp
  src/preconditioner.cpp
  src/projection.cpp
  src/pyramid.cpp
  src/ray_level.cpp
  src/ray_scene.cpp
  src/residual.cpp
  src/search.cpp
  src/series/frames.cpp
  src/series/level.cpp
  src/series/motion.cpp
  src/series/shape.cpp
  src/series/stage.cpp
  src/series/verdict.cpp
  src/stage.cpp
  src/step_size.cpp
  src/suitability.cpp
  src/survey.cpp
  src/thumbnail.cpp
  src/timers.cpp
  src/verdict.cpp
  src/views.cpp
  src/warp.cpp
  src/preset/dense.cpp
  src/preset/dense_level.cpp
  src/preset/dense_pyramid.cpp
  src/preset/linearity.cpp
  src/preset/pose_score.cpp
  src/preset/pose_search.cpp
  src/preset/preset.cpp
  src/preset/rasters.cpp
  src/preset/scene.cpp
  src/preset/stages.cpp
  src/preset/unfold.cpp
  src/preset/witness.cpp)
target_link_libraries(voxwarp_registration PUBLIC voxwarp_core voxwarp_opencl PRIVATE voxwarp_cpu)

# Of ITK, only the numerics that elastix's own Simplex comes from.
include(../io/find_itk.cmake)
voxwarp_find_itk(ITKVNL)
target_include_directories(voxwarp_registration SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_link_libraries(voxwarp_registration PRIVATE ${ITK_LIBRARIES})
