find_package(nlohmann_json REQUIRED)

# The public API. Only the benchmark and the demo link this archive; everyone else gets the shared library.
voxwarp_library(api
  src/context.cpp
  src/files.cpp
  src/geometry.cpp
  src/image_view.cpp
  src/job/ants_registration.cpp
  src/job/conversion.cpp
  src/job/dry_run.cpp
  src/job/extents.cpp
  src/job/frame_layout.cpp
  src/job/guidance.cpp
  src/job/image_input.cpp
  src/job/image_reading.cpp
  src/job/iteration_table.cpp
  src/job/landmark_checks.cpp
  src/job/point_set.cpp
  src/job/projection.cpp
  src/job/recorder.cpp
  src/job/registration.cpp
  src/job/registration_plan.cpp
  src/job/report.cpp
  src/job/resampling.cpp
  src/job/result_values.cpp
  src/job/run.cpp
  src/job/spool.cpp
  src/job/steps.cpp
  src/job/transform_input.cpp
  src/job/transform_list.cpp
  src/job/transformation.cpp
  src/machine.cpp
  src/measures/label_scores.cpp
  src/measures/scoring.cpp
  src/measures/surfaces.cpp
  src/program.cpp
  src/projector.cpp
  src/report/page.cpp
  src/report/planes.cpp
  src/report/series_pictures.cpp
  src/results/ants_files.cpp
  src/results/folder.cpp
  src/results/image_output.cpp
  src/results/input_record.cpp
  src/results/log_file.cpp
  src/results/result.cpp
  src/results/result_names.cpp
  src/results/saved_run.cpp
  src/results/staging.cpp
  src/results/summary_json.cpp
  src/results/summary_text.cpp
  src/results/transform_export.cpp
  src/results/transform_files.cpp
  src/stage.cpp
  src/stored_image.cpp
  src/template/average.cpp
  src/template/cohort.cpp
  src/template/subjects.cpp
  src/template/template.cpp
  src/transform.cpp
  src/transform_bytes.cpp)
voxwarp_embed(voxwarp_api page_files src/report/page.css src/report/page.html src/report/page.js
  src/report/template.html)
target_include_directories(voxwarp_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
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
