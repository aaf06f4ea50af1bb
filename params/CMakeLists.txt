find_package(tomlplusplus 3 REQUIRED)

voxwarp_library(params
  src/audit.cpp
  src/chain_files.cpp
  src/components.cpp
  src/descent_options.cpp
  src/document.cpp
  src/file_links.cpp
  src/key_names.cpp
  src/keys.cpp
  src/lookup.cpp
  src/matrix_file.cpp
  src/motion_preset.cpp
  src/parameter_file.cpp
  src/point_reader.cpp
  src/point_writer.cpp
  src/pyramid_options.cpp
  src/ray_options.cpp
  src/series_keys.cpp
  src/series_parameters.cpp
  src/series_reader.cpp
  src/shared_settings.cpp
  src/spelling.cpp
  src/term_options.cpp
  src/text.cpp
  src/text_syntax.cpp
  src/toml_syntax.cpp
  src/transform_options.cpp
  src/transform_reader.cpp
  src/transform_writer.cpp)
target_link_libraries(voxwarp_params PUBLIC voxwarp_options voxwarp_io PRIVATE voxwarp_exchange tomlplusplus::tomlplusplus)
target_compile_options(voxwarp_params PRIVATE -O1)  # None of it is hot, and it compiles a third faster.
