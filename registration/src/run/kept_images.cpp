#include "run/kept_images.h"

#include <fmt/format.h>

#include "core/parallel.h"

namespace voxwarp {
namespace {

std::size_t digest_of(const Image& image) {
  constexpr std::int64_t kPieceBytes = 1 << 20;
  const std::hash<std::string_view> hash;
  const std::string_view bytes(reinterpret_cast<const char*>(image.voxels.data()),
                               image.voxels.span().size_bytes());
  std::vector<std::size_t> pieces(divide_up(std::ssize(bytes), kPieceBytes));
  parallel_for(std::ssize(pieces), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) pieces[i] = hash(bytes.substr(i * kPieceBytes, kPieceBytes));
  });
  const Grid& grid = image.grid;
  const auto numbers = [](const auto& values) {
    return fmt::join(values.data(), values.data() + values.size(), " ");
  };
  return hash(fmt::format("{} {} {} {} {} {}", grid.dimension, numbers(grid.size), numbers(grid.spacing),
                          numbers(grid.origin.mm), numbers(grid.direction), numbers(pieces)));
}

}  // namespace

void KeptImages::follow_fixed(const Source& image) {
  if (fixed_.source.lock() != image) {
    const std::size_t digest = budget_bytes_ > 0 ? digest_of(*image) : 0;
    if (std::exchange(fixed_digest_, digest) != digest) fixed_ = {};
    fixed_.source = image;
  }
  std::erase_if(moving_, [](const Shelf& shelf) { return shelf.source.expired(); });
}

void KeptImages::follow_moving(std::span<const Source> channels) {
  std::erase_if(moving_, [&](const Shelf& shelf) {
    return std::find(channels.begin(), channels.end(), shelf.source.lock()) == channels.end();
  });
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
