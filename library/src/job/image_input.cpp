#include "job/image_input.h"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "core/parallel.h"

namespace voxwarp::library {
namespace {

void check_frames(const ImageInput& series) {
  const std::vector<ImageView>& frames = series.views;
  if (frames.size() < 2)
    throw InputError(fmt::format("a series needs at least 2 frames, and has {}", frames.size()));
  if (const double spacing = series.frame_spacing.value_or(1); !(spacing >= 1e-12 && spacing <= 1e12))
    throw InputError(fmt::format("a frame_spacing of {} is out of range; give 1e-12 to 1e12", spacing));
  const Grid& first = Internals::of(frames.front()).grid;
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    const Grid& own = Internals::of(frames[frame]).grid;
    if (frames[frame].channels() != frames.front().channels() || own.dimension != first.dimension ||
        !same_voxels(own, first)) {
      throw InputError(fmt::format("frame {} needs the channels and the geometry of frame 0", frame));
    }
  }
}

std::shared_ptr<Image> copy_of(const Image& image) {
  auto copy = std::make_shared<Image>(image.grid);
  std::copy_n(image.voxels.data(), image.voxels.size(), copy->voxels.data());
  return copy;
}

/// `uses` all name one file.
Warnings load_file(const std::vector<ImageUse*>& uses, bool use_direction_cosines) {
  const fs::path& file = uses.front()->input->file;
  io::LoadedImage loaded =
      io::read_image(file, io::Frames4D::refused, read_options_of(uses.front()->input->reading));
  loaded.image->grid = as_seen(loaded.image->grid, use_direction_cosines);
  std::shared_ptr<const Mask> mask;
  std::map<PixelType, std::shared_ptr<Image>> images;
  for (ImageUse* use : uses) {
    use->stored_type = loaded.pixel_type;
    if (use->is_mask) {
      if (!mask) mask = std::make_shared<Mask>(*loaded.image);
      use->mask = mask;
      continue;
    }
    std::shared_ptr<Image>& image = images[use->internal_type];
    if (!image) image = images.size() == 1 ? loaded.image : copy_of(*loaded.image);
    use->image = image;
  }
  for (const auto& [type, image] : images) {
    if (const auto warning = to_internal_type(*image, loaded.pixel_type, type, file))
      loaded.warnings.push_back(*warning);
  }
  return loaded.warnings;
}

std::shared_ptr<const Image> scalar_of(const ImageView& view, const ReadSettings& reading, PixelType internal,
                                       bool directed, Warnings& warnings) {
  auto& whole = Internals::of(view);
  if (!reading.channel) return whole.scalar().channels_as(internal, directed, warnings).front();
  if (*reading.channel < 0 || *reading.channel >= view.channels())
    throw InputError(fmt::format("an image has no channel {}; its channels are 0 to {}", *reading.channel,
                                 view.channels() - 1));
  return whole.channels_as(internal, directed, warnings)[*reading.channel];
}

void load_view(ImageUse& use, bool use_direction_cosines, Warnings& warnings) {
  const ImageView& view = use.input->views.front();
  use.stored_type = view.pixel_type();
  if (use.is_mask) {
    use.mask = Internals::of(view).scalar().as_mask(use_direction_cosines, warnings);
  } else {
    use.image = scalar_of(view, use.input->reading, use.internal_type, use_direction_cosines, warnings);
  }
}

/// An image of one frame stays itself, so that a warp may reuse its memory.
Frames split_frames(const std::shared_ptr<const Image>& image, const FrameLayout& layout) {
  const bool whole =
      image->grid.dimension == layout.frame.dimension && image->grid.count() == layout.frame.count();
  return whole ? Frames{image} : frames_of(image, layout.frame);
}

/// Makes a file's voxels what elastix would see.
void prepare_voxels(Image& image, PixelType stored, PixelType internal, const FrameLayout& layout,
                    const fs::path& file, Warnings& warnings) {
  image.grid = as_seen(image.grid, layout.directed);
  if (const auto warning = to_internal_type(image, stored, internal, file)) warnings.push_back(*warning);
}

}  // namespace

std::string input_name(const ImageInput& input) {
  return input.file.empty() ? "an image" : input.file.string();
}

