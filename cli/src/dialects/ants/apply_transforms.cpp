// antsApplyTransforms: its flags as a TransformJob.
#include <fmt/core.h>

#include "dialects/ants/program.h"
#include "dialects/ants/shared_flags.h"

namespace voxwarp::cli::ants {
namespace {

constexpr FlagName kApplyFlags[] = {
    {'d', "dimensionality"},
    {'e', "input-image-type"},
    {'i', "input"},
    {'r', "reference-image"},
    {'o', "output"},
    {'n', "interpolation"},
    {'t', "transform"},
    {'f', "default-value"},
    {'u', "output-data-type"},
    {0, "time-index"},
    {0, "float"},
    {'v', "verbose"},
    {'z', "static-cast-for-R"},
    {0, "device"},
    {0, "device-memory"},
    {0, "no-fallback"},
};

/// In the order of their numbers.
enum class ImageType { scalar, vector, tensor, time_series, multichannel, five_dimensional, physical_vector };
constexpr std::array kImageTypeNames{"scalar",       "vector",           "tensor",         "time-series",
                                     "multichannel", "five-dimensional", "physical-vector"};

ImageType image_type(const CommandLine& line) {
  const std::optional<Value> value = line.last("input-image-type");
  if (!value) return ImageType::scalar;
  for (std::size_t number = 0; number < kImageTypeNames.size(); ++number) {
    if (value->is(kImageTypeNames[number]) || value->is(std::to_string(number)))
      return static_cast<ImageType>(number);
  }
  value->refuse(
      "give 0 to 6, or scalar, vector, tensor, time-series, multichannel, five-dimensional or "
      "physical-vector");
}

PixelType output_type(const CommandLine& line, Console& console) {
  constexpr std::pair<std::string_view, PixelType> kTypes[] = {
      {"char", PixelType::int8}, {"uchar", PixelType::uint8},   {"short", PixelType::int16},
      {"int", PixelType::int32}, {"float", PixelType::float32}, {"double", PixelType::float64}};
  const std::optional<Value> value = line.last("output-data-type");
  for (const auto& [name, type] : kTypes) {
    if (value && value->is(name)) return type;
  }
  if (value && !value->is("default"))
    console.warning(
        fmt::format("{} {} has no effect; the types are char, uchar, short, int, float and double",
                    value->flag, value->text));
  return line.is_on("float") ? PixelType::float32 : PixelType::float64;
}

StoredImage header_in(int dimension, const ImageInput& image) {
  StoredImage header = StoredImage::read_header(image.file, image.reading);
  if (header.geometry.dimension == dimension) return header;
  throw InputError(fmt::format("{}: the image is {}D, and --dimensionality is {}", image.file.string(),
                               header.geometry.dimension, dimension));
}

void add_image(const CommandLine& line, int dimension, TransformJob& job) {
  const ImageType type = image_type(line);
  const bool has_more_axes = type == ImageType::time_series || type == ImageType::five_dimensional;
  job.image = image_named(line.required("input").text, has_more_axes ? 3 : dimension);
  job.warp = warp_settings(line);
  if (const std::optional<Value> outside = line.last("default-value"))
    job.warp.outside = outside->number(outside->text);
  if (const std::optional<Value> index = line.last("time-index")) {
    if (type != ImageType::time_series) index->refuse("it needs --input-image-type 3");
    job.frame = index->integer(index->text);
  }
  if (type == ImageType::scalar) {
    header_in(dimension, job.image);
  } else if (type == ImageType::vector || type == ImageType::physical_vector) {
    job.warp.values.content = Content::vectors;
    if (type == ImageType::physical_vector) job.warp.values.frame = Geometry().direction;
  } else if (type == ImageType::tensor) {
    if (job.warp.outside != 0.0)
      line.required("default-value").refuse("tensors outside the input can only be 0");
    job.warp.values = {Content::tensors, {}, header_in(dimension, job.image).values.lower_triangle};
  } else if (type == ImageType::time_series && dimension == 2) {
    // A 3D image counts as a series of planes once the list has a motion, even one that moves nothing.
    const std::int64_t planes = header_in(3, job.image).geometry.size[2];
    job.transforms.push_back({TransformInput(std::vector(planes, identity_in(2)))});
  }
}

/// The list as one transform.
Transform whole_list(const CommandLine& line, int dimension) {
  std::optional<Transform> whole;
  for (const Transform& next : loaded_transforms(line, dimension)) whole = whole ? whole->then(next) : next;
  return whole.value_or(identity_in(dimension));
}

}  // namespace

void apply_transforms(const Words& words, Console& console) {
  const CommandLine line(kApplyFlags, words);
  const int dimension = line.last("dimensionality") ? dimension_of(line.required("dimensionality")) : 3;
  const bool is_verbose = line.is_on("verbose");
  const Value output = line.required("output");
  output.allow_parameters(2);
  if (output.subject().empty()) output.refuse("it needs a file's name");
  const bool has_brackets = !output.parameters.empty();
  const bool second = output.parameter(1) && output.boolean(output.parameters[1]);
  if (has_brackets && (output.is("Linear") || output.is("CompositeTransform"))) {
    const Transform whole = whole_list(line, dimension);
    save_for_ants(second ? whole.inverse() : whole, output.subject(), !output.is("Linear"),
                  line.is_on("float"));
  } else {
    if (has_brackets && !output.name.empty() && !output.is("DisplacementField"))
      output.refuse("only Linear, DisplacementField or CompositeTransform may stand before the brackets");
    TransformJob job;
    job.like = image_named(line.required("reference-image").text, dimension);
    job.displacement = has_brackets && (second || !output.name.empty());
    job.file = output.subject();
    job.dialect = Dialect::ants;
    // The identity comes first, so that the output takes nothing over from a file of voxwarp's or elastix's.
    job.transforms.push_back({identity_in(dimension)});
    for (const Value& value : line.all("transform")) {
      if (const AppliedTransform listed = listed_transform(value); !listed.transform.empty())
        job.transforms.push_back(listed);
    }
    if (!job.displacement) {
      job.pixel_type = output_type(line, console);
      add_image(line, dimension, job);
    }
    make_context(line).run(job, &console);
  }
  if (is_verbose) console.line("Wrote " + output.subject());
}

}  // namespace voxwarp::cli::ants
