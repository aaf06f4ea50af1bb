find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(voxwarp_extension NB_SUPPRESS_WARNINGS
  src/bind_ants.cpp
  src/bind_context.cpp src/bind_images.cpp src/bind_job.cpp src/bind_projector.cpp src/bind_transform.cpp src/module.cpp)
voxwarp_settings(voxwarp_extension)
target_link_libraries(voxwarp_extension PRIVATE voxwarp::voxwarp)
set_target_properties(voxwarp_extension PROPERTIES OUTPUT_NAME _core INSTALL_RPATH $ORIGIN/lib)
# nanobind's own files are not ours to lint, and only pass calls on.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(nanobind-static PRIVATE -O1)

get_property(modules GLOBAL PROPERTY VOXWARP_MODULES)
add_dependencies(voxwarp_extension voxwarp ${modules})

# The compiled part of a wheel. The program, the library and its modules lie as in any installed tree, but a wheel
# can hold no links.
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS voxwarp_extension LIBRARY DESTINATION voxwarp ${in_wheel})
install(TARGETS voxwarp RUNTIME DESTINATION voxwarp/bin ${in_wheel})
install(TARGETS voxwarp_tools RUNTIME DESTINATION voxwarp/libexec ${in_wheel})
install(TARGETS ${modules} LIBRARY DESTINATION voxwarp/lib/voxwarp ${in_wheel})
install(PROGRAMS $<TARGET_FILE:voxwarp_library> RENAME $<TARGET_SONAME_FILE_NAME:voxwarp_library>
  DESTINATION voxwarp/lib ${in_wheel})
