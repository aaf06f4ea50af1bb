option(VOXWARP_INSTALL "Add voxwarp to cmake --install" ${PROJECT_IS_TOP_LEVEL})
if(NOT PROJECT_IS_TOP_LEVEL)
  include(${CMAKE_CURRENT_LIST_DIR}/subproject.cmake)
endif()

# Compiler settings for every target of the project.
function(voxwarp_settings target)
  # Parsing Eigen and the standard library takes most of a file's time, in g++ and in clang-tidy alike.
  # Files of one target are therefore compiled together, and their private names must differ.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${VOXWARP_GROUP})
  # Without -ffp-contract=off, g++ fuses multiplies and adds as inlining allows, and digits would depend on it.
  # No code reads errno or the floating-point flags, and keeping them true blocks vectorisation.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${VOXWARP_WERROR}>:-Werror>)
endfunction()

# The library of the current folder. Other folders see its include/ only if they link to it.
function(voxwarp_library name)
  add_library(voxwarp_${name} STATIC ${ARGN})
  target_include_directories(voxwarp_${name} PUBLIC include PRIVATE src)
  voxwarp_settings(voxwarp_${name})
  # They all go into the shared library, which exports the public API alone.
  set_target_properties(voxwarp_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# A library that the current folder's opens on first use, with core/platform/module.h. It must not link to the others.
function(voxwarp_module name owner)
  add_library(voxwarp_${name}_module MODULE ${ARGN})
  voxwarp_settings(voxwarp_${name}_module)
  set_target_properties(voxwarp_${name}_module PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/voxwarp)
  add_dependencies(${owner} voxwarp_${name}_module)
  set_property(GLOBAL APPEND PROPERTY VOXWARP_MODULES voxwarp_${name}_module)
endfunction()

# Turns files into NAME.inc, for the target to include. The linters can make those alone, as voxwarp_embedded.
add_custom_target(voxwarp_embedded)
function(voxwarp_embed target name)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(
    OUTPUT ${name}.inc
    COMMAND ${CMAKE_COMMAND} "-DFILES=${ARGN}" -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/${name}.inc -P ${script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${ARGN} ${script}
    VERBATIM)
  add_custom_target(voxwarp_${name} DEPENDS ${name}.inc)
  add_dependencies(${target} voxwarp_${name})
  add_dependencies(voxwarp_embedded voxwarp_${name})
endfunction()
