voxwarp_test(registration
  SOURCES ../backends/fixture.cpp ants_sweeps_test.cpp ants_test.cpp
    components_test.cpp dense_test.cpp device_choice_test.cpp device_test.cpp edges_test.cpp engine_test.cpp
    hard_pairs_test.cpp host_test.cpp jobs.cpp lattice_test.cpp linear_start_test.cpp
    plan_test.cpp preset_test.cpp pyramid_test.cpp recovery_test.cpp refusal_test.cpp scenes.cpp search_test.cpp series_test.cpp
    step_size_test.cpp verdict_test.cpp warp_test.cpp xray_test.cpp
  LIBRARIES voxwarp_cpu voxwarp_reference voxwarp_registration voxwarp_testdata TBB::tbb)
target_include_directories(registration_tests PRIVATE ${PROJECT_SOURCE_DIR}/registration/src)
# It uses mostly the same OpenCL programs, and then finds them in the cache.
set_tests_properties(registration PROPERTIES DEPENDS backends)
