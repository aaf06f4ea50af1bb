#pragma once

namespace voxwarp {

/// Where a file's voxels are taken to lie. Points and transforms hold only in the reading that made them.
enum class Calibration {
  /// As the file declares: with ImageJ's, OME's and Aperio's calibration, channels and times, EXIF's
  /// orientation, and NRRD's and MetaImage's units.
  declared,
  /// As ITK 5.2 reads it, and so elastix: without any of those.
  itk,
  /// As ITK, but with a TIFF stack's slice spacing where its calibration in x and y is ITK's. The programs
  /// `elastix` and `transformix`, and transform files of format 1, count in this.
  itk_in_plane,
};

}  // namespace voxwarp
