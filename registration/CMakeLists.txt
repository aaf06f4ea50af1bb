# The option types alone, for the code that reads parameter files.
add_library(voxwarp_options INTERFACE)
target_include_directories(voxwarp_options INTERFACE include)
target_link_libraries(voxwarp_options INTERFACE voxwarp_core)
