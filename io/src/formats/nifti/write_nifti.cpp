#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/text.h"
#include "formats/nifti/nifti.h"
#include "formats/pixel_names.h"

namespace voxwarp::io {
namespace {

/// Whether NIfTI has a pixel type for all of these channels together. Otherwise they lie along its fifth
/// axis.
bool is_nifti_colour(const ImageHeader& header) {
  return header.colour && header.pixel_type == PixelType::uint8 && header.channels > 2;
}

/// Sets both the sform and the qform. NIfTI's x and y run the other way from ITK's.
void set_forms(const ImageHeader& header, nifti_1_header& fields) {
  const Affine to_ras = Affine{Vec3(-1, -1, 1).asDiagonal()} * header.grid.index_to_point();
  mat44 matrix{};
  for (int row = 0; row < 3; ++row) {
    for (int a = 0; a < 3; ++a) matrix.m[row][a] = static_cast<float>(to_ras.matrix(row, a));
    matrix.m[row][3] = static_cast<float>(to_ras.offset[row]);
    fields.pixdim[row + 1] = static_cast<float>(header.grid.spacing[row]);
  }
  matrix.m[3][3] = 1;
  std::ranges::copy(matrix.m[0], fields.srow_x);
  std::ranges::copy(matrix.m[1], fields.srow_y);
  std::ranges::copy(matrix.m[2], fields.srow_z);
  nifti_mat44_to_quatern(matrix, &fields.quatern_b, &fields.quatern_c, &fields.quatern_d, &fields.qoffset_x,
                         &fields.qoffset_y, &fields.qoffset_z, nullptr, nullptr, nullptr, &fields.pixdim[0]);
  fields.qform_code = static_cast<short>(header.space.qform_code);
  fields.sform_code = static_cast<short>(header.space.sform_code);
  fields.xyzt_units = NIFTI_UNITS_MM | NIFTI_UNITS_SEC;
}

void set_intent(const ImageHeader& header, nifti_1_header& fields) {
  NiftiIntent intent = header.values.intent;
  if (header.values.content == Content::tensors) {
    intent = {NIFTI_INTENT_SYMMATRIX, {static_cast<float>(header.grid.dimension)}, intent.name};
  } else if (intent.code == NIFTI_INTENT_NONE && header.channels > 1 && !is_nifti_colour(header)) {
    intent.code = NIFTI_INTENT_VECTOR;
    if (header.colour) intent.name = "RGB";  // ITK reads no channels under NIfTI's own intent for colours.
  } else if (intent.code == NIFTI_INTENT_NONE && header.values.content == Content::labels) {
    intent.code = NIFTI_INTENT_LABEL;
  }
  fields.intent_code = static_cast<short>(intent.code);
  std::tie(fields.intent_p1, fields.intent_p2, fields.intent_p3) = std::tuple_cat(intent.parameters);
  intent.name.copy(fields.intent_name, sizeof fields.intent_name);
}

std::string nifti_header(const ImageHeader& header, bool one_file) {
  constexpr std::size_t kNoExtensionBytes = 4;
  std::string bytes(sizeof(nifti_1_header) + (one_file ? kNoExtensionBytes : 0), '\0');

  nifti_1_header fields{};
  fields.sizeof_hdr = sizeof fields;
  fields.regular = 'r';
  std::ranges::fill(fields.dim, 1);
  fields.dim[0] = static_cast<short>(header.grid.dimension);
  for (int a = 0; a < 3; ++a) fields.dim[a + 1] = static_cast<short>(header.grid.size[a]);
  if (header.time) {
    fields.dim[0] = kNiftiTimeAxis + 1;
    fields.dim[kNiftiTimeAxis + 1] = static_cast<short>(header.time->count);
    fields.pixdim[kNiftiTimeAxis + 1] = static_cast<float>(header.time->spacing);
    fields.toffset = static_cast<float>(header.time->origin);
  }
  fields.datatype = names_of(header.pixel_type).nifti;
  fields.bitpix = static_cast<short>(8 * size_of(header.pixel_type));
  if (is_nifti_colour(header)) {
    fields.datatype = header.channels == 3 ? DT_RGB24 : DT_RGBA32;
    fields.bitpix = static_cast<short>(8 * header.channels);
  } else if (header.channels > 1) {
    fields.dim[0] = kNiftiVectorAxis + 1;
    fields.dim[kNiftiVectorAxis + 1] = static_cast<short>(header.channels);
  }
  fields.vox_offset = one_file ? static_cast<float>(bytes.size()) : 0;
  fields.scl_slope = 1;
  set_intent(header, fields);
  set_forms(header, fields);
  std::memcpy(fields.magic, one_file ? "n+1" : "ni1", sizeof fields.magic);

  std::memcpy(bytes.data(), &fields, sizeof fields);
  return bytes;
}

/// It is compressed by its extension alone, as in ITK.
VolumeLayout nifti_layout(const std::filesystem::path& file, const ImageHeader& header, bool /*compress*/) {
  const bool gzip = has_extension(file, ".gz");
  VolumeLayout layout{.header_file = has_extension(file, ".img") ? sibling(file, ".hdr") : file,
                      .data_file = has_extension(file, ".hdr") ? sibling(file, ".img") : file,
                      .compression = gzip ? Compression::gzip : Compression::none,
                      .header_is_compressed = gzip,
                      .planar = !is_nifti_colour(header)};
  layout.header = [=](std::int64_t) { return nifti_header(header, layout.header_file == layout.data_file); };
  return layout;
}

std::vector<std::string_view> nifti_losses(const std::filesystem::path& /*file*/, const ImageHeader& header) {
  std::vector<std::string_view> parts;
  if (is_origin_rounded(header.grid)) parts.emplace_back("the last digits of the origin");
  if (is_sheared(header.grid))
    parts.emplace_back("the shear of the axes, except in the sform, which ITK then passes over");
  return parts;
}

/// Vectors that came with an intent keep it, and the frame that it stands for.
ValueInfo nifti_values(const ImageHeader& header) {
  ValueInfo values = header.values;
  values.lower_triangle = true;
  if (values.content == Content::tensors) {
    values.frame.reset();
  } else if (values.intent.code == NIFTI_INTENT_NONE) {
    values.frame = Mat3::Identity();
  }
  return values;
}

}  // namespace

Format nifti_format() {
  return {.name = "NIfTI",
          .extensions = {".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz"},
          .read_only = {".hdr.gz", ".img.gz"},
          .recognises = starts_as_nifti,
          .inspect = inspect_nifti,
          .names_other_files = true,
          .capacity = {.axis_voxels = 32'767},
          .layout = nifti_layout,
          .losses = nifti_losses,
          .stored_values = nifti_values};
}

}  // namespace voxwarp::io
