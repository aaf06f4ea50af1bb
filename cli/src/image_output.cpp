#include "image_output.h"

#include <fmt/core.h>

#include "core/error.h"
#include "file_names.h"

namespace voxwarp::cli {
namespace {

std::string type_name(PixelType type) {
  return with_pixel_type(type, []<class Pixel>(Pixel) {
    const char* kind = std::is_floating_point_v<Pixel> ? "float" : std::is_signed_v<Pixel> ? "int" : "uint";
    return fmt::format("{}{}", kind, 8 * sizeof(Pixel));
  });
}

/// Among integers the source's own type comes first: 8-bit values in a 16-bit PNG would look black.
PixelType nearest_storable(const fs::path& file, io::ImageHeader header, const WarpSource* source) {
  const PixelType nearest = io::storable_type(file, header);
  if (nearest == header.pixel_type || !is_integer(nearest) || source == nullptr) return nearest;
  header.pixel_type = source->header.pixel_type;
  return io::storable_type(file, header) == header.pixel_type ? header.pixel_type : nearest;
}

void check_holds_labels(const fs::path& file, const io::ImageHeader& header) {
  const bool lossy = ending_among(file, {"jpg", "jpeg"}).has_value();
  if (!lossy && io::storable_type(file, header) == header.pixel_type) return;
  throw OutputError(fmt::format("it cannot keep {} labels as they are; choose mha, nii or nrrd",
                                type_name(header.pixel_type)));
}

}  // namespace

std::string format_like(const fs::path& image) {
  for (const std::string format : {"nii.gz", "nii", "nrrd", "mhd"}) {
    if (image.string().ends_with("." + format)) return format;
  }
  return "mha";
}

ImageOutput::ImageOutput(const fs::path& stem, const Grid& grid, ResampleOutput kind,
                         const params::ResultSettings& given, const params::KeyLines& keys,
                         const WarpSource* source)
    : file(stem.string() + "." + given.format),
      header{grid, PixelType::float32, channels_of(kind, grid.dimension)},
      output(kind),
      settings(given) {
  const bool image = kind == ResampleOutput::image;
  const std::string format =
      fmt::format("{}: ResultImageFormat \"{}\"", keys.locate("ResultImageFormat"), settings.format);
  WarpOptions& warp = settings.warp;
  if (image && warp.rays && source != nullptr && source->are_labels) {
    throw InputError(source->file.string() +
                     ": labels cannot be carried onto an X-ray image, whose rays add values up; project each "
                     "label's mask with voxwarp transform, without --labels");
  }
  settings.compress = settings.compress && image;
  if (image && source != nullptr) header = source->header;
  header.grid = grid;
  try {
    if (image && source != nullptr && source->are_labels) {
      check_holds_labels(file, header);
      warp = {{InterpolatorKind::nearest, 0}, warp.default_value, header.pixel_type};
    } else if (image) {
      header.pixel_type = warp.pixel_type;
      header.pixel_type = warp.pixel_type = nearest_storable(file, header, source);
      if (warp.pixel_type != given.warp.pixel_type) {
        warnings.push_back(fmt::format("{} cannot hold {} pixels, so they are converted to {}", format,
                                       type_name(given.warp.pixel_type), type_name(warp.pixel_type)));
      }
    }
    io::check_writable(file, header);
  } catch (const OutputError& error) {
    throw InputError(fmt::format("{}: {}", format, error.what()));
  }
  if (const std::optional<std::string> lost = io::lost_geometry(file, header)) warnings.push_back(*lost);
}

Operation ImageOutput::outline(const Chain& chain, const std::optional<Grid>& moving,
                               std::int64_t held_bytes) const {
  if (!io::writes_in_pieces(file, settings.compress)) {
    held_bytes +=
        header.grid.count() * header.channels * static_cast<std::int64_t>(size_of(header.pixel_type));
  }
  const bool image = output == ResampleOutput::image;
  Operation frame =
      outline_warp(file.filename().string(),
                   {header.grid, chain, output, image ? moving : std::nullopt, settings.warp.interpolation,
                    image ? header.channels : 1, inverse, image && settings.warp.rays},
                   held_bytes);
  frame.core_seconds *= static_cast<double>(header.frames());
  frame.gpu_seconds *= static_cast<double>(header.frames());
  return frame;
}

void ImageOutput::make(Context& context, const Chain& chain, const WarpSource* source,
                       VoxelSink& sink) const {
  if (header.time) {  // One transform serves every frame.
    ImageOutput each = *this;
    each.header.time.reset();
    each.last_use_of_moving = false;
    for (const WarpSource& frame :
         source->frames(as_seen(source->header.grid, settings.use_direction_cosines)))
      each.make(context, chain, &frame, sink);
    return;
  }
  const Transform transform = Internals::transform({.chain = chain,
                                                    .dimension = header.grid.dimension,
                                                    .inverted = inverse,
                                                    .result = settings,
                                                    .is_itk = from_itk});
  ImageTarget target(
      [&](const void* rows, std::size_t bytes) {
        sink.append({static_cast<const std::byte*>(rows), bytes});
      },
      header.pixel_type, geometry_of(header.grid));
  target.name = file.filename().string();
  if (output != ResampleOutput::image) {
    context.sample(transform,
                   output == ResampleOutput::displacement  ? Quantity::displacement
                   : output == ResampleOutput::determinant ? Quantity::determinant
                                                           : Quantity::jacobian,
                   target);
    return;
  }
  const ImageView moving = Internals::view(source->channels);
  if (source->labels) Internals::of(moving).prepared_labels = *source->labels;
  Internals::of(moving).may_overwrite = last_use_of_moving;
  context.warp(transform, moving, target);
}

}  // namespace voxwarp::cli
