// Choosing the pages that make up an image, and a level of its pyramid.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/parallel.h"
#include "core/platform/memory.h"
#include "core/platform/module.h"
#include "core/text.h"
#include "formats/tiff/tiff.h"
#include "reading/rearrange.h"

namespace voxwarp::io {
namespace {

struct FilePage {
  const std::filesystem::path* file;
  const TiffPage* page;
};
using TiffLevel = std::vector<FilePage>;  ///< A page for each plane.

/// Each side is the other's divided by one factor, and rounded either way.
bool is_smaller_copy(const TiffShape& copy, const TiffShape& whole) {
  const auto side = [](std::int64_t length) { return static_cast<double>(length); };
  return copy.width < whole.width && copy.channels == whole.channels && copy.type == whole.type &&
         std::abs(side(copy.width) * side(whole.height) - side(copy.height) * side(whole.width)) <=
             side(whole.width + whole.height);
}

/// Two such images, with the pyramids, gradients and fields of their registration, should leave memory to
/// spare.
bool suits_memory(const TiffShape& shape, std::int64_t planes, std::int64_t page_channels) {
  constexpr double kWorkingBytesPerVoxel = 48;
  const auto channel_bytes = static_cast<double>(page_channels * (shape.pixel_bytes() + shape.channels * 4));
  const double voxels = static_cast<double>(shape.width) * static_cast<double>(shape.height);
  return voxels <= kMaxPlaneVoxels &&
         2 * voxels * static_cast<double>(planes) * (channel_bytes + kWorkingBytesPerVoxel) <=
             static_cast<double>(host_memory());
}

class TiffReader {
 public:
  TiffReader(const InputFile& file, const ReadOptions& options)
      : path_(file.path()), options_(options), declared_(options.calibration == Calibration::declared) {
    const std::string start = file.text(0, 4);
    if (start.size() == 4 && !format_named(".tif")->recognises(start))
      refuse_input(path_, "is not a TIFF file");
    tiff_ = &listing_of(path_).second;
    const std::string text = tiff_->description;
    const bool imagej = text.starts_with("ImageJ=");
    if (imagej && !options.guess_colour && tiff_->pages[0].shape.colour) {
      indices_ = true;
      listings_.clear();
      tiff_ = &listing_of(path_).second;
    }
    const TiffShape& shape = tiff_->pages[0].shape;
    // A coarser level may still be within the other limits.
    if (std::max(shape.width, shape.height) > 16 * kMaxAxisVoxels || shape.channels > kMaxChannels)
      refuse_input(path_, "claims {} x {} pixels of {} channels, far past the limits", shape.width,
                   shape.height, shape.channels);
    if (shape.unread_bits != 0)
      refuse_input(path_, "has {}-bit samples of a kind that is not read; save it with 8, 16 or 32-bit ones",
                   shape.unread_bits);
    if (imagej) {
      stack_ = imagej_stack(path_, *tiff_);
    } else if (text.find("<OME") != std::string::npos || text.find(":OME ") != std::string::npos) {
      stack_ = ome_stack(path_, *tiff_);
    } else if (text.starts_with("Aperio")) {
      stack_ = aperio_stack(*tiff_);
    } else if (text.starts_with('{') && text.find("\"shape\": [") != std::string::npos &&
               (declared_ || tiff_->pages.size() == 1)) {
      stack_ = tifffile_stack(path_, *tiff_);
    }
  }

