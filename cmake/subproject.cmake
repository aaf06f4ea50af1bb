# For a build inside another project, by FetchContent or add_subdirectory. All of this ends with voxwarp's folder.

# Only what the parent links is built.
if(NOT VOXWARP_INSTALL)
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# A parent without a build type would get a library that is many times slower.
if(NOT CMAKE_BUILD_TYPE)
  string(PREPEND CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS_RELEASE} ")
endif()

# Whether there is a compile_commands.json is the parent's choice.
unset(CMAKE_EXPORT_COMPILE_COMMANDS)

# Modules are opened by name.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(CMAKE_${build_type}_POSTFIX "")

# The parent's headers must not shadow ours. ITK_USE_FILE leaves some, and defines that would make every file with
# an ITK reader depend on all of the parent's formats.
get_directory_property(definitions COMPILE_DEFINITIONS)
list(FILTER definitions EXCLUDE REGEX "^ITK_.*FACTORY_REGISTER_MANAGER")
set_directory_properties(PROPERTIES COMPILE_DEFINITIONS "${definitions}" INCLUDE_DIRECTORIES "")
