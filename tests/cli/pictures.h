// Small images with several channels or exact values, for the program to read.
#pragma once

#include <cstring>

#include "io/image_file.h"

namespace voxwarp::testing {

template <class Pixel>
void write_pixels(const std::filesystem::path& file, const io::ImageHeader& header,
                  const std::vector<Pixel>& pixels) {
  const auto writer = io::open_image(file, header);
  writer->append(std::as_bytes(std::span(pixels)));
  writer->commit();
}

/// The exact values of a scalar image, whose type must be `Pixel`.
template <class Pixel>
std::vector<Pixel> exact_pixels(const std::filesystem::path& file) {
  const io::LoadedLabels labels = io::read_labels(file);
  std::vector<Pixel> pixels;
  for (const float rank : labels.ranks->voxels.span())
    std::memcpy(&pixels.emplace_back(), &labels.values.at(static_cast<std::size_t>(rank) * sizeof(Pixel)),
                sizeof(Pixel));
  return pixels;
}

}  // namespace voxwarp::testing