  Inspection run() {
    const std::vector<TiffLevel> levels = find_levels();
    const int level = choose_level(levels);
    const TiffShape& shape = levels[level][0].page->shape;
    const TiffShape& finest = levels[0][0].page->shape;
    const std::int64_t slices = stack_.slices.value_or(1);
    // ITK takes every page for a slice. A file with slices and more has always been refused there.
    const bool flattened = !declared_ && slices == 1 && stack_.channels * stack_.times > 1;
    const std::int64_t channels = flattened ? 1 : stack_.channels;
    const std::int64_t planes = slices * stack_.times * stack_.channels / channels;
    const bool planar_series = slices == 1 && planes > 1 && !flattened;

    StatedHeader stated{{plain_axis(0, shape.width), plain_axis(1, shape.height)},
                        shape.type,
                        static_cast<int>(std::min<std::int64_t>(shape.channels * channels, kMaxChannels + 1)),
                        shape.colour && channels == 1};
    if (planes > 1) stated.axes.push_back(plain_axis(2, slices > 1 ? slices : planes));
    if (slices > 1) stated.axes.push_back(plain_axis(3, stack_.times, stack_.frame_seconds.value_or(1)));
    Inspection found{checked_header(path_, stated), {}, stack_.warnings};
    ImageHeader& header = found.header;
    header.space.planes_are_times = planar_series;
    header.values.hyperstack = channels > 1;
    header.values.channel_names = stack_.channel_names;
    found.other_files = stack_.companions;
    header.level = level;
    header.levels = static_cast<int>(levels.size());
    if (level > 0) found.finest_size = Index3{finest.width, finest.height, header.grid.size[2]};
    if (level > 0 && !options_.level) {
      found.warnings.push_back(about(
          path_,
          "level {} of its pyramid, {} x {}, is the finest that fits in memory; --level chooses another",
          level, shape.width, shape.height));
    }
    if (flattened)
      found.warnings.push_back(
          about(path_, "its pages are channels or times, but are taken as slices, as in ITK"));
    calibrate(found, slices > 1);
    found.storage = storage_of(levels[level], channels);
    set_upright(found, tiff_->orientation);
    return found;
  }

 private:
  const std::pair<const std::filesystem::path, TiffListing>& listing_of(const std::filesystem::path& file) {
    if (const auto found = listings_.find(file); found != listings_.end()) return *found;
    if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored))
      refuse_input(path_, "its data file {} is missing", one_line(file.string()));
    return *listings_.emplace(file, naming_file(file, [&] { return tiff_module().list(file, indices_); }))
                .first;
  }

  /// The planes that OME names, or else the pages like the first. The rest go into `others`.
  TiffLevel finest_planes(TiffLevel& others) {
    TiffLevel finest;
    for (const TiffPlane& plane : stack_.planes) {
      const auto& [file, listing] = listing_of(plane.file.empty() ? path_ : plane.file);
      if (plane.page >= std::ssize(listing.pages))
        refuse_input(file, "is truncated: its description calls for more than its {} pages",
                     listing.pages.size());
      finest.push_back({&file, &listing.pages[plane.page]});
    }
    if (!finest.empty()) return finest;

    const TiffPage& first = tiff_->pages[0];
    for (const TiffPage& page : tiff_->pages) {
      const bool alike = &page == &first || (page.shape == first.shape && !page.reduced);
      // Beside a slide's pyramid lie a thumbnail, a label and an overview.
      if (!alike && !page.reduced && !first.tiled && !is_smaller_copy(page.shape, first.shape))
        refuse_input(path_,
                     "has pages of different sizes or types; save those to use as a file of their own");
      (alike ? finest : others).push_back({&path_, &page});
    }
    stack_.slices = stack_.slices.value_or(std::ssize(finest));
    const std::int64_t total = *stack_.slices * stack_.times * stack_.channels;
    if (finest.size() == 1 && first.plain_offset) return finest;  // The other planes follow without tags.
    if (total > std::ssize(finest))
      refuse_input(path_, "is truncated: it describes {} planes, but has pages for {}", total, finest.size());
    if (total < std::ssize(finest) && (declared_ || total > *stack_.slices))
      refuse_input(path_,
                   "describes {} planes, but has {} pages, and so several positions or series; save the one "
                   "to use as a file of its own",
                   total, finest.size());
    if (total < std::ssize(finest)) stack_.slices = std::ssize(finest);
    return finest;
  }

