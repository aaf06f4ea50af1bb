cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

find_package(voxwarp REQUIRED)
add_executable(use_modules use_modules.cpp)
target_link_libraries(use_modules PRIVATE voxwarp::voxwarp)
# The test says where the library is, through LD_LIBRARY_PATH.
set_target_properties(use_modules PROPERTIES SKIP_BUILD_RPATH ON)
