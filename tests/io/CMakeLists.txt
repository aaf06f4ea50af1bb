voxwarp_find_itk(ITKIOBMP ITKIOGDCM ITKIOGIPL ITKIOJPEG ITKIOJPEG2000 ITKIOMeta ITKIOMINC ITKIOMRC ITKIONIFTI
  ITKIONRRD ITKIOPNG ITKIOTIFF ITKIOVTK ITKNIFTI)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)

voxwarp_test(io
  SOURCES bad_input_test.cpp channels_test.cpp dicom_test.cpp failed_write_test.cpp fixture.cpp geometry_test.cpp
    itk_judge.cpp labels_test.cpp meaning_test.cpp microscopy_test.cpp pictures_test.cpp round_trip_test.cpp
    sandbox_test.cpp variants_test.cpp
  LIBRARIES voxwarp_io ${ITK_LIBRARIES} PNG::PNG TIFF::TIFF)
target_include_directories(io_tests SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
voxwarp_includes_itk(itk_judge.cpp)