  /// From the finest. The smaller copies of a page lie within it, or after all the pages.
  std::vector<TiffLevel> find_levels() {
    TiffLevel others;
    std::vector<TiffLevel> levels{finest_planes(others)};
    const TiffPage& first = *levels[0][0].page;
    std::erase_if(others, [&](const FilePage& other) { return other.page->tiled != first.tiled; });
    for (const FilePage& plane : levels[0]) {
      for (const TiffPage& subpage : plane.page->subpages) others.push_back({plane.file, &subpage});
    }
    std::map<std::int64_t, TiffLevel, std::greater<>> by_width;
    for (const FilePage& other : others) {
      if (is_smaller_copy(other.page->shape, first.shape)) by_width[other.page->shape.width].push_back(other);
    }
    for (const auto& [width, level] : by_width) {
      if (level.size() == levels[0].size() && !lacks_tags(level)) levels.push_back(level);
    }
    return levels;
  }

  bool lacks_tags(const TiffLevel& level) const {
    return std::ssize(level) < stack_.slices.value_or(1) * stack_.times * stack_.channels;
  }

  int choose_level(const std::vector<TiffLevel>& levels) const {
    const int last = static_cast<int>(levels.size()) - 1;
    if (last == 0 || (!options_.level && !declared_)) return 0;
    if (options_.level && (*options_.level < 0 || *options_.level > last))
      refuse_input(path_, "has no level {}; its pyramid has the levels 0 to {}", *options_.level, last);
    if (options_.level) return *options_.level;
    int level = 0;
    while (level < last && !suits_memory(levels[level][0].page->shape,
                                         stack_.slices.value_or(1) * stack_.times, stack_.channels))
      ++level;
    return level;
  }

  void calibrate(Inspection& found, bool has_slices) const {
    Grid& grid = found.header.grid;
    const std::optional<double> x = stack_.spacing[0], y = stack_.spacing[1], z = stack_.spacing[2];
    const double tag_unit_mm = tiff_->unit == TiffUnit::inch         ? kInchMm
                               : tiff_->unit == TiffUnit::centimetre ? 10
                                                                     : 0;
    for (int a = 0; tiff_->resolution && tag_unit_mm > 0 && a < 2; ++a)
      grid.spacing[a] = tag_unit_mm / (*tiff_->resolution)[a];
    const double unit_mm = stack_.unit_mm.value_or(1);
    std::optional<double> slice_spacing;
    if (declared_ && (x || y) && (stack_.unit_mm || tag_unit_mm == 0)) {
      grid.spacing.head<2>() << unit_mm * x.value_or(y.value_or(1)), unit_mm * y.value_or(x.value_or(1));
      found.header.space.unit_mm = stack_.unit_mm;
      if (z) slice_spacing = unit_mm * *z;
      if (has_slices) grid.spacing[2] = unit_mm;  // ImageJ leaves out a spacing of one unit.
    } else if (declared_) {
      // Dots an inch are a printer's, but centimetres come from instruments.
      if (tiff_->unit == TiffUnit::centimetre) found.header.space.unit_mm = tag_unit_mm;
      if (z && (x || found.header.space.unit_mm)) slice_spacing = *z * stack_.unit_mm.value_or(tag_unit_mm);
    } else if (x && y) {
      constexpr double kSame = 1e-3;
      const auto fits = [&](double scale) {
        return std::abs(*x * scale / grid.spacing[0] - 1) < kSame &&
               std::abs(*y * scale / grid.spacing[1] - 1) < kSame;
      };
      if (!fits(unit_mm) && !fits(1)) {
        found.spacing_warnings.push_back(about(path_,
                                               "its calibration of {:.6g} x {:.6g} mm is passed over, as in "
                                               "ITK, for a spacing of {:.6g} x {:.6g}",
                                               *x * unit_mm, *y * unit_mm, grid.spacing[0], grid.spacing[1]));
        return;
      }
      if (z && options_.calibration == Calibration::itk_in_plane)
        slice_spacing = *z * (fits(unit_mm) ? unit_mm : 1);
    }
    if (has_slices) grid.spacing[2] = slice_spacing.value_or(grid.spacing[2]);
    if (declared_ && found.header.space.planes_are_times) grid.spacing[2] = stack_.frame_seconds.value_or(1);
    for (int a = 0; declared_ && a < (has_slices ? 3 : 2); ++a)
      grid.origin.mm[a] = stack_.origin_voxels[a] * grid.spacing[a];
    if (has_slices && !slice_spacing) {
      found.spacing_warnings.push_back(
          about(path_, "has no slice spacing in the unit of x and y, so its spacing is taken as {:.6g}",
                fmt::join(grid.spacing.data(), grid.spacing.data() + 3, " x ")));
    }
  }

