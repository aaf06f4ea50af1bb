# The option types alone, for the code that reads parameter files.
add_library(voxwarp_options INTERFACE)
target_include_directories(voxwarp_options INTERFACE include)
target_link_libraries(voxwarp_options INTERFACE voxwarp_core)

voxwarp_library(registration
  src/ants/comparison.cpp
  src/ants/intensities.cpp
  src/ants/level.cpp
  src/ants/level_grid.cpp
  src/ants/linear_level.cpp
  src/ants/outline.cpp
  src/ants/regulariser.cpp
  src/ants/stages.cpp
  src/ants/syn_level.cpp
  src/dense/discrete_search.cpp
  src/dense/fields.cpp
  src/dense/force.cpp
  src/dense/images.cpp
  src/dense/level.cpp
  src/dense/stage.cpp
  src/dense/unfold.cpp
  src/edges/edge_map.cpp
  src/edges/edge_match.cpp
  src/edges/fourier.cpp
  src/edges/linear_fit.cpp
  src/edges/shift_search.cpp
  src/edges/thumbnail.cpp
  src/level/field_of_view.cpp
  src/level/image_statistics.cpp
  src/level/lattice.cpp
  src/level/level.cpp
  src/level/level_costs.cpp
  src/level/level_rule.cpp
  src/level/level_shape.cpp
  src/level/linear_start.cpp
  src/level/preparation.cpp
  src/level/pyramid.cpp
  src/level/views.cpp
  src/optimisers/descent_loop.cpp
  src/optimisers/direct_search.cpp
  src/optimisers/evolution.cpp
  src/optimisers/jacobian_statistics.cpp
  src/optimisers/line_search.cpp
  src/optimisers/link_jacobian.cpp
  src/optimisers/preconditioner.cpp
  src/optimisers/search.cpp
  src/optimisers/step_size.cpp
  src/preset/alignment.cpp
  src/preset/cross_validation.cpp
  src/preset/deformation.cpp
  src/preset/guide_labels.cpp
  src/preset/inputs.cpp
  src/preset/landmark_fit.cpp
  src/preset/linearity.cpp
  src/preset/motion.cpp
  src/preset/pose_search.cpp
  src/preset/preset.cpp
  src/preset/rival_measures.cpp
  src/preset/route.cpp
  src/preset/stages.cpp
  src/preset/validation.cpp
  src/run/cost_model.cpp
  src/run/device_choice.cpp
  src/run/dispatcher.cpp
  src/run/engine.cpp
  src/run/host_memory.cpp
  src/run/kept_images.cpp
  src/run/measured_costs.cpp
  src/run/outline.cpp
  src/run/run_log.cpp
  src/run/stage.cpp
  src/run/suitability.cpp
  src/run/timers.cpp
  src/series/frames.cpp
  src/series/level.cpp
  src/series/motion.cpp
  src/series/sections.cpp
  src/series/shape.cpp
  src/series/stage.cpp
  src/series/verdict.cpp
  src/verdict/agreement.cpp
  src/verdict/evidence.cpp
  src/verdict/survey.cpp
  src/verdict/verdict.cpp
  src/verdict/volume_change.cpp
  src/warp/background.cpp
  src/warp/rasters.cpp
  src/warp/residual.cpp
  src/warp/tensors.cpp
  src/warp/turning.cpp
  src/warp/warp.cpp
  src/xray/comparison.cpp
  src/xray/projection.cpp
  src/xray/ray_level.cpp
  src/xray/ray_scene.cpp)
target_link_libraries(voxwarp_registration PUBLIC voxwarp_core voxwarp_opencl PRIVATE voxwarp_cpu)

# Of ITK, only the numerics that elastix's own Simplex comes from.
include(../io/find_itk.cmake)
voxwarp_find_itk(ITKVNL)
target_include_directories(voxwarp_registration SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_link_libraries(voxwarp_registration PRIVATE ${ITK_LIBRARIES})
