#include <fmt/format.h>

#include <algorithm>

#include "core/limits.h"
#include "options/components.h"
#include "options/stage_parts.h"

namespace voxwarp::params {
namespace {

/// A value for each level and axis, or none. `endings` are of the keys to try, the strongest first. As in
/// elastix, each value comes from the most specific key that is long enough to have it.
std::vector<Value> read_schedule(const Lookup& lookup, Role side, int levels,
                                 const std::vector<std::string_view>& endings) {
  const std::string own(role_key(side));
  std::vector<std::string> keys;
  for (const std::string& start : {own + "<i>", own, std::string("ImagePyramid")}) {
    for (const std::string_view ending : endings) keys.push_back(start + std::string(ending));
  }
  const int count = levels * lookup.dimension();
  std::vector<Value> values;
  for (const std::string& key : keys) {
    while (std::ssize(values) < count) {
      const auto value = lookup.exactly(key, static_cast<int>(values.size()));
      if (!value) break;
      values.push_back(*value);
    }
  }
  if (!values.empty() && std::ssize(values) < count) {
    lookup.document().warn(
        values.back().entry(),
        fmt::format(
            "has {} values, but {} resolutions in {}D need {}; the default schedule is used, as in elastix",
            values.size(), levels, lookup.dimension(), count));
    values.clear();
  }
  if (!values.empty() && std::ssize(values.back().entry().values) > count) {
    lookup.document().warn(
        values.back().entry(),
        fmt::format("has {} values, but {} resolutions in {}D take only the first {}",
                    values.back().entry().values.size(), levels, lookup.dimension(), count));
  }
  return values;
}

std::int64_t whole_factor(const Lookup& lookup, const Value& value) {
  const double factor = value.real();
  const auto whole = static_cast<std::int64_t>(factor);
  if (static_cast<double>(whole) != factor) {
    lookup.document().warn(value.entry(), fmt::format("{} is not a whole number; {} is used", factor, whole));
  }
  return whole;
}

std::vector<Index3> read_factors(const Lookup& lookup, Role side, PyramidKind kind, int levels) {
  std::vector<std::string_view> endings{"Schedule"};
  if (kind == PyramidKind::generic) endings.emplace_back("RescaleSchedule");
  const std::vector<Value> values = read_schedule(lookup, side, levels, endings);
  const std::int64_t coarsest = std::int64_t{1} << (levels - 1);
  if (values.empty() && coarsest > kMaxPyramidFactor) {
    lookup.find("NumberOfResolutions")
        ->fail(fmt::format("{} would shrink by over {}; give fewer, or an ImagePyramidSchedule", levels,
                           kMaxPyramidFactor));
  }
  std::vector<Index3> factors(levels, Index3{1, 1, 1});
  for (int level = 0; level < levels; ++level) {
    for (int axis = 0; axis < lookup.dimension(); ++axis) {
      factors[level][axis] = values.empty() ? coarsest >> level
                                            : whole_factor(lookup, values[level * lookup.dimension() + axis]);
    }
  }
  return factors;
}

std::vector<Vec3> read_sigmas(const Lookup& lookup, Role side, int levels) {
  const std::vector<Value> values = read_schedule(lookup, side, levels, {"SmoothingSchedule"});
  if (values.empty()) return {};
  if (std::all_of(values.begin(), values.end(), [](const Value& value) { return value.real() == 0; })) {
    lookup.document().warn(
        values[0].entry(),
        "is all zeros, which in elastix means the default blur; a Shrinking pyramid has none");
    return {};
  }
  std::vector<Vec3> sigmas(levels, Vec3::Zero());
  for (int i = 0; i < std::ssize(values); ++i) {
    sigmas[i / lookup.dimension()][i % lookup.dimension()] = values[i].real();
  }
  return sigmas;
}

PyramidOptions read_pyramid(const Lookup& lookup, Role side, PyramidKind kind, int levels) {
  PyramidOptions options{kind, read_factors(lookup, side, kind, levels)};
  if (kind == PyramidKind::generic) {
    options.sigmas_mm = read_sigmas(lookup, side, levels);
    lookup.read("ImagePyramidUseShrinkImageFilter", options.shrink);
  }
  return options;
}

}  // namespace

std::vector<PyramidOptions> read_pyramid_options(const Lookup& lookup, Role side, int levels) {
  std::vector<PyramidOptions> pyramids;
  for (const Meaning& kind : read_components(lookup.document(), side)) {
    pyramids.push_back(read_pyramid(lookup.of_component(static_cast<int>(pyramids.size())), side,
                                    std::get<PyramidKind>(kind), levels));
  }
  return pyramids;
}

}  // namespace voxwarp::params
