#include <fmt/core.h>

#include <atomic>

#include "contents.h"
#include "core/parallel.h"

namespace voxwarp {
namespace {

constexpr std::int64_t kRun = 4096;

/// Calls `work(first, count)` on short runs that cover `total` voxels.
template <class Work>
void for_each_run(std::int64_t total, Work work) {
  parallel_for(divide_up(total, kRun), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin * kRun; at < std::min(end * kRun, total); at += kRun)
      work(at, std::min(kRun, total - at));
  });
}

bool are_finite(const float* voxels, std::int64_t count) {
  std::atomic<bool> finite = true;
  for_each_run(count, [&](std::int64_t first, std::int64_t run) {
    int others = 0;
    for (std::int64_t i = first; i < first + run; ++i)
      others += std::abs(voxels[i]) <= std::numeric_limits<float>::max() ? 0 : 1;
    if (others > 0) finite = false;
  });
  return finite;
}

Channels to_floats(const std::byte* pixels, PixelType type, const Grid& grid, int count,
                   std::vector<std::string>& warnings) {
  const auto* floats = reinterpret_cast<const float*>(pixels);
  if (type == PixelType::float32 && count == 1 && grid.size[0] >= Image::kShortestBorrowedRow &&
      reinterpret_cast<std::uintptr_t>(pixels) % alignof(float) == 0 && are_finite(floats, grid.count())) {
    return {std::make_shared<Image>(grid, floats)};
  }
  std::vector<std::shared_ptr<Image>> channels(count);
  for (auto& channel : channels) channel = std::make_shared<Image>(grid);
  std::atomic<std::size_t> not_finite = 0;
  for_each_run(grid.count(), [&](std::int64_t first, std::int64_t run) {
    const std::byte* from = pixels + first * count * size_of(type);
    if (count == 1) {
      not_finite += to_float(type, from, channels[0]->voxels.span().subspan(first, run));
      return;
    }
    std::vector<float> mixed(run * count);
    not_finite += to_float(type, from, mixed);
    for (int channel = 0; channel < count; ++channel) {
      for (std::int64_t i = 0; i < run; ++i)
        channels[channel]->voxels[first + i] = mixed[i * count + channel];
    }
  });
  if (not_finite > 0)
    warnings.push_back(
        fmt::format("an image's NaN or infinite values count as 0; it has {}", not_finite.load()));
  return {channels.begin(), channels.end()};
}

}  // namespace

std::optional<std::string> to_internal_type(Image& image, PixelType stored, PixelType internal,
                                            const std::string& name) {
  if (!is_integer(internal) || internal == stored) return std::nullopt;
  std::atomic<bool> clipped = false;
  for_each_run(image.grid.count(), [&](std::int64_t first, std::int64_t count) {
    std::array<std::byte, kRun * sizeof(std::int64_t)> pixels;
    std::array<float, kRun> before;
    const std::span<float> run = image.voxels.span().subspan(first, count);
    std::copy(run.begin(), run.end(), before.begin());
    from_float(run, internal, pixels.data());
    to_float(internal, pixels.data(), run);
    if (!std::equal(run.begin(), run.end(), before.begin(),
                    [](float a, float b) { return std::abs(a - b) < 1; }))
      clipped = true;
  });
  if (!clipped) return std::nullopt;
  return fmt::format(
      "{}: some voxels do not fit the internal pixel type and were clipped; set "
      "FixedInternalImagePixelType and MovingInternalImagePixelType to \"float\"",
      name);
}

Channels ImageView::Contents::channels_as(PixelType internal, bool directed, Warnings& warnings) {
  const std::scoped_lock lock(turn);
  if (floats.empty()) floats = to_floats(pixels, type, grid, channel_count, own_warnings);
  const bool truncates = is_integer(internal) && internal != type;
  Channels& form = forms[{truncates ? internal : PixelType::float32, directed}];
  for (std::size_t i = form.size(); i < floats.size(); ++i) {
    const std::shared_ptr<const Image>& channel = floats[i];
    if (truncates) {
      const auto copy = std::make_shared<Image>(as_seen(grid, directed));
      std::copy_n(channel->voxels.data(), grid.count(), copy->voxels.data());
      if (const auto warning = to_internal_type(*copy, type, internal, "an image"))
        own_warnings.push_back(*warning);
      form.push_back(copy);
    } else {
      form.push_back(directed ? channel
                              : std::make_shared<const Image>(as_seen(grid, false), channel->voxels.data()));
    }
  }
  append(warnings, own_warnings);
  return form;
}

