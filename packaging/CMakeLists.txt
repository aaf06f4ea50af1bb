if(NOT VOXWARP_INSTALL)
  return()
endif()

include(install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(debian.cmake)
endif()
