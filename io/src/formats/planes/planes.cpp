// A folder of pictures whose names differ only in their numbers. The letters before a number say whether it
// counts channels or times; any other counts slices.
#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "core/parallel.h"
#include "core/text.h"
#include "reading/inspect.h"
#include "reading/rearrange.h"

namespace voxwarp::io {
namespace {

enum PlaneAxis { kSliceAxis, kTimeAxis, kChannelAxis };

struct NumberedName {
  std::filesystem::path path;
  std::vector<double> numbers;
};
/// By the texts around the numbers.
using NameGroups = std::map<std::vector<std::string>, std::vector<NumberedName>>;

NameGroups group_pictures(const std::filesystem::path& folder) {
  NameGroups groups;
  for (const std::filesystem::path& path : files_in(folder)) {
    const Format* format = format_named(path);
    if (format == nullptr ||
        std::ranges::count(std::array<std::string_view, 5>{"TIFF", "PNG", "JPEG", "BMP", "JPEG 2000"},
                           format->name) == 0)
      continue;
    std::vector<std::string> texts(1);
    NumberedName name{path};
    const std::string stem = path.stem().string();
    for (auto at = stem.begin(); at != stem.end();) {
      const auto end = std::find_if_not(at, stem.end(), is_digit);
      if (end == at) {
        texts.back() += *at++;
        continue;
      }
      name.numbers.push_back(to_number(std::string_view(std::exchange(at, end), end)).value_or(0));
      texts.emplace_back();
    }
    texts.back() += extension_of(path);
    groups[texts].push_back(name);
  }
  return groups;
}

PlaneAxis axis_named(const std::filesystem::path& folder, std::string_view before) {
  while (!before.empty() && !is_letter(before.back())) before.remove_suffix(1);
  const std::string word = lower_case(
      std::string_view(std::find_if_not(before.rbegin(), before.rend(), is_letter).base(), before.end()));
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) != 0;
  };
  if (is_one_of({"pos", "position", "series", "scene", "tile", "well", "fov", "xy"}))
    refuse_input(folder,
                 "holds pictures of several positions or series, numbered after \"{}\"; put those of one in "
                 "a folder of their own",
                 word);
  if (is_one_of({"c", "ch", "chan", "channel", "w"})) return kChannelAxis;
  return is_one_of({"t", "tp", "time", "timepoint", "frame"}) ? kTimeAxis : kSliceAxis;
}

struct PlaneGrid {
  std::array<std::int64_t, 3> counts{1, 1, 1};  ///< By PlaneAxis.
  std::vector<std::filesystem::path> files;     ///< With slices fastest, and channels slowest.
};

/// Where several numbers count along one axis, the first does, and the others must follow from it.
PlaneGrid arrange_names(const std::filesystem::path& folder, const std::vector<std::string>& texts,
                        const std::vector<NumberedName>& names) {
  std::array<std::optional<std::size_t>, 3> counter;
  std::array<std::vector<double>, 3> values;
  for (std::size_t field = 0; field + 1 < texts.size(); ++field) {
    std::set<double> seen;
    for (const NumberedName& name : names) seen.insert(name.numbers[field]);
    if (seen.size() == 1) continue;
    const PlaneAxis axis = axis_named(folder, texts[field]);
    if (counter[axis]) continue;
    counter[axis] = field;
    const std::vector<double>& list = values[axis] = {seen.begin(), seen.end()};
    for (std::size_t i = 2; axis != kChannelAxis && i < list.size(); ++i) {
      if (list[i] - list[i - 1] == list[1] - list[0]) continue;
      const std::size_t gap = list[i] - list[i - 1] > list[1] - list[0] ? i : 1;
      refuse_input(folder, "planes are missing between the numbers {} and {}", list[gap - 1], list[gap]);
    }
  }
  PlaneGrid grid;
  for (std::size_t axis = 0; axis < 3; ++axis)
    grid.counts[axis] = std::max<std::int64_t>(std::ssize(values[axis]), 1);
  std::map<std::int64_t, std::filesystem::path> placed;
  for (const NumberedName& name : names) {
    std::int64_t place = 0;
    for (std::size_t axis = 3; axis-- > 0;) {
      place *= grid.counts[axis];
      if (counter[axis])
        place += std::ranges::lower_bound(values[axis], name.numbers[*counter[axis]]) - values[axis].begin();
    }
    if (const auto [earlier, is_new] = placed.emplace(place, name.path); !is_new) {
      refuse_input(folder,
                   "{} and {} stand for the same plane; put those of one stack in a folder of their own",
                   earlier->second.filename().string(), name.path.filename().string());
    }
  }
  if (product(grid.counts) != std::ssize(placed))
    refuse_input(folder, "planes are missing: the numbers in its names call for {}, and it has {}",
                 product(grid.counts), placed.size());
  for (const auto& entry : placed) grid.files.push_back(entry.second);
  return grid;
}

}  // namespace

