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

/// Sends each channel to its own target, in which voxels are `step` floats apart. A null one is left out.
std::size_t load_apart(const Inspection& found, const std::vector<float*>& targets, int step) {
  const std::int64_t voxels = found.header.grid.count();
  const int channels = found.header.channels;
  return load_chunks(found, [&](std::int64_t first, std::span<const float> values) {
    if (!found.storage.planar) {
      const std::int64_t count = std::ssize(values) / channels;
      for (int c = 0; c < channels; ++c) {
        if (targets[c] == nullptr) continue;
        float* target = targets[c] + first / channels * step;
        for (std::int64_t i = 0; i < count; ++i) target[i * step] = values[i * channels + c];
      }
      return;
    }
    while (!values.empty()) {
      const std::int64_t count = std::min(std::ssize(values), voxels - first % voxels);
      float* channel = targets[first / voxels];
      for (std::int64_t i = 0; channel != nullptr && i < count; ++i)
        channel[(first % voxels + i) * step] = values[i];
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

/// Nothing for a scalar image, or for the luminance of a colour one.
std::optional<int> choose_channel(const std::filesystem::path& file, const Inspection& found,
                                  const ReadOptions& options) {
  const ImageHeader& header = found.header;
  if (options.channel && (*options.channel < 0 || *options.channel >= header.channels)) {
    refuse_input(file, "has no channel {}; {}", *options.channel,
                 header.channels == 1 ? "it has only one"
                                      : fmt::format("its channels are 0 to {}", header.channels - 1));
  }
  if (header.channels == 1) return std::nullopt;
  if (options.channel || header.colour) return options.channel;
  if (options.guess_colour)
    refuse_input(file, "has {} channels that are not colours; save the one to use as an image of its own",
                 header.channels);
  if (header.values.content != Content::intensities && header.values.content != Content::labels) {
    refuse_input(file, "holds {}, not intensities; choose one of its {} channels, or give a scalar image",
                 header.values.content == Content::tensors ? "tensors" : "vectors", header.channels);
  }
  const std::vector<double> structure = structure_of(found);
  return static_cast<int>(std::ranges::max_element(structure) - structure.begin());
}

void check_field(const std::filesystem::path& file, const ImageHeader& header) {
  const ValueInfo& values = header.values;
  if (header.channels != header.grid.dimension) {
    refuse_input(file, "is not a displacement field: it is {}D, but has {} value{} in a voxel",
                 header.grid.dimension, header.channels, header.channels == 1 ? "" : "s");
  }
  const bool unsigned_type = header.pixel_type == PixelType::uint8 || header.pixel_type == PixelType::uint16;
  if (header.colour && unsigned_type) refuse_input(file, "is a colour image, not a displacement field");
  if (values.intent.name == "NREG_TRANS" && values.content == Content::intensities)
    refuse_input(
        file, "holds NiftyReg's control points or velocities; make a field of them with reg_transform -def");
}

/// From what a voxel holds to a position or displacement in LPS millimetres.
Mat3 field_conversion(const std::filesystem::path& file, Calibration calibration, Inspection& found) {
  const ImageHeader& header = found.header;
  const Mat3 frame = header.values.frame_on(header.grid);
  const double unit_mm = header.space.unit_mm.value_or(1);
  const bool positions = header.values.content == Content::positions;
  const bool by_itk =
      header.values.intent.code != 0 && header.values.intent.name != "NREG_TRANS" && !positions;
  if (calibration == Calibration::declared && (positions || header.values.content == Content::vectors))
    return unit_mm * frame;
  if (unit_mm != 1)
    found.field_warnings.push_back(
        about(file, "has a grid that is not in millimetres, but its vectors are taken as millimetres"));
  if (calibration == Calibration::declared || by_itk || frame.isIdentity(0)) return frame;
  found.field_warnings.push_back(about(file,
                                       "its vectors are not displacements in LPS, but are taken as such, as "
                                       "elastix takes them; voxwarp convert reads them rightly"));
  return Mat3::Identity();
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

ImageHeader read_header(const std::filesystem::path& file, Frames4D frames, const ReadOptions& options) {
  ImageHeader header = inspect(file, frames, options).header;
  if (options.calibration != Calibration::declared) header.space = {};  // ITK keeps nothing of it.
  return header;
}

LoadedImage read_image(const std::filesystem::path& file, Frames4D frames, const ReadOptions& options) {
  const Inspection found = inspect_stacked(file, frames, options);
  const ImageHeader& header = found.header;
  const int floats = header.colour && found.storage.planar && !options.channel ? 1 + header.channels : 1;
  return within_memory(file, found, floats, [&]() -> LoadedImage {
    const std::optional<int> channel = choose_channel(file, found, options);
    const auto image = std::make_shared<Image>(header.grid);
    const std::span<float> voxels = image->voxels.span();
    std::vector<float*> targets(header.channels);
    targets[channel.value_or(0)] = voxels.data();
    const std::size_t not_finite = channel         ? load_apart(found, targets, 1)
                                   : header.colour ? load_luminance(found, voxels)
                                                   : load_values(found.storage, voxels);
    return {image, header.pixel_type, loading_warnings(file, found, not_finite), channel};
  });
}

LoadedChannels read_channels(const std::filesystem::path& file, Frames4D frames, const ReadOptions& options) {
  const Inspection found = inspect_stacked(file, frames, options);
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

LoadedField read_field(const std::filesystem::path& file, Calibration calibration) {
  constexpr int kFloats = std::tuple_size_v<Field::Vector>;
  Inspection found = inspect(file, Frames4D::refused, {.calibration = calibration});
  const Grid& grid = found.header.grid;
  check_field(file, found.header);
  const Mat3 to_lps = field_conversion(file, calibration, found);
  const bool positions =
      calibration == Calibration::declared && found.header.values.content == Content::positions;
  const bool as_stored = !positions && to_lps.isIdentity(0);
  const Affine to_point = grid.index_to_point();
  return within_memory(file, found, kFloats, [&] {
    LoadedField loaded{std::make_shared<Field>(grid)};
    HostArray<Field::Vector>& vectors = loaded.field->vectors;
    auto* x = reinterpret_cast<float*>(vectors.data());
    loaded.warnings = loading_warnings(file, found, load_apart(found, {x, x + 1, x + 2}, kFloats));
    loaded.warnings.insert(loaded.warnings.end(), found.field_warnings.begin(), found.field_warnings.end());
    parallel_for(grid.size[1] * grid.size[2], [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        for (std::int64_t i = 0; i < grid.size[0]; ++i) {
          Field::Vector& vector = vectors[row * grid.size[0] + i];
          vector = {vector[0], vector[1], grid.dimension == 3 ? vector[2] : 0, 0};
          if (as_stored) continue;
          Vec3 shift = to_lps * Vec3(vector[0], vector[1], vector[2]);
          if (positions) shift -= to_point(to_vector({i, row % grid.size[1], row / grid.size[1]}));
          for (int a = 0; a < grid.dimension; ++a) vector[a] = static_cast<float>(shift[a]);
        }
      }
    });
    return loaded;
  });
}

}  // namespace voxwarp::io
