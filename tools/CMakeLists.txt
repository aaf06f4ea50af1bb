find_package(nlohmann_json 3.9 REQUIRED)

# `voxwarp bench` and `voxwarp demo` run this. Unlike the program, it may reach inside the library. It lies one
# folder below the top of the tree, as the program does, and so finds the same modules.
add_executable(voxwarp_tools
  bench/ants_rows.cpp bench/batch_row.cpp
  bench/bench.cpp bench/chart.cpp bench/json.cpp bench/parts.cpp bench/process.cpp bench/ray_rows.cpp bench/table.cpp
  demo/demo.cpp demo/test_case.cpp main.cpp ${PROJECT_SOURCE_DIR}/library/src/version.cpp)
target_compile_definitions(voxwarp_tools PRIVATE VOXWARP_VERSION="${PROJECT_VERSION}")
voxwarp_settings(voxwarp_tools)
target_include_directories(voxwarp_tools PRIVATE . ${PROJECT_SOURCE_DIR}/library/src)
target_link_libraries(voxwarp_tools PRIVATE voxwarp_cli voxwarp_api voxwarp_testdata nlohmann_json::nlohmann_json)
set_target_properties(voxwarp_tools PROPERTIES
  OUTPUT_NAME voxwarp-tools RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_dependencies(voxwarp voxwarp_tools)
