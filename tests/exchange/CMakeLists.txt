voxwarp_find_itk(ITKIOTransformHDF5 ITKIOTransformInsightLegacy ITKIOTransformMatlab)

voxwarp_test(exchange
  SOURCES damage_test.cpp itk_judge.cpp mesh_test.cpp reading_test.cpp writing_test.cpp
  LIBRARIES voxwarp_exchange voxwarp_reference ${ITK_LIBRARIES})
target_include_directories(exchange_tests SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
voxwarp_includes_itk(itk_judge.cpp)
# Optimising ITK's templates would take longer than running them.
set_property(SOURCE itk_judge.cpp APPEND PROPERTY COMPILE_OPTIONS -O0)
