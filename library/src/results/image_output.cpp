#include "results/image_output.h"

#include <fmt/core.h>

#include "core/inverse.h"
#include "core/text.h"

namespace voxwarp::library {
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
  const bool lossy = format_among(file, {"jpg", "jpeg"}).has_value();
  if (!lossy && io::storable_type(file, header) == header.pixel_type) return;
  throw OutputError(fmt::format("it cannot keep {} labels as they are; choose mha, nii or nrrd",
                                type_name(header.pixel_type)));
}

}  // namespace

std::optional<std::string> format_among(const fs::path& file, std::initializer_list<std::string> formats) {
  for (const std::string& format : formats) {
    if (has_extension(file, "." + format)) return format;
  }
  return std::nullopt;
}

std::optional<std::string> tiff_like(const fs::path& image, const io::ImageHeader& header) {
  if (format_among(image, {"ome.tif", "ome.tiff", "ome.btf"})) return "ome.tif";
  std::error_code absent;
  if (header.format == "TIFF" || (header.format != "DICOM" && fs::is_directory(image, absent))) return "tif";
  return std::nullopt;
}

std::string format_like(const fs::path& image) {
  return format_among(image, {"nii.gz", "nii", "seq.nrrd", "seg.nrrd", "nrrd", "mhd"}).value_or("mha");
}

ImageOutput::ImageOutput(const fs::path& stem, const FrameLayout& layout, ResampleOutput kind,
                         const params::ResultSettings& settings, const params::KeyLines& keys,
                         const WarpSource* source)
    : file(stem.string() + "." + settings.format),
      header{layout.stated.stated, PixelType::float32, channels_of(kind, layout.frame.dimension)},
      compress(settings.compress && kind == ResampleOutput::image),
      resampling{file.filename().string(), layout, kind, settings.warp} {
  const bool image = kind == ResampleOutput::image;
  const bool labels = image && source != nullptr && source->are_labels;
  WarpOptions& warp = resampling.options;
  if (labels && warp.rays) {
    throw InputError(input_name(source->input) +
                     ": labels cannot be carried onto an X-ray image, whose rays add values up; project each "
                     "label's mask with voxwarp transform, without --labels");
  }
  if (image && source != nullptr) {
    header = source->header;
    header.grid = layout.stated.stated;
    if (!layout.is_series) resampling.layout.time = source->layout.time;  // One transform serves every frame.
  }
  header.space = layout.space;
  if (layout.is_series) header.time = layout.stated.fourth;
  if (layout.is_series && kind == ResampleOutput::displacement) ++header.channels;

  const std::string format =
      fmt::format("{}: ResultImageFormat \"{}\"", keys.locate("ResultImageFormat"), settings.format);
  try {
    if (labels) {
      check_holds_labels(file, header);
      warp.interpolation = {InterpolatorKind::nearest, 0};
      warp.internal_type = PixelType::float32;
    } else if (image) {
      header.pixel_type = warp.pixel_type;
      header.pixel_type = nearest_storable(file, header, source);
      // A type that nobody asked for is worth a warning only once it is known that the image needs it.
      const bool is_needed = !settings.pixel_type_is_open || (source != nullptr && !source->frames.empty() &&
                                                              header.pixel_type != source->header.pixel_type);
      if (header.pixel_type != warp.pixel_type && is_needed) {
        warnings.push_back(fmt::format("{} cannot hold {} pixels, so they are converted to {}", format,
                                       type_name(warp.pixel_type), type_name(header.pixel_type)));
      }
    }
    io::check_writable(file, header);
  } catch (const OutputError& error) {
    throw InputError(fmt::format("{}: {}", format, error.what()));
  }
  warp.pixel_type = header.pixel_type;
  if (const std::optional<std::string> lost = io::lost_geometry(file, header)) warnings.push_back(*lost);
}

ImageOutput ImageOutput::placed(const fs::path& stem, const Affine& fixed_to_moving, const FrameLayout& fixed,
                                params::ResultSettings settings, const params::KeyLines& keys,
                                const WarpSource& source) {
  if (settings.warp.rays || !fixed.directed) {
    throw InputError(
        keys.file +
        ": a header cannot hold a transform that casts rays, or one with UseDirectionCosines off");
  }
  const Affine back = inverse_linear_part({{affine_link(fixed_to_moving, fixed.frame.dimension)}});
  const Affine to_point = back * source.header.grid.index_to_point();
  io::ImageHeader moved = source.header;
  moved.grid.origin = {to_point.offset};
  moved.grid.spacing = to_point.matrix.colwise().norm();
  moved.grid.direction = to_point.matrix.colwise().normalized();
  moved.space.qform_code = fixed.space.qform_code;
  moved.space.sform_code = fixed.space.sform_code;
  settings.warp = {.interpolation = {InterpolatorKind::nearest, 0}, .pixel_type = source.header.pixel_type};
  ImageOutput output(stem, FrameLayout::of_image(moved, true), ResampleOutput::image, settings, keys,
                     &source);
  output.resampling.layout = source.layout;
  // Vectors and tensors turn with the axes.
  if (std::optional<Mat3>& frame = output.header.values.frame)
    frame = moved.grid.direction * inverse(source.header.grid.direction) * *frame;
  return output;
}

Operation ImageOutput::outline(const Chain& chain, const WarpSource* source, std::int64_t other_bytes) const {
  std::int64_t held = other_bytes + (source != nullptr ? source->bytes() : 0);
  if (!io::writes_in_pieces(file, compress))
    held += header.voxel_count() * header.channels * static_cast<std::int64_t>(size_of(header.pixel_type));
  return resampling.outline(chain, source, held);
}

}  // namespace voxwarp::library
