find_package(GTest REQUIRED)

# One test program a folder; ctest runs each as a whole, because opening an OpenCL device is slow.
function(voxwarp_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${arg_SOURCES})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_tests PRIVATE -O1)
  voxwarp_settings(${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()
