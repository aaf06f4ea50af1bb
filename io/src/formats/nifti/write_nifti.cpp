#include <nifti1_io.h>

#include <algorithm>
#include <cstring>

#include "headers.h"
#include "pixel_names.h"

namespace voxwarp::io {
namespace {

/// Sets both the sform and the qform. NIfTI's x and y run the other way from ITK's.
void place(const Grid& grid, nifti_1_header& fields) {
  const Affine to_ras = Affine{Vec3(-1, -1, 1).asDiagonal()} * grid.index_to_point();
  mat44 matrix{};
  for (int row = 0; row < 3; ++row) {
    for (int a = 0; a < 3; ++a) matrix.m[row][a] = static_cast<float>(to_ras.matrix(row, a));
    matrix.m[row][3] = static_cast<float>(to_ras.offset[row]);
    fields.pixdim[row + 1] = static_cast<float>(grid.spacing[row]);
  }
  matrix.m[3][3] = 1;
  std::ranges::copy(matrix.m[0], fields.srow_x);
  std::ranges::copy(matrix.m[1], fields.srow_y);
  std::ranges::copy(matrix.m[2], fields.srow_z);
  nifti_mat44_to_quatern(matrix, &fields.quatern_b, &fields.quatern_c, &fields.quatern_d, &fields.qoffset_x,
                         &fields.qoffset_y, &fields.qoffset_z, nullptr, nullptr, nullptr, &fields.pixdim[0]);
  fields.qform_code = NIFTI_XFORM_SCANNER_ANAT;
  fields.sform_code = NIFTI_XFORM_SCANNER_ANAT;
  fields.xyzt_units = NIFTI_UNITS_MM | NIFTI_UNITS_SEC;
}

}  // namespace

std::string nifti_header(const ImageHeader& header, const Payload& payload) {
  constexpr int kTimeDim = 4, kChannelDim = 5;
  constexpr std::size_t kNoExtensionBytes = 4;
  const bool one_file = payload.data_file.empty();
  std::string bytes(sizeof(nifti_1_header) + (one_file ? kNoExtensionBytes : 0), '\0');

  nifti_1_header fields{};
  fields.sizeof_hdr = sizeof fields;
  fields.regular = 'r';
  std::ranges::fill(fields.dim, 1);
  fields.dim[0] = static_cast<short>(header.grid.dimension);
  for (int a = 0; a < 3; ++a) fields.dim[a + 1] = static_cast<short>(header.grid.size[a]);
  if (header.time) {
    fields.dim[0] = kTimeDim;
    fields.dim[kTimeDim] = static_cast<short>(header.time->count);
    fields.pixdim[kTimeDim] = static_cast<float>(header.time->spacing);
    fields.toffset = static_cast<float>(header.time->origin);
  }
  fields.datatype = names_of(header.pixel_type).nifti;
  fields.bitpix = static_cast<short>(8 * size_of(header.pixel_type));
  if (is_nifti_colour(header)) {
    fields.datatype = header.channels == 3 ? DT_RGB24 : DT_RGBA32;
    fields.bitpix = static_cast<short>(8 * header.channels);
  } else if (header.channels > 1) {
    fields.dim[0] = kChannelDim;
    fields.dim[kChannelDim] = static_cast<short>(header.channels);
    fields.intent_code = NIFTI_INTENT_VECTOR;
  }
  fields.vox_offset = one_file ? static_cast<float>(bytes.size()) : 0;
  fields.scl_slope = 1;
  place(header.grid, fields);
  std::memcpy(fields.magic, one_file ? "n+1" : "ni1", sizeof fields.magic);

  std::memcpy(bytes.data(), &fields, sizeof fields);
  return bytes;
}

}  // namespace voxwarp::io
