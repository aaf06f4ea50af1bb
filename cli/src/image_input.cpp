#include "image_input.h"

#include <map>

#include "core/parallel.h"
#include "core/series.h"
#include "file_names.h"

namespace voxwarp::cli {
namespace {

std::shared_ptr<Image> copy_of(const Image& image) {
  auto copy = std::make_shared<Image>(image.grid);
  std::copy_n(image.voxels.data(), image.voxels.size(), copy->voxels.data());
  return copy;
}

/// `uses` all name one file.
std::vector<std::string> load_for(const std::vector<ImageInput*>& uses, bool use_direction_cosines) {
  const fs::path& file = uses.front()->file;
  io::LoadedImage loaded = io::read_image(file);
  loaded.image->grid = as_seen(loaded.image->grid, use_direction_cosines);
  std::shared_ptr<const Mask> mask;
  std::map<PixelType, std::shared_ptr<Image>> images;
  for (ImageInput* use : uses) {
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

}  // namespace

std::vector<std::string> load_images(std::span<ImageInput> inputs, bool use_direction_cosines) {
  std::vector<std::vector<ImageInput*>> by_file;
  for (ImageInput& input : inputs) {
    if (input.file.empty()) continue;
    const auto known = std::find_if(by_file.begin(), by_file.end(), [&](const auto& uses) {
      return is_same_file(uses.front()->file, input.file);
    });
    (known != by_file.end() ? *known : by_file.emplace_back()).push_back(&input);
  }
  std::vector<std::vector<std::string>> of_file(by_file.size());
  parallel_for(std::ssize(by_file), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) of_file[i] = load_for(by_file[i], use_direction_cosines);
  });
  std::vector<std::string> warnings;
  for (const auto& each : of_file) warnings.insert(warnings.end(), each.begin(), each.end());
  return warnings;
}

std::vector<std::string> WarpSource::load(const params::ResultSettings& settings) {
  channels.clear();
  io::LoadedChannels loaded;
  if (are_labels) {
    io::LoadedLabels read = io::read_labels(file, io::Frames4D::piled);
    labels = std::make_shared<const std::vector<std::byte>>(std::move(read.values));
    header.pixel_type = read.pixel_type;
    loaded = {{read.ranks}, read.pixel_type, read.warnings};
  } else {
    loaded = io::read_channels(file, io::Frames4D::piled);
  }
  for (const std::shared_ptr<Image>& channel : loaded.channels) {
    channel->grid = as_seen(channel->grid, settings.use_direction_cosines);
    const PixelType internal = are_labels ? PixelType::float32 : settings.warp.internal_type;
    if (const auto warning = to_internal_type(*channel, loaded.pixel_type, internal, file))
      loaded.warnings.push_back(*warning);
    channels.push_back(channel);
  }
  return loaded.warnings;
}

std::vector<WarpSource> WarpSource::frames(const Grid& grid) const {
  std::vector<WarpSource> all(channels.front()->grid.count() / grid.count(), {.labels = labels});
  for (const auto& channel : channels) {
    const Frames own = frames_of(channel, grid);
    for (std::size_t frame = 0; frame < all.size(); ++frame) all[frame].channels.push_back(own[frame]);
  }
  return all;
}

}  // namespace voxwarp::cli
