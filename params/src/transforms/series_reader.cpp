#include <fmt/format.h>

#include <cmath>

#include "core/limits.h"
#include "options/series_keys.h"
#include "syntax/text.h"
#include "transforms/file_links.h"
#include "transforms/transform_reader.h"

namespace voxwarp::params {
namespace {

/// Takes time out of Size, Index, Spacing, Origin and Direction, each after `prefix`.
TimeAxis split_off_time(const Lookup& lookup, const std::string& prefix, KeyValues& keys) {
  const int axes = lookup.dimension() + 1;
  const Lookup whole(lookup.document(), axes);
  const auto last_of = [&](const std::string& key, double fallback) {
    const std::vector<Value> values = whole.list(prefix + key, axes);
    if (values.empty()) return fallback;
    keys.values[prefix + key].pop_back();
    return key == "Size" ? static_cast<double>(values.back().integer()) : values.back().real();
  };
  TimeAxis time{static_cast<std::int64_t>(last_of("Size", 0)), last_of("Origin", 0), last_of("Spacing", 1)};
  time.origin += last_of("Index", 0) * time.spacing;

  const std::vector<Value> direction = whole.list(prefix + "Direction", axes * axes);
  bool upright = true;
  for (int a = 0; a < axes && !direction.empty(); ++a) {
    const double wanted = a == axes - 1 ? 1 : 0;
    upright = upright && std::abs(direction[a * axes + axes - 1].real() - wanted) < 1e-6 &&
              std::abs(direction[(axes - 1) * axes + a].real() - wanted) < 1e-6;
  }
  std::vector<std::string>& block = keys.values[prefix + "Direction"];
  drop_time(block, axes);
  block.resize(upright && !block.empty() ? (axes - 1) * (axes - 1) : 0);
  if (!upright && (axes == 4 || !prefix.empty() || lookup.flag("UseDirectionCosines", true)))
    direction[0].fail("mixes the last axis, which is time, with those of space");
  return time;
}

TimeAxis read_stack_times(const Lookup& lookup) {
  lookup.document().require("NumberOfSubTransforms", "10");
  TimeAxis time;
  lookup.read("NumberOfSubTransforms", time.count);
  lookup.read("StackOrigin", time.origin);
  lookup.read("StackSpacing", time.spacing);
  return time;
}

/// A B-spline over space and time lists one component after another, and time's last.
std::vector<std::vector<double>> deal_to_knots(const Lookup& lookup, const std::vector<double>& numbers,
                                               const Stack& stack, bool smooth) {
  const Document& document = lookup.document();
  const Entry& entry = *document.find(kBulkKey);
  const std::int64_t knots = stack.time.count;
  const std::int64_t runs = smooth ? lookup.dimension() + 1 : 1;
  if (knots < 1 || numbers.empty() || std::ssize(numbers) % (knots * runs) != 0) {
    document.fail(entry, fmt::format("has {} values, which do not suit {} {}", numbers.size(), knots,
                                     smooth ? "control points in time" : "transforms"));
  }
  if (const auto stated = lookup.find("NumberOfParameters");
      stated && stated->integer() != std::ssize(numbers))
    stated->fail(
        fmt::format("is {}, but TransformParameters has {} values", stated->integer(), numbers.size()));
  const std::int64_t length = std::ssize(numbers) / (knots * runs);
  auto next = numbers.begin();
  std::vector<std::vector<double>> values(knots);
  for (std::int64_t run = 0; run < (smooth ? runs - 1 : 1); ++run) {
    for (std::vector<double>& own : values) {
      own.insert(own.end(), next, next + length);
      next += length;
    }
  }
  // elastix's cyclic B-spline ignores them too.
  if (!stack.cyclic && std::any_of(next, numbers.end(), [](double value) { return value != 0; }))
    document.fail(entry, "moves points in time, and the frames of a series can only move in space");
  return values;
}

/// Returns the file as for its first knot.
TransformFile read_stack(Document& document, int dimension, Stack& stack, TimeAxis& frames) {
  const Lookup lookup(document, dimension);
  const bool smooth = !names_stack(document);
  stack.cyclic = smooth && lookup.flag("UseCyclicTransform", false);
  if (smooth) document.require("GridSize", "8 8 8");
  const std::vector<double> numbers = read_bulk_numbers(lookup);
  KeyValues keys = frame_keys(lookup);
  frames = split_off_time(lookup, "", keys);
  stack.time = smooth ? split_off_time(lookup, "Grid", keys) : read_stack_times(lookup);
  std::vector<std::vector<double>> values = deal_to_knots(lookup, numbers, stack, smooth);
  for (const std::string_view key : {kLinkKey, kNewLinkKey, std::string_view("NumberOfParameters"),
                                     std::string_view("UseBinaryFormatForTransformationParameters")}) {
    keys.values.erase(std::string(key));
  }
  std::vector<std::string>& first = keys.values[std::string(kBulkKey)] = {};
  for (const double value : values.front()) first.push_back(fmt::to_string(value));
  TransformFile file = parse_transforms({&keys, 1});

  Link knot = std::exchange(file.chain, {}).front();
  if (smooth) stack.order = std::get<SplineLink>(knot.shape).order;
  for (std::vector<double>& own : values) {
    knot.parameters() = std::move(own);
    stack.knots.push_back(knot);
  }
  return file;
}

SeriesGrid output_grid(Document& document, const Grid& frame, const TimeAxis& time) {
  const Lookup lookup(document, 3);
  if (time.count == 0) lookup.find("Size")->fail("has a 0; give at least one frame");
  SeriesGrid grid = SeriesGrid::of(frame, time);
  const std::vector<Value> direction = lookup.list("Direction");
  for (int i = 0; !grid.fourth && i < std::ssize(direction); ++i)
    grid.stated.direction(i % 3, i / 3) = direction[i].real();
  return grid;
}

}  // namespace

SeriesTransformFile read_series_transform_file(const std::filesystem::path& file, int dimension) {
  SeriesTransformFile result;
  std::vector<std::filesystem::path> visited, named;
  std::vector<std::string> warnings;
  for (std::optional<std::filesystem::path> next = file; next;) {
    Document document(*next, kMaxDataFileBytes);
    if (dimension == 0) {
      const Entry& entry = document.require("FixedImageDimension", "4");
      dimension = Lookup(document, 3).find(entry.key)->as<int>() - 1;
      if (dimension < 2) document.fail(entry, "says 2D, and a series has 3 or 4 axes with its time axis");
    }
    TimeAxis frames;
    const TransformFile own =
        read_stack(document, dimension, *result.stacks.emplace(result.stacks.begin()), frames);
    if (visited.empty()) result.file = own;
    if (visited.empty() && own.grid) result.grid = output_grid(document, *own.grid, frames);
    visited.push_back(*next);
    named.insert(named.end(), document.named_files().begin(), document.named_files().end());
    const std::optional<FollowedLink> link = follow_link(document);
    if (link) check_link(document, *link, visited, visited.size());
    next = link ? std::optional(link->file) : std::nullopt;
    for (const auto& some : {own.warnings, document.warnings()})
      warnings.insert(warnings.end(), some.begin(), some.end());
  }
  result.file.files = std::move(visited);
  result.file.files.insert(result.file.files.end(), named.begin(), named.end());
  result.file.warnings = std::move(warnings);
  return result;
}

SeriesTransformFile read_any_transform_file(const std::filesystem::path& file, int dimension) {
  if (Document outermost(file, kMaxDataFileBytes); !is_for_series(outermost))
    return {.file = read_chain(outermost, dimension)};
  return read_series_transform_file(file, dimension);
}

}  // namespace voxwarp::params
