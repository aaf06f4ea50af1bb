include(find_itk.cmake)
voxwarp_find_itk(ITKKWSys ITKNIFTI)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
# libdeflate has a CMake package only from version 1.15 on.
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(LIBDEFLATE_LIBRARY deflate REQUIRED)
find_path(OPENJPEG_HEADERS openjpeg.h PATH_SUFFIXES openjpeg-2.5 REQUIRED)
find_library(OPENJPEG_LIBRARY openjp2 REQUIRED)

voxwarp_library(io
  src/files/deflater.cpp
  src/files/inflate.cpp
  src/files/line_reader.cpp
  src/files/pending_file.cpp
  src/files/text_file.cpp
  src/files/units.cpp
  src/formats/data_files.cpp
  src/formats/dicom/dicom_stack.cpp
  src/formats/dicom/read_dicom.cpp
  src/formats/dicom/write_dicom.cpp
  src/formats/file_kind.cpp
  src/formats/gipl/gipl.cpp
  src/formats/itk/through_itk.cpp
  src/formats/jpeg/jpeg.cpp
  src/formats/meta/meta.cpp
  src/formats/mgh/mgh.cpp
  src/formats/nifti/nifti_fields.cpp
  src/formats/nifti/nifti_grid.cpp
  src/formats/nifti/read_nifti.cpp
  src/formats/nifti/write_nifti.cpp
  src/formats/nrrd/read_nrrd.cpp
  src/formats/nrrd/write_nrrd.cpp
  src/formats/planes/planes.cpp
  src/formats/png/png.cpp
  src/formats/table.cpp
  src/formats/tiff/descriptions.cpp
  src/formats/tiff/ome.cpp
  src/formats/tiff/read_tiff.cpp
  src/formats/tiff/write_tiff.cpp
  src/formats/vtk/vtk.cpp
  src/reading/channel_structure.cpp
  src/reading/checked_header.cpp
  src/reading/inspect.cpp
  src/reading/read_image.cpp
  src/reading/read_labels.cpp
  src/reading/rearrange.cpp
  src/reading/storage.cpp
  src/writing/capacity.cpp
  src/writing/convert_values.cpp
  src/writing/picture_writer.cpp
  src/writing/volume_writer.cpp
  src/writing/write_image.cpp)
target_compile_definitions(voxwarp_io PRIVATE ZLIB_CONST)
target_include_directories(voxwarp_io SYSTEM PRIVATE ${ITK_INCLUDE_DIRS} ${LIBDEFLATE_INCLUDE_DIR})
target_link_libraries(voxwarp_io
  PUBLIC voxwarp_core
  PRIVATE ${ITK_LIBRARIES} JPEG::JPEG PNG::PNG ZLIB::ZLIB ${LIBDEFLATE_LIBRARY} pugixml::pugixml)

# libtiff loads a library for each compression scheme, GDCM builds its dictionary, and MINC brings HDF5, so they
# wait until needed.
voxwarp_module(tiff voxwarp_io src/formats/tiff/tiff_module.cpp src/formats/tiff/jpeg2000_block.cpp)
target_include_directories(voxwarp_tiff_module SYSTEM PRIVATE ${OPENJPEG_HEADERS})
target_link_libraries(voxwarp_tiff_module PRIVATE TIFF::TIFF ${OPENJPEG_LIBRARY})

voxwarp_find_itk(ITKGDCM)
voxwarp_module(dicom voxwarp_io src/formats/dicom/dicom_module.cpp src/formats/dicom/gdcm_pixels.cpp)
target_include_directories(voxwarp_dicom_module SYSTEM PRIVATE ${ITKGDCM_INCLUDE_DIRS})
target_link_libraries(voxwarp_dicom_module PRIVATE ${ITKGDCM_LIBRARIES})

voxwarp_find_itk(ITKIOBMP ITKIOJPEG2000 ITKIOMINC ITKIOMRC ITKIOVTK)
voxwarp_module(itk voxwarp_io src/formats/itk/itk_module.cpp)
target_include_directories(voxwarp_itk_module SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_link_libraries(voxwarp_itk_module PRIVATE ${ITK_LIBRARIES})
voxwarp_includes_itk(src/formats/itk/itk_module.cpp)

foreach(module dicom itk tiff)
  target_include_directories(voxwarp_${module}_module PRIVATE src ${PROJECT_SOURCE_DIR}/core/include
    ${PROJECT_SOURCE_DIR}/library/include)
endforeach()
