# The core and the CPU back end alone, with their tests, for `./dev test-arm` to cross-compile. The rest of the project
# has no code of its own for any processor, and needs many more libraries.
cmake_minimum_required(VERSION 3.25)
project(voxwarp_on_arm LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(VOXWARP_GROUP 0)
set(VOXWARP_OPENCL OFF)
cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
include(${PROJECT_SOURCE_DIR}/cmake/targets.cmake)
include(${PROJECT_SOURCE_DIR}/tests/voxwarp_test.cmake)

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt 9 REQUIRED)
find_package(TBB REQUIRED)

foreach(folder core cpu opencl)
  add_subdirectory(${PROJECT_SOURCE_DIR}/${folder} libraries/${folder})
endforeach()
foreach(folder reference core backends)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/${folder} ${folder})
endforeach()
