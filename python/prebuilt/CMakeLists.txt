# Stands in for the project when ./dev makes a wheel, so that it holds the binaries of BUILT and nothing is compiled
# twice.
cmake_minimum_required(VERSION 3.25)
project(voxwarp_prebuilt NONE)

add_custom_target(voxwarp_extension)
install(SCRIPT ${BUILT}/python/cmake_install.cmake COMPONENT python)
