# cmake -S examples -B examples/build -DCMAKE_PREFIX_PATH=WHERE_VOXWARP_IS && cmake --build examples/build
cmake_minimum_required(VERSION 3.20)
project(voxwarp_examples LANGUAGES CXX)

find_package(voxwarp 0.1 REQUIRED OPTIONAL_COMPONENTS itk)

add_executable(plain_arrays plain_arrays.cpp)
target_link_libraries(plain_arrays PRIVATE voxwarp::voxwarp)

add_executable(atlas atlas.cpp)
target_link_libraries(atlas PRIVATE voxwarp::voxwarp)

if(voxwarp_itk_FOUND)
  # ITK's readers and writers know the formats that are named here.
  find_package(ITK REQUIRED COMPONENTS ITKIOMeta ITKIONIFTI ITKIONRRD)
  include(${ITK_USE_FILE})
  add_executable(itk_pipeline itk_pipeline.cpp)
  target_link_libraries(itk_pipeline PRIVATE voxwarp::itk ${ITK_LIBRARIES})
endif()
