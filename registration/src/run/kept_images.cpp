#include "run/kept_images.h"

namespace voxwarp {

void KeptImages::follow_fixed(const Source& image) {
  if (fixed_.source.lock() != image) fixed_ = {image};
  std::erase_if(moving_, [](const Shelf& shelf) { return shelf.source.expired(); });
}

void KeptImages::follow_moving(std::span<const Source> channels) {
  std::erase_if(moving_, [&](const Shelf& shelf) {
    return std::find(channels.begin(), channels.end(), shelf.source.lock()) == channels.end();
  });
  if (fixed_.source.expired()) fixed_ = {};
}

KeptImages::Shelf& KeptImages::shelf_of(const Source& channel) {
  const auto found = std::find_if(moving_.begin(), moving_.end(),
                                  [&](const Shelf& shelf) { return shelf.source.lock() == channel; });
  return found != moving_.end() ? *found : moving_.emplace_back(Shelf{channel});
}

VolumePtr KeptImages::find_or_make(Shelf& shelf, Made wanted, Backend& backend, const Make& make) {
  for (const Made& made : shelf.made) {
    if (made.number == wanted.number && made.pyramid == wanted.pyramid) return backend.hold(made.image);
  }
  VolumePtr volume = make();
  std::int64_t voxels = volume->grid().count();
  const auto count = [&](const Shelf& of) {
    for (const Made& made : of.made) voxels += made.image->grid.count();
  };
  count(fixed_);
  std::for_each(moving_.begin(), moving_.end(), count);
  if (voxels * kFloatBytes <= budget_bytes_) {
    wanted.image = backend.fetch(volume);
    shelf.made.push_back(std::move(wanted));
  }
  return volume;
}

VolumePtr KeptImages::level(const Source& image, const PyramidOptions& pyramid, int number, Backend& backend,
                            const Make& make) {
  return fixed_.source.lock() == image ? find_or_make(fixed_, {pyramid, number}, backend, make) : make();
}

VolumePtr KeptImages::coefficients(const Source& channel, int order, Backend& backend, const Make& make) {
  return find_or_make(shelf_of(channel), {{}, order}, backend, make);
}

IntensityRange KeptImages::range(const Source& channel, Backend& cpu) {
  std::optional<IntensityRange>& range = shelf_of(channel).range;
  if (!range) range = cpu.range(cpu.hold(channel), nullptr);
  return *range;
}

}  // namespace voxwarp
