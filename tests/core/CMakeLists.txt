voxwarp_test(core
  SOURCES filter_test.cpp image_test.cpp links_test.cpp planner_test.cpp sampler_test.cpp transform_test.cpp
  LIBRARIES voxwarp_reference)