std::optional<Inspection> inspect_planes(const std::filesystem::path& folder, const ReadOptions& options) {
  NameGroups groups = group_pictures(folder);
  if (groups.empty()) return std::nullopt;
  const std::string example = groups.begin()->second[0].path.filename().string();
  std::erase_if(groups, [](const auto& group) { return group.second.size() < 2; });
  if (groups.empty())
    refuse_input(folder, "is a folder of pictures that are not numbered alike; name one, such as {}",
                 example);
  if (groups.size() > 1) {
    refuse_input(folder,
                 "holds several sets of numbered pictures, such as {} and {}; put the one to use in a folder "
                 "of its own",
                 groups.begin()->second[0].path.filename().string(),
                 groups.rbegin()->second[0].path.filename().string());
  }
  const PlaneGrid grid = arrange_names(folder, groups.begin()->first, groups.begin()->second);
  Inspection found = inspect_file(grid.files[0], options);
  if (found.storage.files.size() >= grid.files.size()) return found;  // OME describes the whole set.

  const ImageHeader one = found.header;
  const auto [slices, times, channels] = grid.counts;
  if ((slices > 1 && one.grid.size[2] > 1) || (times > 1 && (one.time || one.space.planes_are_times))) {
    refuse_input(folder, "holds stacks, such as {}, and not single planes; name one of them",
                 grid.files[0].filename().string());
  }
  ImageHeader& header = found.header;
  const std::int64_t planes = slices * one.grid.size[2];
  header.space.planes_are_times |= planes == 1 && times > 1;
  header.grid.size[2] = planes == 1 ? times : planes;
  if (header.grid.size[2] > 1) header.grid.dimension = 3;
  if (planes > 1 && times > 1) header.time = TimeAxis{times};
  header.channels = static_cast<int>(std::min<std::int64_t>(channels * one.channels, kMaxChannels + 1));
  header.colour &= channels == 1;
  header.values.hyperstack |= channels > 1;
  if (found.finest_size) (*found.finest_size)[2] = header.grid.size[2];
  check_limits(folder, header);
  if (slices > 1) {
    if (header.space.unit_mm) header.grid.spacing[2] = header.grid.spacing[0];
    found.spacing_warnings = {
        about(folder, "its planes have no slice spacing, so the spacing is taken as {:.6g} x {:.6g} x {:.6g}",
              header.grid.spacing[0], header.grid.spacing[1], header.grid.spacing[2])};
  }

  const bool planar = found.storage.planar;
  ReadOptions same = options;
  same.level = one.level;
  found.storage = decoded_by(one.pixel_type, [=](std::span<std::byte> pixels) {
    parallel_for(std::ssize(grid.files), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const Inspection plane = inspect_file(grid.files[i], same);
        if (plane.header.grid.size != one.grid.size || plane.header.frames() != one.frames() ||
            plane.header.channels != one.channels || plane.header.pixel_type != one.pixel_type ||
            plane.storage.planar != planar) {
          refuse_input(folder, "{} and {} differ in size or type, so they form no one image",
                       grid.files[0].filename().string(), grid.files[i].filename().string());
        }
        read_stored(plane.storage, pixels.subspan(i * image_bytes(one), image_bytes(one)));
      }
    });
  });
  if (planar || channels > 1) {
    const std::int64_t voxels = header.voxel_count();
    std::vector<StoredAxis> axes{{one.channels, voxels},
                                 {one.voxel_count(), 1},
                                 {slices * times, one.voxel_count()},
                                 {channels, one.channels * voxels}};
    if (planar) std::swap(axes[0], axes[1]);
    found.storage = rearranged(found.storage, axes);
    found.storage.planar = true;
  }
  return found;
}

}  // namespace voxwarp::io
