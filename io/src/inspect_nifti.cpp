#include <nifti1_io.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "inflate.h"
#include "inspect.h"
#include "itk_io.h"
#include "pending_file.h"
#include "pixel_names.h"
#include "refuse.h"

namespace voxwarp::io {
namespace {

constexpr int kHeaderBytes = sizeof(nifti_1_header);
constexpr int kNifti2HeaderBytes = 540;
constexpr double kRightAngleTolerance = 1e-4;

struct RawHeader {
  nifti_1_header fields;  ///< In this machine's byte order.
  bool swapped;
  bool gzip;
  bool mended;  ///< The fields differ from the file's.
};

bool starts_as_gzip(const InputFile& file) {
  const std::string start = file.text(0, 2);
  return is_gzip(std::as_bytes(std::span(start)));
}

/// niftilib would replace some of these numbers in silence, and ITK's matrix code aborts on others.
void check_numbers(const std::filesystem::path& file, const nifti_1_header& fields) {
  constexpr float kLargest = 1e15F;
  const auto require = [&](std::string_view name, std::span<const float> numbers) {
    for (const float number : numbers) {
      if (!(std::abs(number) < kLargest)) refuse_input(file, "is corrupt: its {} holds {}", name, number);
    }
  };
  const int axes = fields.dim[0];
  bool possible = axes >= 1 && axes <= 7;
  // Some programs write 0 for an unused axis.
  for (int a = 1; possible && a <= axes; ++a) possible = fields.dim[a] >= (a <= 2 ? 1 : 0);
  if (!possible) refuse_input(file, "is corrupt: its header gives an impossible size");
  require("spacing", std::span(fields.pixdim).subspan(1, std::min(axes, 3)));
  require("vox_offset", std::array{fields.vox_offset});
  if (NIFTI_VERSION(fields) == 0) return;
  if (fields.qform_code > 0) {
    require("qform", std::array{fields.quatern_b, fields.quatern_c, fields.quatern_d, fields.qoffset_x,
                                fields.qoffset_y, fields.qoffset_z});
  }
  if (fields.sform_code > 0) {
    for (const float* row : {fields.srow_x, fields.srow_y, fields.srow_z}) require("sform", {row, 4});
  }
}

/// ITK's singular value decomposition fails on subnormal numbers, and says so on the terminal.
bool zero_subnormals(nifti_1_header& fields) {
  bool found = false;
  for (float* row : {fields.srow_x, fields.srow_y, fields.srow_z}) {
    for (float& number : std::span(row, 4)) {
      if (std::fpclassify(number) != FP_SUBNORMAL) continue;
      number = 0;
      found = true;
    }
  }
  return found;
}

RawHeader read_raw_header(const InputFile& file) {
  constexpr std::int64_t kEnoughPackedBytes = 1 << 17;  // A gzip header may carry 64 KiB of extras.
  RawHeader raw{.gzip = starts_as_gzip(file)};
  const auto bytes = std::as_writable_bytes(std::span(&raw.fields, 1));
  if (raw.gzip) {
    const std::string packed = file.text(0, kEnoughPackedBytes);
    inflate_start(file.path(), std::as_bytes(std::span(packed)), bytes);
  } else if (file.size() < kHeaderBytes) {
    refuse_input(file.path(), "is truncated: it is shorter than a NIfTI header");
  } else {
    file.read(0, bytes);
  }
  raw.swapped = raw.fields.sizeof_hdr != kHeaderBytes && raw.fields.sizeof_hdr != kNifti2HeaderBytes;
  if (raw.swapped) swap_nifti_header(&raw.fields, NIFTI_VERSION(raw.fields));
  if (raw.fields.sizeof_hdr == kNifti2HeaderBytes) {
    refuse_input(file.path(), "is a NIfTI-2 file; save it as NIfTI-1, MetaImage or NRRD");
  }
  if (raw.fields.sizeof_hdr != kHeaderBytes) refuse_input(file.path(), "is not a NIfTI file");

  check_numbers(file.path(), raw.fields);
  raw.mended = NIFTI_VERSION(raw.fields) != 0 && zero_subnormals(raw.fields);
  return raw;
}

PixelType stored_type(const std::filesystem::path& file, const nifti_1_header& fields) {
  for (const PixelNames& names : kPixelNames) {
    if (names.nifti == fields.datatype) return names.type;
  }
  if (fields.datatype == DT_RGB24 || fields.datatype == DT_RGBA32) return PixelType::uint8;
  refuse_input(file, "has pixels of the NIfTI type {}; only integers, float and double are read",
               nifti_datatype_string(fields.datatype));
}

/// niftilib finds a header by its ending, which must be true to the contents and not in mixed case. Where the
/// file itself will not do, it is shown a copy of the header.
StatedHeader ask_itk(const std::filesystem::path& file, const RawHeader& raw) {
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
  try {
    PendingFile copy(std::filesystem::temp_directory_path() / name,
                     NIFTI_ONEFILE(raw.fields) ? ".nii" : ".hdr");
    copy.append(std::as_bytes(std::span(&raw.fields, 1)));
    return itk_read_header(copy.hidden_path(), Format::nifti);
  } catch (const ItkRefusal& refusal) {
    throw ItkRefusal(file, refusal.reason());
  } catch (const std::runtime_error& error) {
    refuse_input(file, "needs a copy of its header in the temporary folder: {}", error.what());
  }
}

/// A scalar image as its sform places it, in LPS.
StatedHeader from_sform(const nifti_1_header& fields, PixelType type) {
  const int units = XYZT_TO_SPACE(fields.xyzt_units);
  const double to_mm = units == NIFTI_UNITS_METER ? 1e3 : units == NIFTI_UNITS_MICRON ? 1e-3 : 1;
  const auto column = [&](int a) -> Vec3 {
    return to_mm * Vec3(-fields.srow_x[a], -fields.srow_y[a], fields.dim[0] > 2 ? fields.srow_z[a] : 0);
  };
  StatedHeader stated{.pixel_type = type};
  for (int a = 0; a < fields.dim[0]; ++a) {
    StatedAxis axis{.size = std::max<int>(fields.dim[a + 1], 1)};
    if (a < 3) {
      const Vec3 unit = column(a).normalized();
      axis = {axis.size, column(a).norm(), column(3)[a], {unit[0], unit[1], unit[2]}};
    }
    stated.axes.push_back(axis);
  }
  return stated;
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
                    const RawHeader& raw) {
  const nifti_1_header& fields = raw.fields;
  auto offset = static_cast<std::int64_t>(fields.vox_offset);
  Storage storage{.files = {file.path()}, .type = stored_type(file.path(), fields), .swapped = raw.swapped};
  bool gzip = raw.gzip;
  if (ending.detached && !(NIFTI_VERSION(fields) != 0 && NIFTI_ONEFILE(fields))) {
    storage.files = {named == file.path() ? data_file_of(named) : named};
    gzip = !ending_of(storage.files[0]);
    if (offset < 0) offset = gzip ? 0 : Storage::kAtEnd;
  } else {
    offset = std::max<std::int64_t>(offset, kHeaderBytes);
  }
  storage.encoding = gzip ? Encoding::deflate : Encoding::raw;
  (gzip ? storage.inflated_offset : storage.offset) = offset;

  if (NIFTI_VERSION(fields) != 0) {  // Analyze has no scale.
    const bool has_slope = std::isfinite(fields.scl_slope) &&
                           std::abs(fields.scl_slope) > std::numeric_limits<double>::epsilon();
    storage.slope = has_slope ? fields.scl_slope : 1;
    storage.intercept = std::isfinite(fields.scl_inter) ? fields.scl_inter : 0;
  }
  return storage;
}

Inspection inspect_header_file(const InputFile& file, const std::filesystem::path& named,
                               const Ending& ending) {
  const RawHeader raw = read_raw_header(file);
  const Storage storage = find_voxels(file, named, ending, raw);
  try {
    return {checked_header(file.path(), ask_itk(file.path(), raw)), storage};
  } catch (const ItkRefusal& refusal) {
    // Without a qform beside it, ITK refuses an sform that is sheared, or oblique and far from the origin.
    if (refusal.reason().find("orthonormal") == std::string::npos || raw.fields.sform_code <= 0 ||
        raw.fields.bitpix != 8 * static_cast<int>(size_of(storage.type))) {
      throw;
    }
  }
  const bool scaled = storage.slope != 1 || storage.intercept != 0;
  const PixelType type = scaled && is_integer(storage.type) ? PixelType::float32 : storage.type;
  Inspection found{checked_header(file.path(), from_sform(raw.fields, type)), storage};
  const Mat3& axes = found.header.grid.direction;
  if (!(axes.transpose() * axes).isIdentity(kRightAngleTolerance)) {
    found.warnings.push_back(
        fmt::format("{}: the axes of its sform are not at right angles; they are used as they are",
                    file.path().string()));
  }
  return found;
}

}  // namespace

Inspection inspect_nifti(const InputFile& file, const Ending& ending) {
  if (ending.text != ".img") return inspect_header_file(file, file.path(), ending);
  return inspect_header_file(InputFile(sibling(file.path(), ".hdr")), file.path(), ending);
}

}  // namespace voxwarp::io
