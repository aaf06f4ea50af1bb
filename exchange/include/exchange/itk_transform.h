// The transform files of ITK, ANTs and 3D Slicer. Like elastix's, they map fixed points to moving points, in
// LPS.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/transform.h"

namespace voxwarp::exchange {

struct ItkTransform {
  Chain chain;  ///< Never empty, and every link is composed.
  int dimension = 3;
  std::vector<std::string> warnings;
};

/// Whether the name ends in .tfm, .h5, .hdf5 or .mat, in any letter case. A .txt may be ITK's or elastix's.
bool is_itk_transform_name(const std::filesystem::path& file);

/// Whether it has such a name, or starts as ITK's text does.
bool is_itk_transform_file(const std::filesystem::path& file);

/// Throws InputError.
ItkTransform read_itk_transform(const std::filesystem::path& file);

/// For a chain of ITK's that will be resampled on `grid`. If the outer voxels lie on the faces of its
/// B-spline's domain, where ITK applies it, widens that so that rounding to float leaves them inside.
void take_in_outer_voxels(Chain& chain, const Grid& grid);

/// Writes HDF5 for .h5 and .hdf5, one affine for .mat, and text for any other name. A chain that ITK cannot
/// hold is sampled on `domain`, which may be null. Returns warnings; throws OutputError.
std::vector<std::string> write_itk_transform(const std::filesystem::path& file, const Chain& chain,
                                             int dimension, const Grid* domain);

/// Writes composed links as ANTs does: as a `composite`, even of one, or else the one link under its own
/// type. With `single`, the types are those of float. Throws OutputError.
void write_ants_transform(const std::filesystem::path& file, const Chain& chain, int dimension,
                          bool composite, bool single);

}  // namespace voxwarp::exchange