std::shared_ptr<const Mask> ImageView::Contents::as_mask(bool directed, Warnings& warnings) {
  const std::scoped_lock lock(turn);
  std::shared_ptr<const Mask>& mask = masks[directed];
  if (mask) return mask;
  // Floats that are made for a mask alone are not kept.
  const Channels passing = floats.empty() ? to_floats(pixels, type, grid, channel_count, warnings) : floats;
  return mask = std::make_shared<Mask>(Image(as_seen(grid, directed), passing.front()->voxels.data()));
}

ImageView::Contents& ImageView::Contents::scalar() {
  if (channel_count == 1) return *this;
  if (channel_count != 3 && channel_count != 4) {
    throw InputError(
        fmt::format("images and masks to register have one channel, or are RGB or RGBA; one has {} channels",
                    channel_count));
  }
  const std::scoped_lock lock(turn);
  if (luminance) return *luminance->contents_;
  const auto grey = std::make_shared<Image>(grid);
  const io::ImageHeader header{grid, type, channel_count, true};
  for_each_run(grid.count(), [&](std::int64_t first, std::int64_t run) {
    std::vector<float> colours(run * channel_count);
    to_float(type, pixels + first * channel_count * size_of(type), colours);
    io::to_luminance(header, colours.data(), channel_count, 1, grey->voxels.span().subspan(first, run));
  });
  return *luminance.emplace(Internals::view(grey)).contents_;
}

const io::LoadedLabels* ImageView::Contents::as_labels() {
  if (channel_count > 1) return nullptr;
  const std::scoped_lock lock(turn);
  if (!labels) {
    labels = pixels != nullptr
                 ? io::rank_labels(pixels, type, grid)
                 : io::rank_labels(reinterpret_cast<const std::byte*>(floats.front()->voxels.data()),
                                   PixelType::float32, grid);
  }
  return *labels ? &**labels : nullptr;
}

ImageView::ImageView(std::shared_ptr<Contents> contents) : contents_(std::move(contents)) {}

ImageView::ImageView(const void* pixels, PixelType type, const Geometry& geometry, int channels)
    : contents_(std::make_shared<Contents>()) {
  constexpr int kMostChannels = 32767;
  if (pixels == nullptr) throw InputError("an image's pixels are null");
  if (channels < 1 || channels > kMostChannels)
    throw InputError(fmt::format("an image has 1 to {} channels, not {}", kMostChannels, channels));
  contents_->grid = grid_of(geometry);
  contents_->geometry = geometry_of(contents_->grid);
  contents_->channel_count = channels;
  contents_->type = type;
  contents_->pixels = static_cast<const std::byte*>(pixels);
}

ImageView ImageView::read(const std::filesystem::path& file, const ReadSettings& settings) {
  const io::LoadedImage loaded = io::read_image(file, io::Frames4D::refused, read_options_of(settings));
  ImageView view = Internals::view(loaded.image, loaded.pixel_type);
  view.contents_->own_warnings = loaded.warnings;
  return view;
}

const Geometry& ImageView::geometry() const { return contents_->geometry; }
int ImageView::channels() const { return contents_->channel_count; }
PixelType ImageView::pixel_type() const { return contents_->type; }

ImageView Internals::view(std::shared_ptr<const Image> image, PixelType stored) {
  const auto contents = std::make_shared<ImageView::Contents>();
  contents->grid = image->grid;
  contents->geometry = geometry_of(contents->grid);
  contents->type = stored;
  contents->floats = {std::move(image)};
  return ImageView(contents);
}

}  // namespace voxwarp
