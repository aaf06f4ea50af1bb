#include "job/image_reading.h"

#include <fmt/format.h>

#include "core/text.h"

namespace voxwarp::library {
namespace {

std::vector<ImageInput*> images_in(Job& job) {
  std::vector<ImageInput*> images{&job.scores.fixed_labels, &job.scores.moving_labels,
                                  &job.fixed_guide_labels, &job.moving_guide_labels};
  for (auto* list : {&job.fixed, &job.moving, &job.fixed_masks, &job.moving_masks}) {
    for (ImageInput& image : *list) images.push_back(&image);
  }
  std::erase_if(images, [](const ImageInput* image) { return image->file.empty(); });
  return images;
}

bool same_grid(const Grid& one, const Grid& other) {
  return one.dimension == other.dimension && same_voxels(one, other);
}

/// Where an image lay before its calibration or a spacing moved it; nothing if it has not moved.
std::optional<Grid> plain_grid(const ImageInput& image, HeaderCache& headers) {
  if (image.file.empty()) return std::nullopt;
  const bool of_planes = fs::is_directory(image.file) && headers.of(image).format != "DICOM";
  if (image.reading.spacing.empty() && !of_planes && !io::depends_on_calibration(image.file))
    return std::nullopt;
  const io::ImageHeader header = headers.of(image);
  const auto plain =
      headers.by(image.file, {.level = header.level, .calibration = Calibration::itk_in_plane});
  return plain && !same_grid(plain->grid, header.grid) ? std::optional(plain->grid) : std::nullopt;
}

/// Programs that draw masks often drop the calibration of the image that they were drawn on.
void follow_image(ImageInput& mask, const ImageInput& image, HeaderCache& headers) {
  if (mask.file.empty() || !mask.reading.spacing.empty() || mask.reading.geometry) return;
  const std::optional<Grid> unmoved = plain_grid(image, headers);
  if (!unmoved) return;
  const io::ImageHeader own = headers.of(mask);
  // One plane may serve every frame of a series.
  const auto as_mask = [&](const Grid& whole) {
    return own.grid.dimension < whole.dimension ? SeriesGrid{whole}.frame() : whole;
  };
  const Grid grid = as_mask(headers.of(image).grid), plain = as_mask(*unmoved);
  const auto stated = headers.by(image.file, {.level = headers.of(image).level});
  const bool lay_on_it = same_grid(own.grid, plain) || (stated && same_grid(own.grid, as_mask(stated->grid)));
  if (own.grid.dimension != grid.dimension || (own.space.unit_mm && !lay_on_it)) return;
  Grid followed = grid;
  if (own.grid.size != grid.size) {
    followed = own.grid;
    followed.spacing = own.grid.spacing.cwiseProduct(grid.spacing).cwiseQuotient(plain.spacing);
    followed.origin = grid.to_point(plain.to_index(own.grid.origin));
  }
  mask.reading.geometry = geometry_of(followed);
}

/// A picture whose pixels have no size cannot be compared with millimetres. Where ITK would have given both
/// images one spacing, they keep one.
void borrow_spacing(ImageInput& picture, const ImageInput& other, HeaderCache& headers, Warnings& warnings) {
  if (picture.file.empty() || picture.reading.geometry || !other.reading.spacing.empty()) return;
  const std::optional<Grid> plain = plain_grid(other, headers);
  if (!plain) return;
  const io::ImageHeader own = headers.of(picture), lender = headers.of(other);
  if (own.space.unit_mm || !lender.space.unit_mm || own.grid.dimension != lender.grid.dimension ||
      lender.level > 0 || !own.grid.spacing.isApprox(plain->spacing, 1e-6)) {
    return;
  }
  const double* spacing = lender.grid.spacing.data();
  picture.reading.spacing.assign(spacing, spacing + (own.space.planes_are_times ? 2 : own.grid.dimension));
  warnings.push_back(
      fmt::format("{}: has no calibration, so its spacing is taken as that of {}, {:.6g} mm; --fixed-spacing "
                  "and --moving-spacing give another",
                  picture.file.string(), other.file.string(), fmt::join(picture.reading.spacing, " x ")));
}

/// Empty unless a channel is to be chosen.
std::vector<double> structure_in(const ImageInput& image, HeaderCache& headers) {
  if (image.empty() || image.reading.channel || image.reading.colour.value_or(false)) return {};
  const io::ImageHeader header = headers.of(image);
  if (header.channels == 1 || header.colour) return {};
  if (!image.file.empty()) {
    const bool is_scalar =
        header.values.content == io::Content::intensities || header.values.content == io::Content::labels;
    return is_scalar ? io::channel_structure(image.file, read_options_of(image.reading))
                     : std::vector<double>();
  }
  if (!image.reading.colour && (header.channels == 3 || header.channels == 4)) return {};
  const auto& view = Internals::of(image.views.front());
  return io::channel_structure({view.grid, view.type, view.channel_count}, view.pixels);
}

/// One stain is best compared with itself, so two images with as many channels share one that shows well in
/// both.
void choose_for_pair(ImageInput& fixed, ImageInput& moving, HeaderCache& headers) {
  constexpr double kLeastShareOfBest = 0.5;
  const std::array images{&fixed, &moving};
  std::array<std::vector<double>, 2> shares;
  for (std::size_t side = 0; side < 2; ++side) {
    std::vector<double>& own = shares[side] = structure_in(*images[side], headers);
    if (own.empty()) continue;
    const auto best = std::ranges::max_element(own);
    images[side]->reading.channel = static_cast<int>(best - own.begin());
    for (const double most = *best; double& share : own) share = most > 0 ? share / most : 1;
  }
  if (moving.empty() || (shares[0].empty() && shares[1].empty())) return;
  const int channels = headers.of(fixed).channels;
  if (channels != headers.of(moving).channels) return;
  const auto share = [&](std::size_t side, int channel) {
    return !shares[side].empty()                      ? shares[side][channel]
           : images[side]->reading.channel == channel ? 1.0
                                                      : 0.0;
  };
  std::vector<double> common(channels);
  for (int c = 0; c < channels; ++c) common[c] = std::min(share(0, c), share(1, c));
  const auto best = std::ranges::max_element(common);
  if (*best >= kLeastShareOfBest)
    fixed.reading.channel = moving.reading.channel = static_cast<int>(best - common.begin());
}

Bounds extent_of(const Grid& grid, const Chain& chain = {}) {
  Bounds bounds{Vec3::Constant(INFINITY), Vec3::Constant(-INFINITY)};
  for (int corner = 0; corner < 8; ++corner) {
    Vec3 index = Vec3::Zero();
    for (int a = 0; a < grid.dimension; ++a)
      index[a] = ((corner >> a & 1) != 0 ? static_cast<double>(grid.size[a]) : 0) - 0.5;
    const Vec3 place = map_point(chain, grid.to_point({index})).mm;
    bounds = {bounds.lower.cwiseMin(place), bounds.upper.cwiseMax(place)};
  }
  return bounds;
}

/// The volume that two boxes share, as a part of the volume that either takes.
double overlap_of(const Bounds& one, const Bounds& other, int dimension) {
  const auto volume = [&](const Vec3& lower, const Vec3& upper) {
    const Vec3 sides = (upper - lower).cwiseMax(0);
    return sides[0] * sides[1] * (dimension == 3 ? sides[2] : 1);
  };
  const double shared = volume(one.lower.cwiseMax(other.lower), one.upper.cwiseMin(other.upper));
  return shared / (volume(one.lower, one.upper) + volume(other.lower, other.upper) - shared);
}

bool is_clearly_better(double overlap, double other) {
  constexpr double kSomeOverlap = 0.1, kFarBetter = 10, kCloseOverlap = 0.75, kBetter = 1.25;
  return (overlap > kSomeOverlap && overlap > kFarBetter * other) ||
         (overlap > kCloseOverlap && overlap > kBetter * other);
}

/// A transform that knows its moving image's grid comes from a version that heeds calibration. Others count
/// in ITK's reading, unless another clearly puts the image where they look for it: they may have been fitted
/// to a copy in another format.
Calibration calibration_for(const ImageInput& image, HeaderCache& headers, const TransformData& transform,
                            bool is_moving, Dialect dialect, bool of_series) {
  const bool is_old = dialect == Dialect::elastix || (!transform.is_itk && transform.from && !transform.onto);
  const Calibration usual = is_old ? Calibration::itk_in_plane : Calibration::declared;
  const std::optional<Grid>& recorded = is_moving ? transform.onto : transform.from;
  std::optional<Bounds> wanted;
  if (recorded) {
    wanted = extent_of(*recorded);
  } else if (transform.from && !transform.inverted) {
    wanted = extent_of(*transform.from, transform.chain);
  }
  const auto header_in = [&](Calibration calibration) {
    ReadSettings settings = image.reading;
    settings.calibration = calibration;
    return headers.by(image.file, settings);
  };
  const auto fit = [&](Calibration calibration) {
    const auto header = header_in(calibration);
    if (!header || (of_series && header->grid.dimension != 3)) return -1.0;
    const Grid grid = of_series ? SeriesGrid{header->grid, header->time}.frame() : header->grid;
    if (grid.dimension != transform.dimension) return -1.0;
    if (recorded && same_grid(grid, *recorded)) return 2.0;
    return wanted ? overlap_of(extent_of(grid), *wanted, transform.dimension) : 0;
  };
  Calibration chosen = usual;
  double best = fit(usual);
  for (const Calibration other : {Calibration::itk_in_plane, Calibration::itk, Calibration::declared}) {
    if (best >= 1) break;
    const double own = fit(other);
    if ((best < 0 && own >= 0) || is_clearly_better(own, best))
      std::tie(chosen, best) = std::pair(other, own);
  }
  return chosen;
}

/// Where the readings agree on the grid, the declared one only knows more of the channels, times and unit.
bool differs_from_declared(const ImageInput& image, HeaderCache& headers, Calibration calibration) {
  const auto other = headers.by(image.file, {.level = image.reading.level, .calibration = calibration});
  const auto declared = headers.by(image.file, {.level = image.reading.level});
  return !other || !declared || !same_grid(other->grid, declared->grid) || declared->is_turned;
}

}  // namespace

io::ImageHeader HeaderCache::of(const ImageInput& input, io::Frames4D frames) {
  if (input.file.empty()) return header_of(input, frames);
  ImageInput key = input;
  key.reading.channel.reset();
  key.reading.calibration = key.reading.calibration.value_or(Calibration::declared);
  auto known =
      std::ranges::find_if(known_, [&](const auto& entry) { return same_reading(entry.first, key); });
  if (known == known_.end()) known = known_.emplace(known, key, header_of(key, io::Frames4D::piled));
  // A 4D image is read again to be refused.
  return known->second.time && frames == io::Frames4D::refused ? header_of(key, frames) : known->second;
}

std::optional<io::ImageHeader> HeaderCache::by(const fs::path& file, const ReadSettings& settings) {
  ImageInput input(file);
  input.reading = settings;
  try {
    return of(input);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Job settle_reading(Job job, HeaderCache& headers, Warnings& warnings) {
  const std::vector<ImageInput*> images = images_in(job);
  const auto read_by = [&](Calibration calibration) {
    for (ImageInput* image : images)
      image->reading.calibration = image->reading.calibration.value_or(calibration);
  };
  if (job.dialect == Dialect::elastix) {
    for (ImageInput* image : images) image->reading.colour = image->reading.colour.value_or(true);
    read_by(Calibration::itk_in_plane);
    return job;
  }
  if (job.fixed.empty()) return job;
  const auto may_differ = [&](const std::vector<ImageInput>& list) {
    return !list.empty() && plain_grid(list.front(), headers);
  };
  if (!job.initial.empty() && (may_differ(job.fixed) || may_differ(job.moving))) {
    // The new steps go on from the initial transform, and so in its reading.
    const LoadedTransform initial = load_transform(job.initial);
    const bool by_moving = !may_differ(job.fixed);
    const ImageInput suited = read_to_suit((by_moving ? job.moving : job.fixed).front(), headers,
                                           initial.first_frame(), by_moving, job.dialect, initial.is_series);
    if (suited.reading.calibration.value_or(Calibration::declared) != Calibration::declared) {
      read_by(*suited.reading.calibration);
      return job;
    }
  }
  for (std::size_t i = 0; !job.moving.empty() && i < std::max(job.fixed.size(), job.moving.size()); ++i) {
    ImageInput& fixed = job.fixed[i < job.fixed.size() ? i : 0];
    ImageInput& moving = job.moving[i < job.moving.size() ? i : 0];
    borrow_spacing(fixed, moving, headers, warnings);
    borrow_spacing(moving, fixed, headers, warnings);
  }
  const std::vector<ImageInput>& moving = job.moving.empty() ? job.fixed : job.moving;
  for (std::size_t i = 0; i < job.fixed_masks.size(); ++i)
    follow_image(job.fixed_masks[i], job.fixed[i < job.fixed.size() ? i : 0], headers);
  for (std::size_t i = 0; i < job.moving_masks.size(); ++i)
    follow_image(job.moving_masks[i], moving[i < moving.size() ? i : 0], headers);
  for (ImageInput* labels : {&job.scores.fixed_labels, &job.fixed_guide_labels})
    follow_image(*labels, job.fixed.front(), headers);
  for (ImageInput* labels : {&job.scores.moving_labels, &job.moving_guide_labels})
    follow_image(*labels, moving.front(), headers);
  const auto is_pyramid = [&](const ImageInput& image) {
    return !image.file.empty() && headers.of(image).levels > 1;
  };
  if (job.fixed.front().reading.level > 0 && std::ranges::none_of(job.fixed, is_pyramid) &&
      std::ranges::none_of(moving, is_pyramid))
    warnings.emplace_back("--level has no effect: no image has a pyramid");
  return job;
}

void choose_channels(Job& job, HeaderCache& headers) {
  ImageInput none;
  for (std::size_t i = 0; i < std::max(job.fixed.size(), job.moving.size()); ++i)
    choose_for_pair(job.fixed[i < job.fixed.size() ? i : 0],
                    job.moving.empty() ? none : job.moving[i < job.moving.size() ? i : 0], headers);
}

std::vector<std::string> reading_remarks(const Job& job, HeaderCache& headers) {
  std::vector<std::string> lines;
  for (const auto& [role, images] : {std::pair("Fixed", &job.fixed), std::pair("Moving", &job.moving)}) {
    for (const ImageInput& image : *images) {
      const io::ImageHeader header = headers.of(image);
      std::vector<std::string> parts;
      if (const int channel = image.reading.channel.value_or(-1); channel >= 0 && header.channels > 1) {
        const std::vector<std::string>& names = header.values.channel_names;
        const bool named = channel < std::ssize(names) && !names[channel].empty();
        parts.push_back(fmt::format("channel {}{} of 0 to {}", channel,
                                    named ? fmt::format(" ({})", one_line(names[channel])) : "",
                                    header.channels - 1));
      }
      if (header.levels > 1)
        parts.push_back(fmt::format("level {} of 0 to {}", header.level, header.levels - 1));
      if (!parts.empty()) lines.push_back(fmt::format("{:10}{}", role, fmt::join(parts, ", ")));
    }
  }
  return lines;
}

ImageInput read_to_suit(ImageInput image, HeaderCache& headers, const TransformData& transform,
                        bool is_moving, Dialect dialect, bool of_series) {
  ReadSettings& reading = image.reading;
  if (image.file.empty()) return image;
  if (dialect == Dialect::elastix) reading.colour = reading.colour.value_or(true);
  if (!reading.calibration && reading.spacing.empty() && io::depends_on_calibration(image.file)) {
    const Calibration chosen = calibration_for(image, headers, transform, is_moving, dialect, of_series);
    if (dialect == Dialect::elastix || differs_from_declared(image, headers, chosen))
      reading.calibration = chosen;
  }
  if (dialect == Dialect::elastix)
    reading.calibration = reading.calibration.value_or(Calibration::itk_in_plane);

  // A picture that has no calibration, and the size of the image that was registered, lies where that did.
  const std::optional<Grid>& recorded = is_moving ? transform.onto : transform.from;
  if (!transform.onto || !recorded || !reading.spacing.empty() || reading.geometry ||
      dialect == Dialect::elastix)
    return image;
  const auto header = headers.by(image.file, {.level = reading.level});
  if (header && !header->space.unit_mm && header->grid.dimension == recorded->dimension &&
      header->grid.size == recorded->size)
    reading.geometry = geometry_of(*recorded);
  return image;
}

void read_both_to_suit(ImageInput& fixed, ImageInput& moving, HeaderCache& headers,
                       const LoadedTransform& transform, Dialect dialect) {
  const TransformData fitted = transform.first_frame();
  if (!fitted.from && !fitted.inverted && !fixed.file.empty() && !moving.file.empty() &&
      !fixed.reading.calibration && !moving.reading.calibration &&
      (io::depends_on_calibration(fixed.file) || io::depends_on_calibration(moving.file))) {
    // ITK's transforms have no grid, so they show their reading only by what they make of the two images.
    const auto fit = [&](Calibration calibration) {
      const auto from =
          headers.by(fixed.file, {fixed.reading.spacing, fixed.reading.level, {}, {}, calibration});
      const auto onto =
          headers.by(moving.file, {moving.reading.spacing, moving.reading.level, {}, {}, calibration});
      const int n = fitted.dimension;
      if (!from || !onto || from->grid.dimension != n || onto->grid.dimension != n) return 0.0;
      return overlap_of(extent_of(from->grid, fitted.chain), extent_of(onto->grid), n);
    };
    if (is_clearly_better(fit(Calibration::itk_in_plane), fit(Calibration::declared)))
      fixed.reading.calibration = moving.reading.calibration = Calibration::itk_in_plane;
  }
  fixed = read_to_suit(fixed, headers, fitted, false, dialect, transform.is_series);
  moving = read_to_suit(moving, headers, fitted, true, dialect, transform.is_series);
}

}  // namespace voxwarp::library