  /// Each of the `channels` that have pages of their own comes whole, one after another.
  Storage storage_of(const TiffLevel& level, std::int64_t channels) const {
    const TiffShape shape = level[0].page->shape;
    const std::int64_t slices = stack_.slices.value_or(1), total = slices * stack_.times * stack_.channels;
    const std::int64_t area = shape.width * shape.height, voxels = area * (total / channels);
    const std::string order = stack_.planes.empty() ? stack_.order : "CZT";
    if (lacks_tags(level)) {
      std::vector<StoredAxis> axes{{shape.channels, channels > 1 ? voxels : 1},
                                   {area, channels > 1 ? 1 : shape.channels}};
      const std::int64_t plane = area * axes[1].stride, flat = stack_.channels / channels;
      for (const char axis : order) {
        axes.push_back(axis == 'C'
                           ? StoredAxis{stack_.channels, channels > 1 ? shape.channels * voxels : plane}
                       : axis == 'Z' ? StoredAxis{slices, flat * plane}
                                     : StoredAxis{stack_.times, flat * slices * plane});
      }
      return rearranged({.files = {path_},
                         .offset = level[0].page->plain_offset.value_or(0),
                         .type = shape.type,
                         .swapped = tiff_->swapped,
                         .planar = channels > 1},
                        axes);
    }

    std::map<std::filesystem::path, std::vector<std::pair<std::uint64_t, std::int64_t>>>
        places;  // Of each page.
    for (std::int64_t i = 0; i < total; ++i) {
      const std::int64_t rest = i / stack_.channels;
      const FilePage& plane = level[channels == stack_.channels ? plane_number(stack_, order, i % channels,
                                                                               rest % slices, rest / slices)
                                                                : i];
      places[*plane.file].emplace_back(plane.page->offset, i % channels * (total / channels) + i / channels);
    }
    Storage storage = decoded_by(shape.type, [=, indices = indices_](std::span<std::byte> pixels) {
      const std::int64_t bands = total > 1 ? 1 : thread_count();
      for (const auto& entry : places) {
        std::vector<TiffBand> parts;
        for (const auto& [page, place] : entry.second) {
          for (std::int64_t band = 0; band < bands; ++band)
            parts.push_back({page, &pixels[place * shape.bytes()], band, bands});
        }
        const std::int64_t count = std::ssize(parts), shares = std::min<std::int64_t>(count, thread_count());
        parallel_shares(static_cast<int>(shares), [&](int share) {
          const std::int64_t begin = count * share / shares, end = count * (share + 1) / shares;
          naming_file(entry.first, [&] {
            tiff_module().read(entry.first, indices, shape, std::span(parts).subspan(begin, end - begin));
          });
        });
      }
    });
    for (const auto& entry : listings_) storage.files.push_back(entry.first);
    storage.planar = channels > 1;
    return channels == 1
               ? storage
               : rearranged(storage,
                            {{shape.channels, voxels}, {voxels, 1}, {channels, shape.channels * voxels}});
  }

  const std::filesystem::path& path_;
  const ReadOptions& options_;
  bool declared_;
  bool indices_ = false;
  std::map<std::filesystem::path, TiffListing> listings_;
  const TiffListing* tiff_;
  TiffStack stack_;
};

}  // namespace

const TiffModule& tiff_module() {
  static const TiffModule& table = platform::module_table<TiffModule>("tiff", "voxwarp_tiff");
  return table;
}

Inspection inspect_tiff(const InputFile& file, const ReadOptions& options) {
  return TiffReader(file, options).run();
}

}  // namespace voxwarp::io
