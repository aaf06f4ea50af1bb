voxwarp_library(exchange
  src/chains.cpp
  src/freesurfer.cpp
  src/fsl.cpp
  src/hdf5_records.cpp
  src/itk_reader.cpp
  src/itk_writer.cpp
  src/linear_types.cpp
  src/matlab_records.cpp
  src/mesh.cpp
  src/source_file.cpp
  src/text_matrix.cpp
  src/text_records.cpp
  src/warping_types.cpp)
target_link_libraries(voxwarp_exchange PUBLIC voxwarp_core PRIVATE voxwarp_io)
# Files wait for the disk and for from_chars, so more optimisation would only slow the build.
target_compile_options(voxwarp_exchange PRIVATE -O1)

find_package(HDF5 REQUIRED COMPONENTS C)
voxwarp_module(hdf5 voxwarp_exchange src/hdf5_module.cpp)
target_link_libraries(voxwarp_hdf5_module PRIVATE hdf5::hdf5)
