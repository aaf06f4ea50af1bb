cmake_minimum_required(VERSION 3.25)
project(voxwarp VERSION 0.2.0 LANGUAGES C CXX)

option(VOXWARP_OPENCL "Build the OpenCL back end" ON)
option(VOXWARP_PYTHON "Build the Python extension" OFF)
option(VOXWARP_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(VOXWARP_WERROR "Treat compiler warnings as errors" OFF)
set(VOXWARP_GROUP 12 CACHE STRING "How many files of a target are compiled together; 0 for all")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/targets.cmake)

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt 9 REQUIRED)
find_package(TBB REQUIRED)

foreach(folder core cpu opencl registration io exchange params library testdata cli tools filters)
  add_subdirectory(${folder})
endforeach()

if(VOXWARP_PYTHON)
  add_subdirectory(python)
endif()

if(VOXWARP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

add_subdirectory(packaging)
