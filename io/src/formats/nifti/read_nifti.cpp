#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "formats/nifti/nifti.h"
#include "formats/pixel_names.h"

namespace voxwarp::io {
namespace {

int nifti_colour_channels(const nifti_1_header& fields) {
  return fields.datatype == DT_RGB24 ? 3 : fields.datatype == DT_RGBA32 ? 4 : 1;
}

PixelType nifti_type(const std::filesystem::path& file, const nifti_1_header& fields) {
  const auto found = std::ranges::find(kPixelNames, fields.datatype, &PixelNames::nifti);
  if (found != kPixelNames.end()) return found->type;
  if (nifti_colour_channels(fields) > 1) return PixelType::uint8;
  refuse_input(file, "has pixels of the NIfTI type {}; only integers, float and double are read",
               nifti_datatype_string(fields.datatype));
}

/// ITK and ANTs write any channels with the intent VECTOR, and displacements among them in LPS. DISPVECT
/// stands for the file's own axes, RAS. SPM and NiftyReg mark their fields by the intent's name.
void interpret_intent(const std::filesystem::path& file, const nifti_1_header& fields, Inspection& found) {
  constexpr float kNiftyRegPositions = 0, kNiftyRegDisplacements = 1;
  ValueInfo& values = found.header.values;
  const std::string_view padded(fields.intent_name, sizeof fields.intent_name);
  values.intent = {fields.intent_code,
                   {fields.intent_p1, fields.intent_p2, fields.intent_p3},
                   std::string(padded.substr(0, padded.find('\0')))};
  const int code = fields.intent_code, n = found.header.grid.dimension, channels = found.header.channels;
  const bool nifty_reg = values.intent.name == "NREG_TRANS";
  if (code == NIFTI_INTENT_RGB_VECTOR || code == NIFTI_INTENT_RGBA_VECTOR || values.intent.name == "RGB") {
    found.header.colour |= channels >= 2 && channels <= 4;
    values.intent = {};
  } else if (code == NIFTI_INTENT_LABEL || code == NIFTI_INTENT_NEURONAME) {
    values.content = Content::labels;
  } else if (code == NIFTI_INTENT_SYMMATRIX && channels == n * (n + 1) / 2) {
    values.content = Content::tensors;
    values.frame.reset();
    values.lower_triangle = true;
  } else if (channels == n &&
             (values.intent.name == "Mapping" || (nifty_reg && fields.intent_p1 == kNiftyRegPositions))) {
    values.content = Content::positions;
  } else if (channels == n &&
             (nifty_reg ? fields.intent_p1 == kNiftyRegDisplacements : code == NIFTI_INTENT_DISPVECT)) {
    values.content = Content::vectors;
  } else if (code != NIFTI_INTENT_VECTOR) {
    found.field_warnings.push_back(about(file,
                                         "has the intent code {}, which is neither VECTOR nor DISPVECT; its "
                                         "vectors are taken as displacements in LPS millimetres",
                                         code));
  }
  if (values.content == Content::vectors || values.content == Content::positions)
    values.frame = Vec3(-1, -1, 1).asDiagonal();
}

std::filesystem::path without_gz(const std::filesystem::path& file) {
  return has_extension(file, ".gz") ? std::filesystem::path(file).replace_extension() : file;
}

/// The other file of a pair, plain or compressed; the plain name if neither exists.
std::filesystem::path partner_of(const std::filesystem::path& file, const std::string& extension) {
  std::error_code ignored;
  const std::filesystem::path plain = sibling(without_gz(file), extension);
  const std::filesystem::path packed = sibling(without_gz(file), extension + ".gz");
  return !std::filesystem::exists(plain, ignored) && std::filesystem::exists(packed, ignored) ? packed
                                                                                              : plain;
}

/// `named` is the file that the caller asked for: the header, or the voxels of a pair.
Storage find_nifti_voxels(const InputFile& file, const std::filesystem::path& named, const NiftiFields& raw) {
  const nifti_1_header& fields = raw.fields;
  std::int64_t offset = raw.voxel_offset;
  Storage storage{.files = {file.path()},
                  .type = nifti_type(file.path(), fields),
                  .swapped = raw.swapped,
                  .planar = raw.sizes[kNiftiVectorAxis] > 1};
  bool gzip = raw.gzip;
  if (has_extension(without_gz(file.path()), ".hdr") && (raw.analyze || !NIFTI_ONEFILE(fields))) {
    storage.files = {named == file.path() ? partner_of(named, ".img") : named};
    if (std::error_code ignored; !std::filesystem::exists(storage.files[0], ignored))
      refuse_input(named, "its data file {} is missing", storage.files[0].string());
    gzip = has_extension(storage.files[0], ".gz");
    if (offset < 0) offset = gzip ? 0 : Storage::kAtEnd;
  } else {
    offset = std::max<std::int64_t>(offset, raw.header_bytes);
  }
  storage.encoding = gzip ? Encoding::deflate : Encoding::raw;
  (gzip ? storage.inflated_offset : storage.offset) = offset;

  // A slope of 0 means that there is no scale, and so no intercept. Colours have none either.
  if (nifti_colour_channels(fields) == 1 && std::isfinite(fields.scl_slope) &&
      std::abs(fields.scl_slope) > std::numeric_limits<double>::epsilon()) {
    storage.slope = fields.scl_slope;
    storage.intercept = std::isfinite(fields.scl_inter) ? fields.scl_inter : 0;
  }
  return storage;
}

}  // namespace

bool starts_as_nifti(std::string_view start) {
  constexpr std::size_t kMagic = offsetof(nifti_1_header, magic);
  return start.size() >= kMagic + 4 && start.substr(kMagic, 4) == std::string_view("n+1\0", 4);
}

Inspection inspect_nifti(const InputFile& named, const ReadOptions& /*options*/) {
  const bool voxels_only =
      has_extension(without_gz(named.path()), ".img") && !starts_as_nifti(named.text(0, kSignatureBytes));
  const InputFile file(voxels_only ? partner_of(named.path(), ".hdr") : named.path());
  const NiftiFields raw = read_nifti_fields(file);
  const int colours = nifti_colour_channels(raw.fields);
  Inspection found{.storage = find_nifti_voxels(file, named.path(), raw)};
  if (raw.sizes[5] > 1 || raw.sizes[6] > 1 || (colours > 1 && raw.sizes[kNiftiVectorAxis] > 1))
    refuse_input(file.path(), "is a {}D image; only 2D, 3D and 4D are read", raw.fields.dim[0]);
  const Storage& storage = found.storage;
  const PixelType type = storage.is_scaled() && is_integer(storage.type) ? PixelType::float32 : storage.type;
  const auto vectors =
      static_cast<int>(std::min<std::int64_t>(raw.sizes[kNiftiVectorAxis], kMaxChannels + 1));
  place_nifti(file.path(), raw, {{}, type, vectors * colours, colours > 1}, found);
  interpret_intent(file.path(), raw.fields, found);
  found.other_files = {file.path()};
  return found;
}

}  // namespace voxwarp::io
