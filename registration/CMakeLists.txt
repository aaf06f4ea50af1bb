# The option types alone, for the code that reads parameter files.
add_library(voxwarp_options INTERFACE)
target_include_directories(voxwarp_options INTERFACE include)
target_link_libraries(voxwarp_options INTERFACE voxwarp_core)

voxwarp_library(registration
  src/agreement.cpp
  src/descent_loop.cpp
  src/device_choice.cpp
  src/dispatcher.cpp
  src/engine.cpp
  src/evidence.cpp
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
  src/pyramid.cpp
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
  src/preset/pose_score.cpp
  src/preset/pose_search.cpp
  src/preset/preset.cpp
  src/preset/rasters.cpp
  src/preset/scene.cpp
  src/preset/stages.cpp
  src/preset/unfold.cpp
  src/preset/witness.cpp)
target_link_libraries(voxwarp_registration PUBLIC voxwarp_core voxwarp_opencl PRIVATE voxwarp_cpu)
