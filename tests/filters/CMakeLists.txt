voxwarp_find_itk(ITKIOMeta ITKIOTransformInsightLegacy)

# One file, unoptimised: each would instantiate ITK's templates again, which takes longer than running them.
voxwarp_test(filters SOURCES filters_test.cpp LIBRARIES voxwarp::itk ${ITK_LIBRARIES})
target_include_directories(filters_tests SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
set_target_properties(filters_tests PROPERTIES CXX_STANDARD 17)  # The least that the headers need.
voxwarp_includes_itk(filters_test.cpp)
set_property(SOURCE filters_test.cpp APPEND PROPERTY COMPILE_OPTIONS -O0)

add_dependencies(cli_tests voxwarp_bench_itk)
