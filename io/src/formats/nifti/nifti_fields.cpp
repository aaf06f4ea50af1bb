#include "formats/nifti/nifti_fields.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/bytes.h"
#include "files/inflate.h"
#include "files/refuse.h"

namespace voxwarp::io {
namespace {

constexpr int kNifti1Bytes = sizeof(nifti_1_header);
constexpr int kNifti2Bytes = 540;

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
  if (fields.qform_code > 0) {
    require("qform", std::array{fields.quatern_b, fields.quatern_c, fields.quatern_d, fields.qoffset_x,
                                fields.qoffset_y, fields.qoffset_z});
  }
  if (fields.sform_code > 0) {
    for (const float* row : {fields.srow_x, fields.srow_y, fields.srow_z}) require("sform", {row, 4});
  }
}

/// Analyze has other things where NIfTI has its placement, units, intent and scale.
void clear_analyze(nifti_1_header& fields) {
  nifti_1_header kept{
      .sizeof_hdr = kNifti1Bytes, .datatype = fields.datatype, .vox_offset = fields.vox_offset};
  std::ranges::copy(fields.dim, kept.dim);
  std::ranges::copy(fields.pixdim, kept.pixdim);
  fields = kept;
}

std::string header_bytes(const InputFile& file, bool gzip, int count) {
  if (gzip) return inflated_start(file, count);
  if (file.size() < count) refuse_input(file.path(), "is truncated: it is shorter than a NIfTI header");
  return file.text(0, count);
}

template <class Number>
Number nifti_number(const std::string& header, std::size_t offset, bool swapped) {
  constexpr bool kLittle = std::endian::native == std::endian::little;
  return binary_at<Number>(header, offset, swapped == kLittle ? std::endian::big : std::endian::little);
}

/// NIfTI-2 has the same fields, wider and in another order. The offsets are those of its nifti2.h.
void narrow_nifti2(const std::string& bytes, NiftiFields& raw) {
  const auto real = [&](int at) { return static_cast<float>(nifti_number<double>(bytes, at, raw.swapped)); };
  const auto code = [&](int at) {
    return static_cast<short>(nifti_number<std::int32_t>(bytes, at, raw.swapped));
  };
  const auto whole = [&](int at) { return nifti_number<std::int64_t>(bytes, at, raw.swapped); };
  nifti_1_header& fields = raw.fields;
  fields = {.sizeof_hdr = kNifti1Bytes};
  std::memcpy(fields.magic, bytes[5] == '+' ? "n+1" : "ni1", sizeof fields.magic);
  fields.datatype = nifti_number<std::int16_t>(bytes, 12, raw.swapped);
  fields.bitpix = nifti_number<std::int16_t>(bytes, 14, raw.swapped);
  for (int a = 0; a < 8; ++a) {
    fields.dim[a] = static_cast<short>(std::clamp<std::int64_t>(whole(16 + 8 * a), -1, 32'767));
    if (a > 0) raw.sizes[a - 1] = whole(16 + 8 * a);
    fields.pixdim[a] = real(104 + 8 * a);
  }
  raw.voxel_offset = whole(168);
  fields.vox_offset = static_cast<float>(raw.voxel_offset);
  fields.intent_p1 = real(80);
  fields.intent_p2 = real(88);
  fields.intent_p3 = real(96);
  fields.scl_slope = real(176);
  fields.scl_inter = real(184);
  fields.toffset = real(216);
  fields.qform_code = code(344);
  fields.sform_code = code(348);
  int at = 344;
  for (float* number : {&fields.quatern_b, &fields.quatern_c, &fields.quatern_d, &fields.qoffset_x,
                        &fields.qoffset_y, &fields.qoffset_z}) {
    *number = real(at += 8);
  }
  for (float* row : {fields.srow_x, fields.srow_y, fields.srow_z}) {
    for (float& number : std::span(row, 4)) number = real(at += 8);
  }
  fields.xyzt_units = static_cast<char>(code(500));
  fields.intent_code = code(504);
  bytes.copy(fields.intent_name, sizeof fields.intent_name, 508);
}

}  // namespace

NiftiFields read_nifti_fields(const InputFile& file) {
  NiftiFields raw{.gzip = starts_as_gzip(file)};
  const std::string bytes = header_bytes(file, raw.gzip, kNifti1Bytes);
  const auto is_known = [](int length) { return length == kNifti1Bytes || length == kNifti2Bytes; };
  raw.swapped = !is_known(nifti_number<std::int32_t>(bytes, 0, false));
  raw.header_bytes = nifti_number<std::int32_t>(bytes, 0, raw.swapped);
  const bool second = raw.header_bytes == kNifti2Bytes;
  if (!is_known(raw.header_bytes) || (second && (bytes[4] != 'n' || bytes[6] != '2'))) {
    refuse_input(file.path(), "is not a NIfTI file");
  }
  nifti_1_header& fields = raw.fields;
  if (second) {
    narrow_nifti2(header_bytes(file, raw.gzip, kNifti2Bytes), raw);
    check_numbers(file.path(), fields);
  } else {
    std::memcpy(&fields, bytes.data(), sizeof fields);
    if (raw.swapped) swap_nifti_header(&fields, NIFTI_VERSION(fields));
    raw.analyze = NIFTI_VERSION(fields) == 0;
    if (raw.analyze) clear_analyze(fields);
    check_numbers(file.path(), fields);
    std::copy_n(&fields.dim[1], raw.sizes.size(), raw.sizes.begin());
    raw.voxel_offset = static_cast<std::int64_t>(fields.vox_offset);
  }
  for (int a = 0; a < std::ssize(raw.sizes); ++a) {
    if (a >= fields.dim[0] || raw.sizes[a] == 0) raw.sizes[a] = 1;
  }
  return raw;
}

}  // namespace voxwarp::io
