option(VOXWARP_FUZZ "Link the fuzzer, which needs clang" OFF)

# Every preset can compile these files, so that the linters see them; none builds them unasked.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzzer.cpp targets.cpp)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_targets PUBLIC voxwarp_exchange voxwarp_io voxwarp_params voxwarp_testdata)
voxwarp_settings(fuzz_targets)

if(VOXWARP_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
