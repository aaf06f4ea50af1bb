if(VOXWARP_OPENCL)
  voxwarp_test(kernels SOURCES gpu_compile_test.cpp LIBRARIES voxwarp_opencl)
endif()
