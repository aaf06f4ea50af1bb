#include "dialects/ants/shared_flags.h"

#include <fmt/core.h>

#include <cstdlib>

#include "commands/commands.h"

namespace voxwarp::cli::ants {
namespace {

constexpr std::pair<std::string_view, Interpolator> kInterpolators[] = {
    {"Linear", Interpolator::linear},
    {"NearestNeighbor", Interpolator::nearest},
    {"BSpline", Interpolator::cubic},
    {"Gaussian", Interpolator::gaussian},
    {"MultiLabel", Interpolator::gaussian_label},
    {"GenericLabel", Interpolator::label},
    {"LanczosWindowedSinc", Interpolator::lanczos},
    {"HammingWindowedSinc", Interpolator::hamming},
    {"CosineWindowedSinc", Interpolator::cosine},
    {"WelchWindowedSinc", Interpolator::welch},
    {"BlackmanWindowedSinc", Interpolator::blackman},
};

std::optional<Value> variable_named(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == 0) return std::nullopt;
  return Value{fmt::format("the variable {} is", name), text, text};
}

}  // namespace

int dimension_of(const Value& value) {
  const int dimension = value.integer(value.text);
  if (dimension != 2 && dimension != 3) value.refuse("voxwarp works in 2 or 3 dimensions");
  return dimension;
}

WarpSettings warp_settings(const CommandLine& line) {
  WarpSettings settings{Interpolator::linear, 0.0};
  const std::optional<Value> value = line.last("interpolation");
  if (!value) return settings;
  const auto* known =
      std::ranges::find_if(kInterpolators, [&](const auto& each) { return value->is(each.first); });
  if (known == std::end(kInterpolators)) {
    std::string names;
    for (const auto& each : kInterpolators)
      names += fmt::format("{}{}", names.empty() ? "" : ", ", each.first);
    value->refuse("the interpolators are " + names);
  }
  settings.interpolator = known->second;
  value->allow_parameters(2);
  if (known->second == Interpolator::cubic) settings.kernel.order = value->integer_or(0, 3);
  const bool is_gaussian = known->second == Interpolator::gaussian;
  if ((is_gaussian || known->second == Interpolator::gaussian_label) && value->parameter(0))
    settings.kernel.sigma = value->numbers(value->parameters[0]);
  if (is_gaussian) settings.kernel.cutoff = value->number_or(1, 1);
  return settings;
}

AppliedTransform listed_transform(const Value& value) {
  value.allow_parameters(2);
  if (value.subject().empty() || (!value.parameters.empty() && !value.name.empty()))
    value.refuse("give a file, or [file,1] for its inverse");
  if (same_letters(value.subject(), "identity")) return {};
  return {value.subject(), value.parameter(1) && value.boolean(value.parameters[1])};
}

Transform identity_in(int dimension) { return Transform::affine(dimension, Geometry().direction, {}); }

std::vector<Transform> loaded_transforms(const CommandLine& line, int dimension) {
  std::vector<Transform> transforms;
  for (const Value& value : line.all("transform")) {
    const AppliedTransform listed = listed_transform(value);
    if (listed.transform.empty()) continue;
    const Transform loaded = Transform::load(listed.transform.file);
    if (loaded.dimension() != dimension)
      value.refuse(
          fmt::format("the transform is {}D, and --dimensionality is {}", loaded.dimension(), dimension));
    transforms.push_back(listed.inverse ? loaded.inverse() : loaded);
  }
  return transforms;
}

ImageInput image_named(const std::string& file, int dimension) {
  ImageInput image(file);
  image.reading.calibration = Calibration::itk;
  if (dimension == 3) return image;
  // Where a picture is wanted, ITK takes a volume of one plane for one, and forgets its direction.
  const Geometry own = StoredImage::read_header(image.file, image.reading).geometry;
  if (own.dimension == 3 && own.size[2] == 1)
    image.reading.geometry = {
        2, own.size, {own.spacing[0], own.spacing[1], 1}, {own.origin[0], own.origin[1], 0}};
  return image;
}

std::optional<int> integer_variable(const char* name) {
  const std::optional<Value> value = variable_named(name);
  return value ? std::optional(value->integer(value->text)) : std::nullopt;
}

Context make_context(const CommandLine& line) {
  std::vector<std::string> words;
  for (const auto& [flag, variable] :
       {std::pair("device", "VOXWARP_DEVICE"), {"device-memory", "VOXWARP_DEVICE_MEMORY"}}) {
    if (const std::optional<Value> value = line.last(flag) ? line.last(flag) : variable_named(variable))
      words.push_back(fmt::format("--{}={}", flag, value->text));
  }
  ContextSettings settings = context_settings(parse_compute_flags(words));
  settings.allow_fallback = !line.is_on("no-fallback");
  settings.profile = line.is_on("profile");
  std::optional<int> threads = integer_variable("ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS");
  if (!threads) threads = integer_variable("NSLOTS");
  settings.threads = std::max(0, threads.value_or(0));
  return Context(settings);
}

}  // namespace voxwarp::cli::ants
