# The tests of this folder build these files against an installed tree. They are named here so that the linters see
# them.
set(examples ${PROJECT_SOURCE_DIR}/examples)
add_library(installed_programs OBJECT EXCLUDE_FROM_ALL
  ${examples}/atlas.cpp ${examples}/itk_pipeline.cpp ${examples}/plain_arrays.cpp consumer/use_modules.cpp)
target_link_libraries(installed_programs PRIVATE voxwarp::itk)
voxwarp_includes_itk(${examples}/itk_pipeline.cpp)
voxwarp_settings(installed_programs)
set_target_properties(installed_programs PROPERTIES UNITY_BUILD OFF)
