#include "voxwarp/stored_image.h"

#include <cstring>

#include "core/parallel.h"
#include "job/image_input.h"

namespace voxwarp {
namespace {

bool may_be_rounded(const Image& image) {
  constexpr float kFirstInexact = 1 << 24;
  return std::ranges::any_of(image.voxels.span(),
                             [](float value) { return std::abs(value) >= kFirstInexact; });
}

/// Gives `image` its pixels, which `fill(first voxel, count, their bytes)` makes in short runs.
template <class Fill>
void make_pixels(StoredImage& image, Fill fill) {
  constexpr std::int64_t kVoxelsInRun = 4096;
  const auto voxels = static_cast<std::int64_t>(image.geometry.voxel_count());
  const std::size_t voxel_bytes = image.channels * size_of(image.type);
  const auto bytes = std::make_shared<HostArray<std::byte>>(voxels * voxel_bytes);
  parallel_for(divide_up(voxels, kVoxelsInRun), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin * kVoxelsInRun; at < std::min(end * kVoxelsInRun, voxels);
         at += kVoxelsInRun)
      fill(at, std::min(kVoxelsInRun, voxels - at), bytes->data() + at * voxel_bytes);
  });
  image.pixels = {bytes, bytes->data()};
}

void take_labels(StoredImage& image, const io::LoadedLabels& labels) {
  image.type = labels.pixel_type;
  const std::size_t width = size_of(image.type);
  make_pixels(image, [&](std::int64_t first, std::int64_t count, std::byte* pixels) {
    for (std::int64_t i = 0; i < count; ++i) {
      const auto rank = static_cast<std::size_t>(labels.ranks->voxels[first + i]);
      std::memcpy(pixels + i * width, &labels.values[rank * width], width);
    }
  });
}

void take_field(StoredImage& image, const io::LoadedField& loaded) {
  image.type = PixelType::float32;
  image.warnings = loaded.warnings;
  const std::size_t width = image.channels * sizeof(float);
  make_pixels(image, [&](std::int64_t first, std::int64_t count, std::byte* pixels) {
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(pixels + i * width, loaded.field->vectors[first + i].data(), width);
  });
}

}  // namespace

StoredImage StoredImage::read_header(const std::filesystem::path& file, const ReadSettings& settings) {
  const io::ImageHeader header = io::read_header(file, io::Frames4D::refused, read_options_of(settings));
  StoredImage image{geometry_of(header.grid), header.pixel_type, header.channels, header.colour};
  const io::ValueInfo& values = header.values;
  const bool is_field = values.content == Content::vectors || values.content == Content::positions;
  image.values = {is_field ? Content::vectors : values.content, {}, values.lower_triangle};
  if (is_field || values.frame)
    image.values.frame = geometry_of({.direction = is_field ? Mat3::Identity() : *values.frame}).direction;
  return image;
}

StoredImage StoredImage::read(const std::filesystem::path& file, const ReadSettings& settings) {
  StoredImage image = read_header(file, settings);
  const io::ReadOptions options = read_options_of(settings);
  if (image.values.content == Content::vectors) {
    take_field(image, io::read_field(file, options.calibration));
    return image;
  }
  const io::LoadedChannels loaded = io::read_channels(file, io::Frames4D::refused, options);
  const std::shared_ptr<Image>& first_channel = loaded.channels.front();
  image.geometry = geometry_of(first_channel->grid);
  image.type = is_integer(loaded.pixel_type) ? loaded.pixel_type : PixelType::float32;
  image.channels = static_cast<int>(loaded.channels.size());
  image.warnings = loaded.warnings;
  if (image.channels == 1 && image.type == PixelType::float32) {
    image.pixels = {first_channel, first_channel->voxels.data()};
  } else if (image.channels == 1 && size_of(image.type) >= sizeof(float) && may_be_rounded(*first_channel)) {
    take_labels(image, io::read_labels(file, io::Frames4D::refused, options));
  } else {
    make_pixels(image, [&](std::int64_t first, std::int64_t count, std::byte* into) {
      std::vector<float> mixed(count * image.channels);
      for (int channel = 0; channel < image.channels; ++channel) {
        for (std::int64_t i = 0; i < count; ++i)
          mixed[i * image.channels + channel] = loaded.channels[channel]->voxels[first + i];
      }
      from_float(mixed, image.type, into);
    });
  }
  return image;
}

std::vector<std::string> StoredImage::write(const std::filesystem::path& file) const {
  const ImageView checked(pixels.get(), type, geometry, channels);
  io::ImageHeader header{Internals::of(checked).grid, type, channels, colour};
  if (values.content != Content::intensities) header.values = library::values_of(values, header);
  if (!header.grid.spacing.isOnes(0)) header.space.unit_mm = 1;
  const std::unique_ptr<io::ImageWriter> writer = io::open_image(file, header);
  writer->append(
      {static_cast<const std::byte*>(pixels.get()), header.grid.count() * channels * size_of(type)});
  writer->commit();
  const std::optional<std::string> lost = io::lost_geometry(file, header);
  return lost ? std::vector{*lost} : std::vector<std::string>();
}

}  // namespace voxwarp
