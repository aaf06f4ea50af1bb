include(find_itk.cmake)
voxwarp_find_itk(ITKIOMeta ITKIONIFTI ITKIONRRD ITKNIFTI)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
# libdeflate has a CMake package only from version 1.15 on.
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(LIBDEFLATE_LIBRARY deflate REQUIRED)

voxwarp_library(io
  src/files/deflater.cpp
  src/files/inflate.cpp
  src/files/input_file.cpp
  src/files/line_reader.cpp
  src/files/pending_file.cpp
  src/files/text_file.cpp
  src/format.cpp
  src/formats/dicom/dicom_stack.cpp
  src/formats/dicom/dicom_structure.cpp
  src/formats/dicom/read_dicom.cpp
  src/formats/dicom/write_dicom.cpp
  src/formats/gipl/gipl.cpp
  src/formats/jpeg/jpeg.cpp
  src/formats/meta/meta_fields.cpp
  src/formats/meta/read_meta.cpp
  src/formats/nifti/nifti_fields.cpp
  src/formats/nifti/read_nifti.cpp
  src/formats/nifti/write_nifti.cpp
  src/formats/nrrd/read_nrrd.cpp
  src/formats/png/png.cpp
  src/formats/tiff/read_tiff.cpp
  src/formats/tiff/tiff_structure.cpp
  src/isolated.cpp
  src/itk_io.cpp
  src/module.cpp
  src/reading/checked_header.cpp
  src/reading/inspect.cpp
  src/reading/read_image.cpp
  src/reading/read_labels.cpp
  src/reading/storage.cpp
  src/text_headers.cpp
  src/writing/capacity.cpp
  src/writing/picture_writer.cpp
  src/writing/volume_writer.cpp
  src/writing/write_image.cpp)
target_compile_definitions(voxwarp_io PRIVATE ZLIB_CONST)
target_include_directories(voxwarp_io SYSTEM PRIVATE ${ITK_INCLUDE_DIRS} ${LIBDEFLATE_INCLUDE_DIR})
target_link_libraries(voxwarp_io
  PUBLIC voxwarp_core
  PRIVATE ${ITK_LIBRARIES} JPEG::JPEG PNG::PNG ZLIB::ZLIB ${LIBDEFLATE_LIBRARY} ${CMAKE_DL_LIBS})
voxwarp_includes_itk(src/itk_io.cpp)

# libtiff loads a library for each compression scheme, and GDCM builds its dictionary, so both wait until needed.
voxwarp_module(tiff voxwarp_io src/formats/tiff/tiff_module.cpp)
target_link_libraries(voxwarp_tiff_module PRIVATE TIFF::TIFF)

voxwarp_find_itk(ITKGDCM)
voxwarp_module(dicom voxwarp_io src/formats/dicom/gdcm_reading.cpp src/formats/dicom/gdcm_writing.cpp)
target_include_directories(voxwarp_dicom_module SYSTEM PRIVATE ${ITKGDCM_INCLUDE_DIRS})
target_link_libraries(voxwarp_dicom_module PRIVATE ${ITKGDCM_LIBRARIES})

foreach(module tiff dicom)
  target_include_directories(voxwarp_${module}_module PRIVATE src ${PROJECT_SOURCE_DIR}/core/include
    ${PROJECT_SOURCE_DIR}/library/include)
endforeach()
