#include "image_input.h"

#include <fmt/core.h>

#include <atomic>
#include <map>

#include "core/parallel.h"

namespace voxwarp::cli {
namespace {

/// Passes the voxels through an integer type, as elastix does on loading. Returns whether any was out of
/// range.
bool pass_through(Image& image, PixelType type) {
  constexpr std::int64_t kRun = 4096;
  const std::span<float> voxels = image.voxels.span();
  std::atomic<bool> clipped = false;
  parallel_for(divide_up(std::ssize(voxels), kRun), [&](std::int64_t begin, std::int64_t end) {
    std::array<std::byte, kRun * sizeof(std::int64_t)> pixels;
    std::array<float, kRun> before;
    for (std::int64_t at = begin * kRun; at < std::min(end * kRun, std::ssize(voxels)); at += kRun) {
      const std::span<float> run = voxels.subspan(at, std::min(kRun, std::ssize(voxels) - at));
      std::copy(run.begin(), run.end(), before.begin());
      from_float(run, type, pixels.data());
      to_float(type, pixels.data(), run);
      if (!std::equal(run.begin(), run.end(), before.begin(),
                      [](float a, float b) { return std::abs(a - b) < 1; }))
        clipped = true;
    }
  });
  return clipped;
}

void to_internal_type(Image& image, PixelType stored, PixelType internal, const fs::path& file,
                      std::vector<std::string>& warnings) {
  if (!is_integer(internal) || internal == stored || !pass_through(image, internal)) return;
  warnings.push_back(
      fmt::format("{}: some voxels do not fit the internal pixel type and were clipped; set "
                  "FixedInternalImagePixelType and MovingInternalImagePixelType to \"float\"",
                  file.string()));
}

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
  for (const auto& [type, image] : images)
    to_internal_type(*image, loaded.pixel_type, type, file, loaded.warnings);
  return loaded.warnings;
}

}  // namespace

Grid as_seen(Grid grid, bool use_direction_cosines) {
  if (!use_direction_cosines) grid.direction = Mat3::Identity();
  return grid;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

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
    io::LoadedLabels read = io::read_labels(file);
    labels = std::move(read.values);
    header.pixel_type = read.pixel_type;
    loaded = {{read.ranks}, read.pixel_type, read.warnings};
  } else {
    loaded = io::read_channels(file);
  }
  for (const std::shared_ptr<Image>& channel : loaded.channels) {
    channel->grid = as_seen(channel->grid, settings.use_direction_cosines);
    if (!are_labels)
      to_internal_type(*channel, loaded.pixel_type, settings.warp.internal_type, file, loaded.warnings);
    channels.push_back(channel);
  }
  return loaded.warnings;
}

}  // namespace voxwarp::cli
