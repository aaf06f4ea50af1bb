#include "options/shared_settings.h"

#include <fmt/format.h>

#include <algorithm>

#include "options/components.h"
#include "options/stage_parts.h"
#include "syntax/text.h"

namespace voxwarp::params {
namespace {

constexpr Choice<PixelType> kPixelTypes[] = {
    {"char", PixelType::int8},           {"unsigned char", PixelType::uint8},
    {"short", PixelType::int16},         {"unsigned short", PixelType::uint16},
    {"int", PixelType::int32},           {"unsigned int", PixelType::uint32},
    {"long", PixelType::int64},          {"unsigned long", PixelType::uint64},
    {"float", PixelType::float32},       {"double", PixelType::float64},
    {"int8", PixelType::int8},           {"uint8", PixelType::uint8},
    {"int16", PixelType::int16},         {"uint16", PixelType::uint16},
    {"int32", PixelType::int32},         {"uint32", PixelType::uint32},
    {"int64", PixelType::int64},         {"uint64", PixelType::uint64},
    {"uchar", PixelType::uint8},         {"ushort", PixelType::uint16},
    {"uint", PixelType::uint32},         {"ulong", PixelType::uint64},
    {"float32", PixelType::float32},     {"float64", PixelType::float64},
    {"unsigned_char", PixelType::uint8}, {"unsigned_short", PixelType::uint16},
    {"unsigned_int", PixelType::uint32}, {"unsigned_long", PixelType::uint64},
};

constexpr Choice<KernelKind> kKernels[] = {
    {"ThinPlateSpline", KernelKind::thin_plate},
    {"VolumeSpline", KernelKind::volume},
    {"ElasticBodySpline", KernelKind::elastic_body},
    {"ElasticBodyReciprocalSpline", KernelKind::elastic_body_reciprocal}};

void read_pixel_type(const Lookup& lookup, std::string_view key, PixelType& type) {
  if (const auto value = lookup.find(key)) type = value->choose(kPixelTypes);
}

/// Reads text that becomes part of a file's name, and so must not lead out of the output folder.
void read_name_part(const Lookup& lookup, std::string_view key, std::string& part) {
  const auto value = lookup.find(key);
  if (!value) return;
  part = value->text();
  if (std::any_of(part.begin(), part.end(),
                  [](char c) { return is_control(c) || c == '/' || c == '\\' || c == '"'; })) {
    value->fail(excerpt(part) +
                " becomes part of a file name; remove slashes, quotes and control characters");
  }
}

DeviceType device_type(const Value& value) {
  const std::string word = lower_case(value.text());
  if (word == "gpu") return DeviceType::gpu;
  if (word == "cpu") return DeviceType::cpu;
  if (word == "accelerator") return DeviceType::accelerator;
  if (word == "all" || word == "any") return DeviceType::any;
  constexpr std::string_view kNames[] = {"GPU", "CPU", "Accelerator", "All"};
  value.fail_unknown(kNames);
}

}  // namespace

void check_dimensions(const Lookup& lookup) {
  for (const std::string_view key : {"FixedImageDimension", "MovingImageDimension"}) {
    const auto value = lookup.find(key);
    if (value && value->integer() != lookup.dimension()) {
      value->fail(fmt::format("says {}D, but the run is {}D; correct it, or use another file",
                              value->integer(), lookup.dimension()));
    }
  }
}

KernelOptions read_kernel_options(const Lookup& lookup) {
  KernelOptions options;
  // elastix writes the name of its only 2D kernel.
  if (const auto type = lookup.find("SplineKernelType");
      type && (lookup.dimension() == 3 || type->text() != "ThinPlateR2LogRSpline")) {
    options.kind = type->choose(kKernels);
  }
  lookup.read("SplineRelaxationFactor", options.relaxation);
  lookup.read("SplinePoissonRatio", options.poisson_ratio);
  return options;
}

std::string_view kernel_name(KernelKind kind) { return kKernels[static_cast<std::size_t>(kind)].name; }

Grid as_seen(const Lookup& lookup, Grid grid) {
  if (!lookup.flag("UseDirectionCosines", true)) grid.direction = Mat3::Identity();
  return grid;
}

Combination read_combination(const Lookup& lookup) {
  constexpr Choice<Combination> kChoices[] = {{"Compose", Combination::compose}, {"Add", Combination::add}};
  const auto value = lookup.find("HowToCombineTransforms");
  return value ? value->choose(kChoices) : Combination::compose;
}

ResultSettings read_result_settings(const Lookup& lookup) {
  ResultSettings result;
  read_component(lookup.document(), Role::resampler);
  Interpolation& interpolation = result.warp.interpolation;
  const Meaning interpolator = read_component(lookup.document(), Role::resample_interpolator);
  if (interpolator == Meaning(Part::ray_cast))
    result.warp.rays = read_ray_options(lookup, Role::resample_interpolator);
  interpolation.kind = result.warp.rays ? InterpolatorKind::linear : std::get<InterpolatorKind>(interpolator);
  if (interpolation.kind == InterpolatorKind::spline) {
    lookup.read("FinalBSplineInterpolationOrder", interpolation.order);
  } else {
    interpolation.order = interpolation.spline_order();
  }
  lookup.read("DefaultPixelValue", result.warp.default_value);
  // A DefaultPixelValue that someone has changed is obeyed.
  const auto background = lookup.find("MovingImageBackground");
  result.warp.fills_with_background = background && background->real() == result.warp.default_value;
  result.pixel_type_is_open = !lookup.find("ResultImagePixelType");
  read_pixel_type(lookup, "ResultImagePixelType", result.warp.pixel_type);
  read_pixel_type(lookup, "MovingInternalImagePixelType", result.warp.internal_type);
  read_pixel_type(lookup, "FixedInternalImagePixelType", result.fixed_internal_type);
  lookup.read("UseDirectionCosines", result.use_direction_cosines);
  lookup.read("CompressResultImage", result.compress);
  read_name_part(lookup, "ResultImageFormat", result.format);
  read_name_part(lookup, "ResultImageName", result.name);
  return result;
}

std::optional<DeviceRequest> read_device(const Lookup& lookup) {
  const auto type = lookup.find("OpenCLDeviceType");
  const auto id = lookup.find("OpenCLDeviceID");
  if (!type && !id) return std::nullopt;
  DeviceRequest request{.kind = DeviceRequest::Kind::opencl};
  if (type) request.type = device_type(*type);
  if (id && id->integer() >= 0) request.index = id->as<int>();
  return request;
}

KeyLines key_lines(const Document& document) {
  KeyLines keys{one_line(document.file().string())};
  for (const auto& [name, entry] : document.entries()) keys.lines[name] = entry.line;
  return keys;
}

std::string KeyLines::locate(const std::string& key) const {
  auto found = lines.find(key);
  if (found == lines.end()) {
    // The file may have only a more specific form of the key.
    found = std::find_if(lines.begin(), lines.end(), [&](const auto& line) {
      const std::string& name = line.first;
      const auto use = identify_key(name);
      return use && (use->key->name == key || name == "Fixed" + key || name == "Moving" + key);
    });
  }
  return found == lines.end() || found->second == 0 ? file : fmt::format("{}:{}", file, found->second);
}

}  // namespace voxwarp::params
