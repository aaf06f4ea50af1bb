# The scalar reference, with the builders of the inputs on which it judges.
add_library(voxwarp_reference STATIC dense.cpp links.cpp metric.cpp rigidity.cpp raster.cpp rays.cpp series.cpp similarity.cpp syn.cpp transform.cpp ../support/builders.cpp)
target_include_directories(voxwarp_reference PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(voxwarp_reference PUBLIC voxwarp_core)
target_compile_options(voxwarp_reference PRIVATE -O2)
voxwarp_settings(voxwarp_reference)

voxwarp_test(reference SOURCES reference_test.cpp LIBRARIES voxwarp_reference)
