#include <nifti1_io.h>

#include <algorithm>
#include <cmath>
#include <cstring>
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

struct RawHeader {
  nifti_1_header fields;  ///< In this machine's byte order.
  bool swapped;
  bool gzip;
};

bool starts_as_gzip(const InputFile& file) {
  const std::string start = file.text(0, 2);
  return is_gzip(std::as_bytes(std::span(start)));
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

  const short* dim = raw.fields.dim;
  if (dim[0] < 1 || dim[0] > 7 || *std::min_element(dim + 1, dim + 1 + std::min<int>(dim[0], 2)) < 1) {
    refuse_input(file.path(), "is corrupt: its header gives an impossible size");
  }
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

/// niftilib finds a header by its ending, and takes only those that are all in one case and true to the
/// contents. It is shown a copy of any other.
StatedHeader ask_itk(const std::filesystem::path& file, const RawHeader& raw) {
  const std::string name = file.filename().string();
  if (raw.gzip ? name.ends_with(".nii.gz") : name.ends_with(".nii") || name.ends_with(".hdr")) {
    return itk_read_header(file, Format::nifti);
  }
  try {
    PendingFile copy(std::filesystem::temp_directory_path() / name,
                     NIFTI_ONEFILE(raw.fields) ? ".nii" : ".hdr");
    copy.append(std::as_bytes(std::span(&raw.fields, 1)));
    return itk_read_header(copy.hidden_path(), Format::nifti);
  } catch (const ItkRefusal& refusal) {
    throw ItkRefusal(file, refusal.reason());
  } catch (const std::runtime_error& error) {
    refuse_input(file, "needs a copy of its header, for its unusual ending: {}", error.what());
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
  for (const char* extension : {".img", ".img.gz"}) {
    auto file = sibling(header_file, extension);
    if (std::filesystem::exists(file, ignored)) return file;
  }
  refuse_input(header_file, "its data file {} is missing", sibling(header_file, ".img").string());
}

Storage find_voxels(const InputFile& file, const Ending& ending, const RawHeader& raw) {
  constexpr float kFurthest = 1e15F;
  const nifti_1_header& fields = raw.fields;
  if (!(std::abs(fields.vox_offset) < kFurthest))
    refuse_input(file.path(), "is corrupt: vox_offset is impossible");
  auto offset = static_cast<std::int64_t>(fields.vox_offset);
  Storage storage{.files = {file.path()}, .type = stored_type(file.path(), fields), .swapped = raw.swapped};
  bool gzip = raw.gzip;
  if (ending.detached && !(NIFTI_VERSION(fields) != 0 && NIFTI_ONEFILE(fields))) {
    storage.files = {data_file_of(file.path())};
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

Inspection inspect_header_file(const InputFile& file, const Ending& ending) {
  const RawHeader raw = read_raw_header(file);
  const Storage storage = find_voxels(file, ending, raw);
  try {
    return {checked_header(file.path(), ask_itk(file.path(), raw)), storage};
  } catch (const ItkRefusal& refusal) {
    // ITK refuses a sheared sform that has no qform beside it; a grid here need not be orthogonal.
    if (refusal.reason().find("orthonormal") == std::string::npos || raw.fields.sform_code <= 0 ||
        raw.fields.bitpix != 8 * static_cast<int>(size_of(storage.type))) {
      throw;
    }
  }
  const bool scaled = storage.slope != 1 || storage.intercept != 0;
  const PixelType type = scaled && is_integer(storage.type) ? PixelType::float32 : storage.type;
  return {checked_header(file.path(), from_sform(raw.fields, type)),
          storage,
          {fmt::format("{}: the axes of its sform are not at right angles; they are used as they are",
                       file.path().string())}};
}

}  // namespace

Inspection inspect_nifti(const InputFile& file, const Ending& ending) {
  if (ending.text != ".img") return inspect_header_file(file, ending);
  return inspect_header_file(InputFile(sibling(file.path(), ".hdr")), ending);
}

}  // namespace voxwarp::io