io::ImageHeader header_of(const ImageInput& input, io::Frames4D frames) {
  if (input.empty()) throw InputError("an image has neither a file nor pixels");
  if (!input.file.empty()) return io::read_header(input.file, frames, read_options_of(input.reading));
  if (!input.reading.spacing.empty() || input.reading.geometry)
    throw InputError("a spacing replaces that of a file; an image in memory has its own geometry");
  const bool is_series = input.frame_spacing || input.views.size() > 1;
  if (is_series && frames == io::Frames4D::refused)
    throw InputError("a series of frames cannot stand where one image is needed");
  if (is_series) check_frames(input);
  const auto& first = Internals::of(input.views.front());
  const bool colour = input.reading.colour.value_or(true) &&
                      (first.channel_count == 3 || first.channel_count == 4) &&
                      (first.type == PixelType::uint8 || first.type == PixelType::uint16);
  if (!is_series) return {first.grid, first.type, first.channel_count, colour};
  const SeriesGrid grid =
      SeriesGrid::of(first.grid, {std::ssize(input.views), 0, input.frame_spacing.value_or(1)});
  return {grid.stated, first.type, first.channel_count, colour, grid.fourth};
}

io::ValueInfo values_of(const ValueKind& kind, const io::ImageHeader& header) {
  const int n = header.grid.dimension;
  const int channels = kind.content == Content::tensors ? n * (n + 1) / 2 : n;
  if ((kind.content == Content::vectors || kind.content == Content::tensors) && header.channels != channels) {
    throw InputError(fmt::format("{}D {} have {} channels, and this image has {}", n,
                                 kind.content == Content::tensors ? "tensors" : "vectors", channels,
                                 header.channels));
  }
  return {kind.content, kind.frame ? std::optional(matrix_of(*kind.frame, n)) : std::nullopt,
          kind.lower_triangle};
}

bool same_reading(const ImageInput& one, const ImageInput& other) {
  const ReadSettings &a = one.reading, &b = other.reading;
  std::error_code absent;
  return std::tie(a.spacing, a.level, a.channel, a.colour, a.calibration) ==
             std::tie(b.spacing, b.level, b.channel, b.colour, b.calibration) &&
         (a.geometry && b.geometry ? same_voxels(grid_of(*a.geometry), grid_of(*b.geometry))
                                   : !a.geometry && !b.geometry) &&
         fs::equivalent(one.file, other.file, absent);
}

Warnings load_images(std::span<ImageUse> uses, bool use_direction_cosines) {
  Warnings warnings;
  std::vector<std::vector<ImageUse*>> by_file;
  for (ImageUse& use : uses) {
    if (use.input == nullptr) continue;
    if (use.input->file.empty()) {
      load_view(use, use_direction_cosines, warnings);
      continue;
    }
    const auto known = std::find_if(by_file.begin(), by_file.end(), [&](const auto& others) {
      return same_reading(*others.front()->input, *use.input);
    });
    (known != by_file.end() ? *known : by_file.emplace_back()).push_back(&use);
  }
  std::vector<Warnings> of_file(by_file.size());
  parallel_for(std::ssize(by_file), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) of_file[i] = load_file(by_file[i], use_direction_cosines);
  });
  for (const Warnings& each : of_file) append(warnings, each);
  return warnings;
}

LoadedFrames load_frames(const ImageInput& input, const FrameLayout& layout, PixelType internal_type,
                         Warnings& warnings) {
  if (!input.file.empty()) {
    const io::LoadedImage loaded =
        io::read_image(input.file, io::Frames4D::piled, read_options_of(input.reading));
    append(warnings, loaded.warnings);
    prepare_voxels(*loaded.image, loaded.pixel_type, internal_type, layout, input.file, warnings);
    return {split_frames(loaded.image, layout), loaded.pixel_type};
  }
  LoadedFrames loaded{.stored_type = input.views.front().pixel_type()};
  for (const ImageView& view : input.views) {
    append(loaded.frames,
           split_frames(scalar_of(view, input.reading, internal_type, layout.directed, warnings), layout));
  }
  return loaded;
}

