find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(voxwarp
  src/arguments.cpp
  src/bench/bench.cpp
  src/bench/chart.cpp
  src/bench/json.cpp
  src/bench/parts.cpp
  src/bench/process.cpp
  src/bench/table.cpp
  src/console.cpp
  src/convert.cpp
  src/demo.cpp
  src/devices.cpp
  src/dry_run.cpp
  src/main.cpp
  src/register.cpp
  src/run.cpp
  src/summary_json.cpp
  src/summary_text.cpp
  src/test_case.cpp
  src/transform.cpp)
voxwarp_settings(voxwarp)
target_compile_definitions(voxwarp PRIVATE VOXWARP_VERSION="${PROJECT_VERSION}")
target_link_libraries(voxwarp PRIVATE
  voxwarp_io voxwarp_params voxwarp_registration voxwarp_testdata CLI11::CLI11 nlohmann_json::nlohmann_json)
