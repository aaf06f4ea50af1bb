find_package(nlohmann_json 3.9 REQUIRED)

voxwarp_test(cli
  SOURCES bench_test.cpp convert_test.cpp devices_test.cpp drop_in_test.cpp failure_test.cpp fixture.cpp folder_test.cpp
    memory_test.cpp microscopy_test.cpp preset_test.cpp process.cpp project_test.cpp register_test.cpp results_test.cpp series_test.cpp transform_list_test.cpp transform_test.cpp
    values_test.cpp verdict_test.cpp
  LIBRARIES voxwarp_exchange voxwarp_io voxwarp_params voxwarp_reference voxwarp_testdata nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE VOXWARP_PROGRAM="$<TARGET_FILE:voxwarp>"
  VOXWARP_DROP_IN_FOLDER="${PROJECT_BINARY_DIR}/libexec/voxwarp/bin")
add_dependencies(cli_tests voxwarp)
