voxwarp_test(backends
  SOURCES algebra_test.cpp descent_test.cpp fixture.cpp metric_test.cpp ray_caster_test.cpp resampler_test.cpp rigidity_test.cpp series_test.cpp threads_test.cpp transfer_test.cpp volume_test.cpp
  LIBRARIES voxwarp_cpu voxwarp_opencl voxwarp_reference TBB::tbb)
set_tests_properties(backends PROPERTIES COST 100)  # Building OpenCL programs takes longest, so it starts first.
