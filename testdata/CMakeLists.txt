voxwarp_library(testdata src/parameter_text.cpp src/phantom.cpp)
target_link_libraries(voxwarp_testdata PUBLIC voxwarp_core)
