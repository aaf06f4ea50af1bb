voxwarp_find_itk(ITKCommon ITKTransform ITKDisplacementField ITKMesh ITKIOImageBase)

add_library(voxwarp_itk INTERFACE)
add_library(voxwarp::itk ALIAS voxwarp_itk)
set_target_properties(voxwarp_itk PROPERTIES EXPORT_NAME itk)
target_compile_features(voxwarp_itk INTERFACE cxx_std_17)
target_include_directories(voxwarp_itk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(voxwarp_itk INTERFACE voxwarp_library)
# An installed tree takes the ITK of the program that uses it, so this one's is not exported.
target_include_directories(voxwarp_itk SYSTEM INTERFACE "$<BUILD_INTERFACE:${ITK_INCLUDE_DIRS}>")
target_link_libraries(voxwarp_itk INTERFACE "$<BUILD_INTERFACE:${ITK_LIBRARIES}>")

# `voxwarp bench` runs this for its ITK rows.
set(bench_source ${PROJECT_SOURCE_DIR}/tools/bench/itk_program.cpp)
add_executable(voxwarp_bench_itk ${bench_source})
voxwarp_settings(voxwarp_bench_itk)
voxwarp_includes_itk(${bench_source})
target_link_libraries(voxwarp_bench_itk PRIVATE voxwarp::itk)
set_target_properties(voxwarp_bench_itk PROPERTIES
  OUTPUT_NAME bench-itk RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/voxwarp)
