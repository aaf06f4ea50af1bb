# Sets ITK_LIBRARIES and ITK_INCLUDE_DIRS to the modules named, and those that they need. All of ITK, GDCM and
# HDF5 above all, would add 60 ms to every start.
macro(voxwarp_find_itk)
  # ITK's package file looks at every module it has, and reports on those that are not used here.
  set(CMAKE_MESSAGE_LOG_LEVEL WARNING)
  find_package(ITK 5.2 REQUIRED COMPONENTS ${ARGN})
  unset(CMAKE_MESSAGE_LOG_LEVEL)
endmacro()

# Lets clang and clang-tidy parse sources that include ITK's C++ headers.
function(voxwarp_includes_itk)
  set_source_files_properties(${ARGN} PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON  # ITK brings its own Eigen.
    COMPILE_OPTIONS "-include;${CMAKE_CURRENT_FUNCTION_LIST_DIR}/src/formats/itk/itk_with_clang.h")
endfunction()
