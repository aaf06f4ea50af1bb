# The study behind the figures of docs/verdict.md. The test only sees that it still runs.
add_executable(verdict_study study.cpp)
target_link_libraries(verdict_study PRIVATE voxwarp_api voxwarp_testdata)
target_compile_options(verdict_study PRIVATE -O1)
voxwarp_settings(verdict_study)
add_test(NAME verdict_study COMMAND verdict_study 4)
