// Reading voxels as floats: grey values, channels and displacements.
#include <algorithm>
#include <atomic>
#include <limits>

#include "core/parallel.h"
#include "io/image_file.h"
#include "reading/loading.h"

namespace voxwarp::io {
namespace {

// The `load_` functions return how many values were not finite.

/// Every value, in the file's order.
std::size_t load_values(const Storage& storage, std::span<float> values) {
  std::atomic<std::size_t> not_finite = 0;
  read_chunks(storage, std::ssize(values), 1, [&](const Chunk& chunk) {
    not_finite += to_scaled_float(storage, chunk.bytes, values.subspan(chunk.first, chunk.count));
  });
  return not_finite;
}

/// Passes chunks of values to `take(first, values)`. Channels that lie side by side stay in one chunk.
template <class Take>
std::size_t load_chunks(const Inspection& found, const Take& take) {
  std::atomic<std::size_t> not_finite = 0;
  const int channels = found.header.channels;
  read_chunks(found.storage, found.header.grid.count() * channels, channels, [&](const Chunk& chunk) {
    std::vector<float> values(chunk.count);
    not_finite += to_scaled_float(found.storage, chunk.bytes, values);
    take(chunk.first, values);
  });
  return not_finite;
}

/// Sends each channel to its own target, in which voxels are `step` floats apart.
std::size_t load_apart(const Inspection& found, const std::vector<float*>& targets, int step) {
  const std::int64_t voxels = found.header.grid.count();
  const int channels = found.header.channels;
  return load_chunks(found, [&](std::int64_t first, std::span<const float> values) {
    if (!found.storage.planar) {
      const std::int64_t count = std::ssize(values) / channels;
      for (int c = 0; c < channels; ++c) {
        float* target = targets[c] + first / channels * step;
        for (std::int64_t i = 0; i < count; ++i) target[i * step] = values[i * channels + c];
      }
      return;
    }
    while (!values.empty()) {
      const std::int64_t count = std::min(std::ssize(values), voxels - first % voxels);
      float* target = targets[first / voxels] + first % voxels * step;
      for (std::int64_t i = 0; i < count; ++i) target[i * step] = values[i];
      values = values.subspan(count);
      first += count;
    }
  });
}

std::size_t load_luminance(const Inspection& found, std::span<float> greys) {
  const int channels = found.header.channels;
  if (!found.storage.planar) {
    return load_chunks(found, [&](std::int64_t first, std::span<const float> values) {
      to_luminance(found.header, values.data(), channels, 1,
                   greys.subspan(first / channels, values.size() / channels));
    });
  }
  HostArray<float> planes(greys.size() * channels);
  const std::size_t not_finite = load_values(found.storage, planes.span());
  to_luminance(found.header, planes.data(), 1, std::ssize(greys), greys);
  return not_finite;
}

void check_field(const std::filesystem::path& file, const ImageHeader& header) {
  if (header.channels != header.grid.dimension) {
    refuse_input(file, "is not a displacement field: it is {}D, but has {} value{} in a voxel",
                 header.grid.dimension, header.channels, header.channels == 1 ? "" : "s");
  }
  if (header.colour && (header.pixel_type == PixelType::uint8 || header.pixel_type == PixelType::uint16)) {
    refuse_input(file, "is a colour image, not a displacement field");
  }
}

}  // namespace

void to_luminance(const ImageHeader& header, const float* colours, std::int64_t voxel_step,
                  std::int64_t channel_step, std::span<float> greys) {
  const double opaque = with_pixel_type(header.pixel_type, [](auto zero) {
    return std::is_integral_v<decltype(zero)>
               ? static_cast<double>(std::numeric_limits<decltype(zero)>::max())
               : 1;
  });
  const int channels = header.channels;
  for (std::int64_t i = 0; i < std::ssize(greys); ++i) {
    const auto channel = [&](int c) -> double { return colours[i * voxel_step + c * channel_step]; };
    double grey =
        channels == 2 ? channel(0) : (2125 * channel(0) + 7154 * channel(1) + 721 * channel(2)) / 10000;
    if (channels != 3) grey *= std::clamp(channel(channels - 1) / opaque, 0.0, 1.0);
    greys[i] = static_cast<float>(grey);
  }
}

ImageHeader read_header(const std::filesystem::path& file, Frames4D frames) {
  return inspect(file, frames).header;
}

LoadedImage read_image(const std::filesystem::path& file, Frames4D frames) {
  const Inspection found = inspect_piled(file, frames);
  const ImageHeader& header = found.header;
  if (header.channels != 1 && !header.colour) {
    refuse_input(file, "has {} channels that are not colours; save the one to use as an image of its own",
                 header.channels);
  }
  const int floats = header.colour && found.storage.planar ? 1 + header.channels : 1;
  return within_memory(file, found, floats, [&]() -> LoadedImage {
    const auto image = std::make_shared<Image>(header.grid);
    const std::span<float> voxels = image->voxels.span();
    const std::size_t not_finite =
        header.colour ? load_luminance(found, voxels) : load_values(found.storage, voxels);
    return {image, header.pixel_type, loading_warnings(file, found, not_finite)};
  });
}

LoadedChannels read_channels(const std::filesystem::path& file, Frames4D frames) {
  const Inspection found = inspect_piled(file, frames);
  const ImageHeader& header = found.header;
  return within_memory(file, found, header.channels, [&] {
    LoadedChannels loaded{.pixel_type = header.pixel_type};
    std::vector<float*> targets;
    for (int c = 0; c < header.channels; ++c) {
      loaded.channels.push_back(std::make_shared<Image>(header.grid));
      targets.push_back(loaded.channels.back()->voxels.data());
    }
    const std::size_t not_finite = header.channels == 1
                                       ? load_values(found.storage, loaded.channels[0]->voxels.span())
                                       : load_apart(found, targets, 1);
    loaded.warnings = loading_warnings(file, found, not_finite);
    return loaded;
  });
}

LoadedField read_field(const std::filesystem::path& file) {
  constexpr int kFloats = std::tuple_size_v<Field::Vector>;
  const Inspection found = inspect(file);
  const Grid& grid = found.header.grid;
  check_field(file, found.header);
  return within_memory(file, found, kFloats, [&] {
    LoadedField loaded{std::make_shared<Field>(grid)};
    HostArray<Field::Vector>& vectors = loaded.field->vectors;
    auto* x = reinterpret_cast<float*>(vectors.data());
    loaded.warnings = loading_warnings(file, found, load_apart(found, {x, x + 1, x + 2}, kFloats));
    loaded.warnings.insert(loaded.warnings.end(), found.field_warnings.begin(), found.field_warnings.end());
    const float sign = found.ras_vectors ? -1 : 1;
    parallel_for(grid.count(), [&](std::int64_t begin, std::int64_t end) {
      for (Field::Vector& vector : vectors.span().subspan(begin, end - begin)) {
        vector = {sign * vector[0], sign * vector[1], grid.dimension == 3 ? vector[2] : 0, 0};
      }
    });
    return loaded;
  });
}

}  // namespace voxwarp::io
