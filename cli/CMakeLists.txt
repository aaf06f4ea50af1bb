find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(voxwarp
  src/arguments.cpp
  src/bench/bench.cpp
  src/bench/chart.cpp
  src/bench/json.cpp
  src/bench/parts.cpp
  src/bench/process.cpp
  src/bench/ray_rows.cpp
  src/bench/table.cpp
  src/console.cpp
  src/convert.cpp
  src/demo.cpp
  src/devices.cpp
  src/dropin/elastix_log.cpp
  src/dropin/elastix_words.cpp
  src/dropin/program.cpp
  src/dropin/texts.cpp
  src/dry_run.cpp
  src/file_names.cpp
  src/flags.cpp
  src/growing_file.cpp
  src/image_input.cpp
  src/image_output.cpp
  src/main.cpp
  src/page/input_record.cpp
  src/page/page.cpp
  src/page/planes.cpp
  src/point_set.cpp
  src/project.cpp
  src/register/iteration_table.cpp
  src/register/job.cpp
  src/register/recorder.cpp
  src/register/register.cpp
  src/register/scoring.cpp
  src/register/spool.cpp
  src/register/transform_files.cpp
  src/run.cpp
  src/series/files.cpp
  src/series/job.cpp
  src/series/register.cpp
  src/series/transform.cpp
  src/summary_json.cpp
  src/summary_text.cpp
  src/test_case.cpp
  src/transform.cpp
  src/transform_input.cpp)
voxwarp_settings(voxwarp)
voxwarp_embed(voxwarp page_files src/page/page.css src/page/page.html src/page/page.js)
target_include_directories(voxwarp PRIVATE src ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(voxwarp PRIVATE VOXWARP_VERSION="${PROJECT_VERSION}")
target_link_libraries(voxwarp PRIVATE
  voxwarp_api voxwarp_testdata CLI11::CLI11 nlohmann_json::nlohmann_json)

# elastix and transformix are voxwarp under other names. Their folder is their own, so that they never shadow the real
# ones unasked, and is called bin, because some wrappers take the folder above it.
set(drop_in_folder ${PROJECT_BINARY_DIR}/libexec/voxwarp/bin)
file(MAKE_DIRECTORY ${drop_in_folder})
foreach(name elastix transformix)
  file(CREATE_LINK ../../../bin/voxwarp ${drop_in_folder}/${name} SYMBOLIC)
endforeach()
