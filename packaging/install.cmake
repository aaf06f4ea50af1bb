# The installed tree. Its folders are fixed, and those of the build tree, because the parts find each other by
# relative paths.
include(CMakePackageConfigHelpers)

get_property(modules GLOBAL PROPERTY VOXWARP_MODULES)
set(binaries voxwarp voxwarp_library voxwarp_tools voxwarp_bench_itk ${modules})

install(TARGETS voxwarp RUNTIME DESTINATION bin)
install(TARGETS voxwarp_library EXPORT voxwarp LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(TARGETS ${modules} LIBRARY DESTINATION lib/voxwarp)
install(DIRECTORY ${PROJECT_BINARY_DIR}/libexec/voxwarp/bin ${PROJECT_BINARY_DIR}/libexec/voxwarp/ants
  DESTINATION libexec/voxwarp)
install(TARGETS voxwarp_tools RUNTIME DESTINATION libexec)
install(TARGETS voxwarp_bench_itk RUNTIME DESTINATION libexec/voxwarp)
set_target_properties(voxwarp_bench_itk PROPERTIES INSTALL_RPATH $ORIGIN/../../lib)
# Libraries outside the system's folders, such as those of a conda environment, are found where they were linked.
set_target_properties(${binaries} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

add_custom_target(voxwarp_installable)
add_dependencies(voxwarp_installable ${binaries})

install(DIRECTORY ${PROJECT_SOURCE_DIR}/library/include/ DESTINATION include)
# Some of these have the names of elastix's headers. Only programs that link voxwarp::itk see them.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/filters/include/ DESTINATION include/voxwarp-itk)

install(EXPORT voxwarp NAMESPACE voxwarp:: FILE voxwarp-targets.cmake DESTINATION lib/cmake/voxwarp)
write_basic_package_version_file(voxwarp-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES voxwarp-config.cmake voxwarp-itk.cmake ${CMAKE_CURRENT_BINARY_DIR}/voxwarp-config-version.cmake
  DESTINATION lib/cmake/voxwarp)

configure_file(voxwarp.1.in voxwarp.1 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/voxwarp.1 DESTINATION share/man/man1)
install(FILES completion/voxwarp.bash RENAME voxwarp DESTINATION share/bash-completion/completions)
install(FILES completion/voxwarp.zsh RENAME _voxwarp DESTINATION share/zsh/site-functions)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  DESTINATION share/doc/voxwarp)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION share/doc/voxwarp
  PATTERN build EXCLUDE)
