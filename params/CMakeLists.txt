find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus 3 REQUIRED)

voxwarp_library(params
  src/options/audit.cpp
  src/options/components.cpp
  src/options/descent_options.cpp
  src/options/key_names.cpp
  src/options/keys.cpp
  src/options/lookup.cpp
  src/options/parameter_file.cpp
  src/options/pyramid_options.cpp
  src/options/ray_options.cpp
  src/options/series_keys.cpp
  src/options/series_parameters.cpp
  src/options/shared_settings.cpp
  src/options/term_options.cpp
  src/options/transform_options.cpp
  src/points/cells.cpp
  src/points/markups.cpp
  src/points/point_reader.cpp
  src/points/point_writer.cpp
  src/syntax/document.cpp
  src/syntax/map_writer.cpp
  src/syntax/spelling.cpp
  src/syntax/text.cpp
  src/syntax/text_syntax.cpp
  src/syntax/toml_syntax.cpp
  src/transforms/chain_files.cpp
  src/transforms/file_links.cpp
  src/transforms/matrix_file.cpp
  src/transforms/series_reader.cpp
  src/transforms/transform_reader.cpp
  src/transforms/transform_writer.cpp)
target_link_libraries(voxwarp_params PUBLIC voxwarp_options voxwarp_io
  PRIVATE voxwarp_exchange nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
target_compile_options(voxwarp_params PRIVATE -O1)  # None of it is hot, and it compiles a third faster.
