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
  src/capacity.cpp
  src/checked_header.cpp
  src/deflater.cpp
  src/dicom_header.cpp
  src/dicom_stack.cpp
  src/dicom_structure.cpp
  src/format.cpp
  src/gipl.cpp
  src/inflate.cpp
  src/input_file.cpp
  src/inspect.cpp
  src/inspect_dicom.cpp
  src/inspect_meta.cpp
  src/inspect_nifti.cpp
  src/inspect_nrrd.cpp
  src/inspect_tiff.cpp
  src/isolated.cpp
  src/itk_io.cpp
  src/jpeg_codec.cpp
  src/line_reader.cpp
  src/meta_fields.cpp
  src/module.cpp
  src/nifti_fields.cpp
  src/nifti_header.cpp
  src/pending_file.cpp
  src/picture_writer.cpp
  src/png_codec.cpp
  src/read_image.cpp
  src/read_labels.cpp
  src/storage.cpp
  src/text_file.cpp
  src/text_headers.cpp
  src/tiff_structure.cpp
  src/volume_writer.cpp
  src/words.cpp
  src/write_image.cpp)
target_compile_definitions(voxwarp_io PRIVATE ZLIB_CONST)
target_include_directories(voxwarp_io SYSTEM PRIVATE ${ITK_INCLUDE_DIRS} ${LIBDEFLATE_INCLUDE_DIR})
target_link_libraries(voxwarp_io
  PUBLIC voxwarp_core
  PRIVATE ${ITK_LIBRARIES} JPEG::JPEG PNG::PNG ZLIB::ZLIB ${LIBDEFLATE_LIBRARY} ${CMAKE_DL_LIBS})
voxwarp_includes_itk(src/itk_io.cpp)

# libtiff loads a library for each compression scheme, and GDCM builds its dictionary, so both wait until needed.
voxwarp_module(tiff voxwarp_io modules/tiff.cpp)
target_link_libraries(voxwarp_tiff_module PRIVATE TIFF::TIFF)

voxwarp_find_itk(ITKGDCM)
voxwarp_module(dicom voxwarp_io modules/dicom_reading.cpp modules/dicom_writing.cpp)
target_include_directories(voxwarp_dicom_module SYSTEM PRIVATE ${ITKGDCM_INCLUDE_DIRS})
target_link_libraries(voxwarp_dicom_module PRIVATE ${ITKGDCM_LIBRARIES})

foreach(module tiff dicom)
  target_include_directories(voxwarp_${module}_module PRIVATE src ${PROJECT_SOURCE_DIR}/core/include
    ${PROJECT_SOURCE_DIR}/library/include)
endforeach()
