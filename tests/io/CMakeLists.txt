voxwarp_find_itk(ITKIOGDCM ITKIOGIPL ITKIOJPEG ITKIOMeta ITKIONIFTI ITKIONRRD ITKIOPNG ITKIOTIFF ITKNIFTI)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)

voxwarp_test(io
  SOURCES bad_input_test.cpp channels_test.cpp dicom_test.cpp failed_write_test.cpp fixture.cpp geometry_test.cpp
    isolated_test.cpp itk_judge.cpp labels_test.cpp pictures_test.cpp round_trip_test.cpp variants_test.cpp
  LIBRARIES voxwarp_io ${ITK_LIBRARIES} PNG::PNG TIFF::TIFF)
target_include_directories(io_tests SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_include_directories(io_tests PRIVATE ${PROJECT_SOURCE_DIR}/io/src)
voxwarp_includes_itk(itk_judge.cpp)
