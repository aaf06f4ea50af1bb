// A NIfTI header places its voxels twice: by a quaternion, the qform, and by a matrix, the sform. The choice
// between them, and the rounding, are ITK's, so that a transform means to elastix what it means here.
#include <algorithm>
#include <cmath>

#include "formats/nifti/nifti.h"

namespace voxwarp::io {
namespace {

/// A quaternion of floats is good to a thousandth only, near a half turn.
constexpr double kSameAxis = 2e-3;

/// From indices to LPS, in the file's unit.
Affine rows_to_lps(const float* x, const float* y, const float* z) {
  Affine map{.offset = Vec3(-x[3], -y[3], z[3])};
  for (int a = 0; a < 3; ++a) map.matrix.col(a) = Vec3(-x[a], -y[a], z[a]);
  return map;
}

Affine sform_of(const nifti_1_header& fields) {
  return rows_to_lps(fields.srow_x, fields.srow_y, fields.srow_z);
}

Affine qform_of(const nifti_1_header& fields) {
  const mat44 form = nifti_quatern_to_mat44(
      fields.quatern_b, fields.quatern_c, fields.quatern_d, fields.qoffset_x, fields.qoffset_y,
      fields.qoffset_z, fields.pixdim[1], fields.pixdim[2], fields.pixdim[3], fields.pixdim[0]);
  return rows_to_lps(form.m[0], form.m[1], form.m[2]);
}

/// A spacing of 0 is taken as 1.
Vec3 pixdim_of(const nifti_1_header& fields) {
  Vec3 pixdim(fields.pixdim[1], fields.pixdim[2], fields.pixdim[3]);
  for (int a = 0; a < std::min<int>(fields.dim[0], 3); ++a) pixdim[a] = pixdim[a] == 0 ? 1 : pixdim[a];
  return pixdim;
}

/// Whether the sform is a rotation, or a reflection, times pixdim.
bool is_plain_sform(const nifti_1_header& fields) {
  constexpr double kSameLength = 1e-3, kRightAngle = 1e-4;
  const Mat3 matrix = sform_of(fields).matrix;
  const Mat3 axes = matrix.colwise().normalized();
  return (matrix.colwise().norm().transpose() - pixdim_of(fields)).cwiseAbs().maxCoeff() <= kSameLength &&
         (axes * axes.transpose() - Mat3::Identity()).cwiseAbs().maxCoeff() <= kRightAngle;
}

bool prefers_sform(const nifti_1_header& fields) {
  return fields.sform_code > 0 && (fields.qform_code <= 0 ||
                                   (fields.sform_code == NIFTI_XFORM_SCANNER_ANAT && is_plain_sform(fields)));
}

double nifti_unit_mm(const nifti_1_header& fields) {
  const int units = XYZT_TO_SPACE(fields.xyzt_units);
  return units == NIFTI_UNITS_METER ? 1e3 : units == NIFTI_UNITS_MICRON ? 1e-3 : 1;
}

/// In seconds, as ITK gives it.
StatedAxis nifti_time_axis(const NiftiFields& raw) {
  const int units = XYZT_TO_TIME(raw.fields.xyzt_units);
  const double seconds = units == NIFTI_UNITS_MSEC ? 1e-3 : units == NIFTI_UNITS_USEC ? 1e-6 : 1;
  return plain_axis(kNiftiTimeAxis, raw.sizes[kNiftiTimeAxis],
                    seconds * raw.fields.pixdim[kNiftiTimeAxis + 1], seconds * raw.fields.toffset);
}

/// A vector image has five axes whatever its dimension. With one plane it is 2D, as in ITK, unless its
/// channels are those of a 3D field or matrix.
int nifti_dimension(const NiftiFields& raw, PixelType type) {
  const std::int64_t channels = raw.sizes[kNiftiVectorAxis];
  if (channels == 1 || raw.sizes[kNiftiTimeAxis] > 1) return std::min<int>(raw.fields.dim[0], 3);
  if (raw.fields.intent_code == NIFTI_INTENT_SYMMATRIX) return raw.sizes[2] > 1 || channels == 6 ? 3 : 2;
  return raw.sizes[2] > 1 || (!is_integer(type) && (channels == 3 || channels == 9)) ? 3 : 2;
}

double length_within(const Grid& grid, const Vec3& vector) {
  return grid.dimension == 2 ? std::hypot(vector[0], vector[1]) : vector.norm();
}

/// The greatest distance between the places that the two forms give to a corner of the grid; nothing if they
/// agree as well as floats can.
std::optional<double> disagreement_of_forms(const nifti_1_header& fields, const Grid& grid) {
  constexpr double kSameVoxel = 0.01, kSameFloat = 1e-6;
  if (fields.qform_code <= 0 || fields.sform_code <= 0) return std::nullopt;
  const Affine to_mm{nifti_unit_mm(fields) * Mat3::Identity()};
  const Affine qform = to_mm * qform_of(fields);
  const Affine sform = to_mm * sform_of(fields);
  bool same = length_within(grid, qform.offset - sform.offset) <=
              kSameVoxel * grid.spacing.minCoeff() + kSameFloat * sform.offset.norm();
  for (int a = 0; a < grid.dimension; ++a)
    same &= grid.size[a] == 1 || (qform.matrix - sform.matrix).col(a).norm() <= kSameAxis * grid.spacing[a];
  if (same) return std::nullopt;
  double most = 0;
  for (int corner = 0; corner < 8; ++corner) {
    Vec3 index;
    for (int a = 0; a < 3; ++a) index[a] = (corner >> a & 1) != 0 ? static_cast<double>(grid.size[a] - 1) : 0;
    most = std::max(most, length_within(grid, qform(index) - sform(index)));
  }
  return most;
}

}  // namespace

void place_nifti(const std::filesystem::path& file, const NiftiFields& raw, StatedHeader stated,
                 Inspection& found) {
  const nifti_1_header& fields = raw.fields;
  const int dimension = nifti_dimension(raw, stated.pixel_type);
  const double unit_mm = nifti_unit_mm(fields);
  const bool by_sform = prefers_sform(fields);
  const bool as_it_is = by_sform && !is_plain_sform(fields);  // ITK refuses such a file.
  Affine form = by_sform ? sform_of(fields) : fields.qform_code > 0 ? qform_of(fields) : Affine();
  if (dimension == 2) form.matrix.row(2).setZero();
  for (int a = 0; a < dimension; ++a) {
    const Vec3 step = form.matrix.col(a);
    const double length = std::sqrt(step[0] * step[0] + step[1] * step[1] + step[2] * step[2]);
    const double spacing = as_it_is && length > 0 ? length : pixdim_of(fields)[a];
    stated.axes.push_back({raw.sizes[a],
                           unit_mm * spacing,
                           unit_mm * form.offset[a],
                           {step[0] / length, step[1] / length, step[2] / length}});
  }
  if (raw.sizes[kNiftiTimeAxis] > 1) stated.axes.push_back(nifti_time_axis(raw));
  found.header = checked_header(file, stated);

  const Grid& grid = found.header.grid;
  if (as_it_is && is_sheared(grid))
    found.warnings.push_back(
        about(file, "the axes of its sform are not at right angles; they are used as they are"));
  if (as_it_is && length_within(grid, unit_mm * pixdim_of(fields).cwiseAbs() - grid.spacing) >
                      kSameAxis * grid.spacing.norm())
    found.spacing_warnings.push_back(
        about(file, "its pixdim and sform disagree on the spacing; the sform is used"));
  const std::optional<double> apart = disagreement_of_forms(fields, grid);
  if (apart) {
    found.warnings.push_back(
        about(file, "its qform and sform disagree by up to {:.3g} mm; the {} is used, as in ITK", *apart,
              by_sform ? "sform" : "qform"));
  }
  // A result has one grid for both forms, so a code counts only if its form gives that grid.
  const int used = std::max<int>(by_sform ? fields.sform_code : fields.qform_code, NIFTI_XFORM_SCANNER_ANAT);
  const auto code = [&](int own) { return own > 0 && !apart ? own : used; };
  found.header.space = {unit_mm, code(fields.qform_code), code(fields.sform_code)};
}

}  // namespace voxwarp::io
