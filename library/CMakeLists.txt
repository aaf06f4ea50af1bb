find_package(nlohmann_json REQUIRED)

# The public API. The program links this archive; everyone else gets the shared library.
voxwarp_library(api
  src/context.cpp src/geometry.cpp src/image_view.cpp src/machine.cpp src/projector.cpp src/result_folder.cpp
  src/series_call.cpp src/stage.cpp src/stored_image.cpp src/transform.cpp src/transform_bytes.cpp)
target_include_directories(voxwarp_api PUBLIC internal)
target_link_libraries(voxwarp_api PUBLIC voxwarp_exchange voxwarp_io voxwarp_params voxwarp_registration
  PRIVATE nlohmann_json::nlohmann_json)

add_library(voxwarp_library SHARED src/version.cpp)
add_library(voxwarp::voxwarp ALIAS voxwarp_library)
voxwarp_settings(voxwarp_library)
set_target_properties(voxwarp_library PROPERTIES
  OUTPUT_NAME voxwarp EXPORT_NAME voxwarp CXX_VISIBILITY_PRESET hidden
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_definitions(voxwarp_library PRIVATE VOXWARP_VERSION="${PROJECT_VERSION}")
target_compile_features(voxwarp_library INTERFACE cxx_std_17)
target_include_directories(voxwarp_library PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(voxwarp_library PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,voxwarp_api>")
