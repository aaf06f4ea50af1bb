voxwarp_test(backends
  SOURCES descent_test.cpp fixture.cpp metric_test.cpp resampler_test.cpp threads_test.cpp volume_test.cpp
  LIBRARIES voxwarp_cpu voxwarp_reference TBB::tbb)
if(TARGET voxwarp_opencl)
  target_link_libraries(backends_tests PRIVATE voxwarp_opencl)
  set_source_files_properties(fixture.cpp PROPERTIES COMPILE_DEFINITIONS VOXWARP_OPENCL)
endif()
