include(voxwarp_test.cmake)

foreach(folder reference core backends kernels registration params io exchange library cli filters install fuzz)
  add_subdirectory(${folder})
endforeach()
