# find_package(voxwarp [COMPONENTS itk]) defines:
#
#   voxwarp::voxwarp   The library. It needs no other development package.
#   voxwarp::itk       The filters for ITK pipelines, with the headers and libraries of ITK that they use.
#
# ITK is looked for only if the component is named, or if a target links voxwarp::itk.

if(CMAKE_VERSION VERSION_LESS 3.19)
  set(voxwarp_FOUND FALSE)
  set(voxwarp_NOT_FOUND_MESSAGE "voxwarp needs CMake 3.19 or later.")
  return()
endif()
cmake_policy(VERSION 3.19...3.25)

# Debian's /lib is a link to /usr/lib, and has no include folder beside it.
get_filename_component(_voxwarp_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_voxwarp_folder}/voxwarp-targets.cmake")
include("${_voxwarp_folder}/voxwarp-itk.cmake")
unset(_voxwarp_folder)

foreach(_voxwarp_component IN LISTS voxwarp_FIND_COMPONENTS)
  if(_voxwarp_component STREQUAL "itk")
    enable_language(C)  # ITK's package compiles C to examine HDF5.
    _voxwarp_attach_itk(voxwarp_itk_FOUND)
    set(_voxwarp_reason "voxwarp::itk needs ITK 5.2 or later. Set ITK_DIR to the folder of ITKConfig.cmake.")
  else()
    set(voxwarp_${_voxwarp_component}_FOUND FALSE)
    set(_voxwarp_reason "voxwarp has no component ${_voxwarp_component}; its only one is itk.")
  endif()
  if(voxwarp_FIND_REQUIRED_${_voxwarp_component} AND NOT voxwarp_${_voxwarp_component}_FOUND)
    set(voxwarp_FOUND FALSE)
    set(voxwarp_NOT_FOUND_MESSAGE "${_voxwarp_reason}")
  endif()
endforeach()
unset(_voxwarp_reason)
