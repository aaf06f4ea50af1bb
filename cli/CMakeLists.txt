find_package(CLI11 2.1 REQUIRED)

# It sees the public headers alone, and the program links the shared library, which exports nothing else.
add_library(voxwarp_cli STATIC
  src/commands/arguments.cpp
  src/commands/commands.cpp
  src/commands/flags.cpp
  src/commands/worker.cpp
  src/console.cpp
  src/dialects/ants/apply_transforms.cpp
  src/dialects/ants/command_line.cpp
  src/dialects/ants/point_table.cpp
  src/dialects/ants/program.cpp
  src/dialects/ants/registration.cpp
  src/dialects/ants/shared_flags.cpp
  src/dialects/ants/texts.cpp
  src/dialects/elastix/elastix_log.cpp
  src/dialects/elastix/elastix_words.cpp
  src/dialects/elastix/program.cpp
  src/dialects/elastix/texts.cpp)
voxwarp_settings(voxwarp_cli)
target_include_directories(voxwarp_cli PUBLIC src ${PROJECT_SOURCE_DIR}/library/include)
target_link_libraries(voxwarp_cli PRIVATE CLI11::CLI11 fmt::fmt)

add_executable(voxwarp src/main.cpp)
voxwarp_settings(voxwarp)
target_link_libraries(voxwarp PRIVATE voxwarp_cli voxwarp::voxwarp)
set_target_properties(voxwarp PROPERTIES INSTALL_RPATH $ORIGIN/../lib)

# elastix and transformix are voxwarp under other names. Their folder is their own, so that they never shadow the real
# ones unasked, and is called bin, because some wrappers take the folder above it.
set(drop_in_folder ${PROJECT_BINARY_DIR}/libexec/voxwarp/bin)
file(MAKE_DIRECTORY ${drop_in_folder})
foreach(name elastix transformix)
  file(CREATE_LINK ../../../bin/voxwarp ${drop_in_folder}/${name} SYMBOLIC)
endforeach()

# So are these programs of ANTs.
set(ants_folder ${PROJECT_BINARY_DIR}/libexec/voxwarp/ants)
file(MAKE_DIRECTORY ${ants_folder})
foreach(name antsRegistration antsApplyTransforms antsApplyTransformsToPoints PrintHeader)
  file(CREATE_LINK ../../../bin/voxwarp ${ants_folder}/${name} SYMBOLIC)
endforeach()
