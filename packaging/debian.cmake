# The settings with which cpack makes a Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
# Otherwise the folders of the package would follow the umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_PACKAGE_VENDOR voxwarp)
set(CPACK_PACKAGE_CONTACT voxwarp)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "image registration from elastix's parameter files")
set(CPACK_PACKAGE_DESCRIPTION [[
voxwarp registers 2D and 3D images on the CPU or an OpenCL device.

This package holds the program, the C++ library and its ITK filters. The
stand-ins for elastix and transformix are in /usr/libexec/voxwarp/bin, and
those for ANTs in /usr/libexec/voxwarp/ants.]])

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libinsighttoolkit5-dev)
if(VOXWARP_OPENCL)
  # The loader is opened at run time, and the CPU serves without it.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ocl-icd-libopencl1 | libopencl1")
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", opencl-icd")
endif()

include(CPack)