std::vector<long double> WarpSource::label_values() const {
  return with_pixel_type(header.pixel_type, [&](auto pixel) {
    std::vector<long double> values;
    for (std::size_t at = 0; at < labels.size(); at += sizeof pixel) {
      std::memcpy(&pixel, &labels[at], sizeof pixel);
      values.push_back(pixel);
    }
    return values;
  });
}

void WarpSource::cast_labels(PixelType type) {
  const std::vector<long double> values = label_values();
  labels.resize(values.size() * size_of(type));
  with_pixel_type(type, [&]<class Pixel>(Pixel pixel) {
    using Range = std::numeric_limits<Pixel>;
    for (std::size_t i = 0; i < values.size(); ++i) {
      pixel = static_cast<Pixel>(std::clamp<long double>(values[i], Range::lowest(), Range::max()));
      if (pixel != values[i]) {
        throw InputError(fmt::format("{}: its label {} does not fit the pixel type \"{}\"", input_name(input),
                                     values[i], name_of(type)));
      }
      std::memcpy(&labels[i * sizeof pixel], &pixel, sizeof pixel);
    }
  });
  header.pixel_type = type;
}

bool WarpSource::has_large_values() const {
  constexpr std::int64_t kWholeInFloat = 1 << 24;
  if (input.file.empty() || header.channels != 1 || size_of(stored_type) < 4 ||
      stored_type == PixelType::float32)
    return false;
  // Labels have fewer values than this. Whole numbers are worth a refusal if they have more, but others are
  // not.
  if (!is_integer(stored_type) && header.voxel_count() >= kWholeInFloat) return false;
  return std::ranges::any_of(voxels(), [](const auto& image) {
    return std::ranges::any_of(image->voxels.span(), [](float value) {
      return std::abs(value) >= static_cast<float>(kWholeInFloat);
    });
  });
}

Frames WarpSource::voxels() const {
  Frames all;
  for (const Channels& channels : frames) append(all, channels);
  return all;
}

Warnings WarpSource::load(PixelType internal_type, const LoadedFrames* loaded) {
  frames.clear();
  Warnings warnings;
  // `channels` hold one frame, or several one after the other.
  const auto add_frames = [&](const Channels& channels) {
    const std::size_t first = frames.size();
    for (const auto& channel : channels) {
      const Frames own = split_frames(channel, layout);
      frames.resize(first + own.size());
      for (std::size_t frame = 0; frame < own.size(); ++frame) frames[first + frame].push_back(own[frame]);
    }
  };
  if (input.file.empty() && are_labels && input.views.size() == 1) {
    const io::LoadedLabels* ranked = Internals::of(input.views.front()).as_labels();
    if (ranked == nullptr)
      throw InputError("an image has too many different values, or channels, to be labels");
    labels = ranked->values;
    stored_type = header.pixel_type = ranked->pixel_type;
    add_frames(
        {std::make_shared<const Image>(as_seen(header.grid, layout.directed), ranked->ranks->voxels.data())});
  } else if (input.file.empty()) {
    stored_type = header.pixel_type;
    for (const ImageView& view : input.views)
      add_frames(Internals::of(view).channels_as(internal_type, layout.directed, warnings));
  } else if (loaded != nullptr && header.channels == 1 && !are_labels) {
    stored_type = loaded->stored_type;
    for (const auto& frame : loaded->frames) frames.push_back({frame});
  } else {
    io::LoadedChannels read;
    if (are_labels && (header.channels == 1 || !is_marked_as_labels(header))) {
      io::LoadedLabels ranked =
          io::read_labels(input.file, io::Frames4D::piled, read_options_of(input.reading));
      labels = std::move(ranked.values);
      header.pixel_type = ranked.pixel_type;
      read = {{ranked.ranks}, ranked.pixel_type, ranked.warnings};
    } else {
      read = io::read_channels(input.file, io::Frames4D::piled, read_options_of(input.reading));
    }
    warnings = read.warnings;
    stored_type = read.pixel_type;
    for (const std::shared_ptr<Image>& channel : read.channels)
      prepare_voxels(*channel, read.pixel_type, are_labels ? PixelType::float32 : internal_type, layout,
                     input.file, warnings);
    add_frames({read.channels.begin(), read.channels.end()});
  }
  return warnings;
}

}  // namespace voxwarp::library
