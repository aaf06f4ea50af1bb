voxwarp_test(params
  SOURCES
    docs_test.cpp
    mutation_test.cpp
    parameter_file_test.cpp
    point_file_test.cpp
    series_test.cpp syntax_test.cpp
    transform_file_test.cpp
  LIBRARIES voxwarp_io voxwarp_params)
# docs_test.cpp reads the parser's own tables.
target_include_directories(params_tests PRIVATE ${PROJECT_SOURCE_DIR}/params/src)
target_compile_definitions(params_tests PRIVATE VOXWARP_PARAMETERS_PAGE="${PROJECT_SOURCE_DIR}/docs/parameters.md")
