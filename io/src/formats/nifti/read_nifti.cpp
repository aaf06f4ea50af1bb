#include <algorithm>
#include <cmath>
#include <limits>

#include "reading/inspect.h"
#include "itk_io.h"
#include "formats/nifti/nifti_fields.h"
#include "pixel_names.h"
#include "refuse.h"

namespace voxwarp::io {
namespace {

constexpr int kTimeAxis = 3, kVectorAxis = 4;
/// A quaternion of floats is good to a thousandth only, near a half turn.
constexpr double kSameAxis = 2e-3;

int colour_channels(const nifti_1_header& fields) {
  return fields.datatype == DT_RGB24 ? 3 : fields.datatype == DT_RGBA32 ? 4 : 1;
}

PixelType stored_type(const std::filesystem::path& file, const nifti_1_header& fields) {
  for (const PixelNames& names : kPixelNames) {
    if (names.nifti == fields.datatype) return names.type;
  }
  if (colour_channels(fields) > 1) return PixelType::uint8;
  refuse_input(file, "has pixels of the NIfTI type {}; only integers, float and double are read",
               nifti_datatype_string(fields.datatype));
}

/// niftilib finds a header by its ending, which must be true to the contents and not in mixed case. Where the
/// file itself will not do, it is shown a copy of the header.
StatedHeader ask_itk(const std::filesystem::path& file, const NiftiFields& raw) {
  const std::string name = file.filename().string();
  const bool usual_name =
      raw.gzip ? name.ends_with(".nii.gz") : name.ends_with(".nii") || name.ends_with(".hdr");
  if (usual_name && !raw.mended) {
    try {
      return itk_read_header(file, Format::nifti);
    } catch (const ItkRefusal& refusal) {
      // zlib reads ahead, so damaged voxels can pass for a bad header. Inflating them gives the true cause.
      if (!raw.gzip || refusal.reason().find("not recognized") == std::string::npos) throw;
    }
  }
  return itk_read_copy(file, Format::nifti, NIFTI_ONEFILE(raw.fields) ? ".nii" : ".hdr",
                       {reinterpret_cast<const char*>(&raw.fields), sizeof raw.fields});
}

/// From indices to LPS, in the file's unit.
Affine to_lps(const float* x, const float* y, const float* z) {
  Affine map{.offset = Vec3(-x[3], -y[3], z[3])};
  for (int a = 0; a < 3; ++a) map.matrix.col(a) = Vec3(-x[a], -y[a], z[a]);
  return map;
}

Affine sform_of(const nifti_1_header& fields) { return to_lps(fields.srow_x, fields.srow_y, fields.srow_z); }

Affine qform_of(const nifti_1_header& fields) {
  const mat44 form = nifti_quatern_to_mat44(
      fields.quatern_b, fields.quatern_c, fields.quatern_d, fields.qoffset_x, fields.qoffset_y,
      fields.qoffset_z, fields.pixdim[1], fields.pixdim[2], fields.pixdim[3], fields.pixdim[0]);
  return to_lps(form.m[0], form.m[1], form.m[2]);
}

std::vector<StatedAxis> axes_of_sform(const nifti_1_header& fields, int dimension) {
  Affine sform = sform_of(fields);
  if (dimension == 2) sform.matrix.row(2).setZero();
  std::vector<StatedAxis> axes;
  for (int a = 0; a < dimension; ++a) {
    const Vec3 unit = sform.matrix.col(a).normalized();
    axes.push_back({1, sform.matrix.col(a).norm(), sform.offset[a], {unit[0], unit[1], unit[2]}});
  }
  return axes;
}

double millimetres_per_unit(const nifti_1_header& fields) {
  const int units = NIFTI_VERSION(fields) == 0 ? 0 : XYZT_TO_SPACE(fields.xyzt_units);
  return units == NIFTI_UNITS_METER ? 1e3 : units == NIFTI_UNITS_MICRON ? 1e-3 : 1;
}

/// In seconds, as ITK gives it.
StatedAxis time_axis_of(const NiftiFields& raw) {
  const int units = NIFTI_VERSION(raw.fields) == 0 ? 0 : XYZT_TO_TIME(raw.fields.xyzt_units);
  const double seconds = units == NIFTI_UNITS_MSEC ? 1e-3 : units == NIFTI_UNITS_USEC ? 1e-6 : 1;
  const double origin = NIFTI_VERSION(raw.fields) == 0 ? 0 : raw.fields.toffset;
  return {raw.sizes[kTimeAxis], seconds * raw.fields.pixdim[kTimeAxis + 1], seconds * origin, {0, 0, 0, 1}};
}

/// A vector image has five axes whatever its dimension. With one plane it is 2D, as in ITK, unless its
/// channels are those of a 3D field or matrix.
int dimension_of(const NiftiFields& raw, PixelType type) {
  const std::int64_t channels = raw.sizes[kVectorAxis];
  if (channels == 1 || raw.sizes[kTimeAxis] > 1) return std::min<int>(raw.fields.dim[0], 3);
  return raw.sizes[2] > 1 || (!is_integer(type) && (channels == 3 || channels == 9)) ? 3 : 2;
}

/// The axes in space, in millimetres. Sets `from_sform` if ITK finds no form that it can use.
std::vector<StatedAxis> placed_axes(const std::filesystem::path& file, NiftiFields raw, int dimension,
                                    bool& from_sform) {
  nifti_1_header& fields = raw.fields;
  const double to_mm = millimetres_per_unit(fields);
  // ITK 5.2 scales the spacing by the unit but not the origin, and makes its own guess at the dimension of a
  // vector or matrix image. It is then shown one frame of a scalar image in millimetres.
  const bool understood =
      fields.intent_code == NIFTI_INTENT_VECTOR
          ? raw.sizes[std::max(dimension, 2) - 1] > 1
          : fields.intent_code != NIFTI_INTENT_GENMATRIX && fields.intent_code != NIFTI_INTENT_SYMMATRIX;
  if (to_mm != 1 || !understood || raw.sizes[kTimeAxis] > 1) {
    fields.xyzt_units = NIFTI_UNITS_MM;
    fields.intent_code = NIFTI_INTENT_NONE;
    fields.dim[0] = static_cast<short>(dimension);
    std::fill(fields.dim + dimension + 1, std::end(fields.dim), 1);
    raw.mended = true;
  }
  std::vector<StatedAxis> axes;
  try {
    axes = ask_itk(file, raw).axes;
  } catch (const ItkRefusal& refusal) {
    // Without a qform beside it, ITK refuses an sform that is sheared, very fine, or oblique and far away.
    if (refusal.reason().find("orthonormal") == std::string::npos || fields.sform_code <= 0) throw;
    axes = axes_of_sform(fields, dimension);
    from_sform = true;
  }
  axes.resize(std::min<std::size_t>(axes.size(), dimension));
  for (std::size_t a = 0; a < axes.size(); ++a) {
    axes[a].size = raw.sizes[a];
    axes[a].spacing *= to_mm;
    axes[a].origin *= to_mm;
  }
  return axes;
}

double length_within(const Grid& grid, const Vec3& vector) {
  return grid.dimension == 2 ? std::hypot(vector[0], vector[1]) : vector.norm();
}

/// The greatest distance between the places that two maps give to a corner of the grid.
double disagreement(const Affine& one, const Affine& other, const Grid& grid) {
  double most = 0;
  for (int corner = 0; corner < 8; ++corner) {
    Vec3 index;
    for (int a = 0; a < 3; ++a) index[a] = (corner >> a & 1) != 0 ? static_cast<double>(grid.size[a] - 1) : 0;
    most = std::max(most, length_within(grid, one(index) - other(index)));
  }
  return most;
}

std::optional<std::string> conflict_of_forms(const std::filesystem::path& file, const nifti_1_header& fields,
                                             const Grid& grid) {
  constexpr double kSameVoxel = 0.01, kSameFloat = 1e-6;
  if (NIFTI_VERSION(fields) == 0 || fields.qform_code <= 0 || fields.sform_code <= 0) return std::nullopt;
  const Affine to_mm{millimetres_per_unit(fields) * Mat3::Identity()};
  const Affine qform = to_mm * qform_of(fields);
  const Affine sform = to_mm * sform_of(fields);
  bool same = length_within(grid, qform.offset - sform.offset) <=
              kSameVoxel * grid.spacing.minCoeff() + kSameFloat * sform.offset.norm();
  for (int a = 0; a < grid.dimension; ++a) {
    if (grid.size[a] > 1 && (qform.matrix - sform.matrix).col(a).norm() > kSameAxis * grid.spacing[a])
      same = false;
  }
  if (same) return std::nullopt;
  const Affine used = grid.index_to_point();
  return about(file, "its qform and sform disagree by up to {:.3g} mm; the {} is used, as in ITK",
               disagreement(qform, sform, grid),
               disagreement(used, sform, grid) < disagreement(used, qform, grid) ? "sform" : "qform");
}

/// ITK and ANTs write LPS vectors with the intent VECTOR. DISPVECT stands for the file's own axes, RAS, and
/// ITK converts those from 5.4 on.
void interpret_vectors(const std::filesystem::path& file, const nifti_1_header& fields, Inspection& found) {
  found.ras_vectors = fields.intent_code == NIFTI_INTENT_DISPVECT;
  const auto warn = [&](std::string_view oddity) {
    found.field_warnings.push_back(about(file, "{}; its vectors are taken as displacements in {} millimetres",
                                         oddity, found.ras_vectors ? "RAS" : "LPS"));
  };
  if (std::string_view(fields.intent_name, sizeof fields.intent_name).starts_with("NREG_TRANS")) {
    warn("comes from NiftyReg, which writes positions or displacements in RAS");
  } else if (!found.ras_vectors && fields.intent_code != NIFTI_INTENT_VECTOR) {
    warn(fmt::format("has the intent code {}, which is neither VECTOR nor DISPVECT", fields.intent_code));
  }
  if (millimetres_per_unit(fields) != 1) warn("has a grid that is not in millimetres");
}

std::filesystem::path data_file_of(const std::filesystem::path& header_file) {
  std::error_code ignored;
  for (const auto& file : {sibling(header_file, ".img"), sibling(header_file, ".img.gz")}) {
    if (std::filesystem::exists(file, ignored)) return file;
  }
  refuse_input(header_file, "its data file {} is missing", sibling(header_file, ".img").string());
}

/// `named` is the file that the caller asked for: the header, or the voxels of a pair.
Storage find_voxels(const InputFile& file, const std::filesystem::path& named, const Ending& ending,
                    const NiftiFields& raw) {
  const nifti_1_header& fields = raw.fields;
  std::int64_t offset = raw.voxel_offset;
  Storage storage{.files = {file.path()},
                  .type = stored_type(file.path(), fields),
                  .swapped = raw.swapped,
                  .planar = raw.sizes[kVectorAxis] > 1};
  bool gzip = raw.gzip;
  if (ending.detached && !(NIFTI_VERSION(fields) != 0 && NIFTI_ONEFILE(fields))) {
    storage.files = {named == file.path() ? data_file_of(named) : named};
    gzip = !ending_of(storage.files[0]);
    if (offset < 0) offset = gzip ? 0 : Storage::kAtEnd;
  } else {
    offset = std::max<std::int64_t>(offset, raw.header_bytes);
  }
  storage.encoding = gzip ? Encoding::deflate : Encoding::raw;
  (gzip ? storage.inflated_offset : storage.offset) = offset;

  if (NIFTI_VERSION(fields) != 0 && colour_channels(fields) == 1) {  // Analyze and colours have no scale.
    const bool has_slope = std::isfinite(fields.scl_slope) &&
                           std::abs(fields.scl_slope) > std::numeric_limits<double>::epsilon();
    storage.slope = has_slope ? fields.scl_slope : 1;
    storage.intercept = std::isfinite(fields.scl_inter) ? fields.scl_inter : 0;
  }
  return storage;
}

Inspection inspect_header_file(const InputFile& file, const std::filesystem::path& named,
                               const Ending& ending) {
  const NiftiFields raw = read_nifti_fields(file);
  const nifti_1_header& fields = raw.fields;
  const Storage storage = find_voxels(file, named, ending, raw);
  if (raw.sizes[5] > 1 || raw.sizes[6] > 1 || (colour_channels(fields) > 1 && raw.sizes[kVectorAxis] > 1)) {
    refuse_input(file.path(), "is a {}D image; only 2D, 3D and 4D are read", fields.dim[0]);
  }
  const PixelType type = storage.is_scaled() && is_integer(storage.type) ? PixelType::float32 : storage.type;
  const auto vectors = static_cast<int>(std::min<std::int64_t>(raw.sizes[kVectorAxis], kMaxChannels + 1));
  bool from_sform = false;
  StatedHeader stated{placed_axes(file.path(), raw, dimension_of(raw, type), from_sform), type,
                      vectors * colour_channels(fields), colour_channels(fields) > 1};
  if (raw.sizes[kTimeAxis] > 1) stated.axes.push_back(time_axis_of(raw));
  Inspection found{checked_header(file.path(), stated), storage};
  if (from_sform && is_sheared(found.header.grid)) {
    found.warnings.push_back(
        about(file.path(), "the axes of its sform are not at right angles; they are used as they are"));
  }
  const Vec3 pixdim = Vec3(fields.pixdim[1], fields.pixdim[2], fields.pixdim[3]).cwiseAbs();
  if (from_sform &&
      length_within(found.header.grid, millimetres_per_unit(fields) * pixdim - found.header.grid.spacing) >
          kSameAxis * found.header.grid.spacing.norm()) {
    found.warnings.push_back(
        about(file.path(), "its pixdim and sform disagree on the spacing; the sform is used"));
  }
  if (const auto conflict = conflict_of_forms(file.path(), fields, found.header.grid)) {
    found.warnings.push_back(*conflict);
  }
  interpret_vectors(file.path(), fields, found);
  return found;
}

}  // namespace

Inspection inspect_nifti(const InputFile& file, const Ending& ending) {
  if (ending.text != ".img") return inspect_header_file(file, file.path(), ending);
  return inspect_header_file(InputFile(sibling(file.path(), ".hdr")), file.path(), ending);
}

}  // namespace voxwarp::io
