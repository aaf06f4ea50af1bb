#include "io/units.h"

#include <map>

#include "core/text.h"

namespace voxwarp::io {
namespace {

/// In lower case and the singular, and with "u" for each way of writing the micro sign.
std::optional<double> unit_in(const std::map<std::string_view, double>& sizes, std::string_view unit) {
  std::string name = lower_case(trimmed(unit));
  for (const std::string_view micro : {"\u00b5", "\u03bc", "\\u00b5", "\\u03bc", "\xb5"}) {
    if (name.starts_with(micro)) name.erase(0, micro.size() - 1).front() = 'u';
  }
  if (name.size() > 3 && name.ends_with('s')) name.pop_back();
  const auto found = sizes.find(name);
  return found == sizes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::optional<double> millimetres_in(std::string_view unit) {
  static const std::map<std::string_view, double> kSizes{
      {"pm", 1e-9},         {"\u00c5", 1e-7},     {"\u212b", 1e-7},    {"\\u00c5", 1e-7}, {"angstrom", 1e-7},
      {"nm", 1e-6},         {"nanometer", 1e-6},  {"nanometre", 1e-6}, {"um", 1e-3},      {"micron", 1e-3},
      {"micrometer", 1e-3}, {"micrometre", 1e-3}, {"mm", 1},           {"millimeter", 1}, {"millimetre", 1},
      {"cm", 10},           {"centimeter", 10},   {"centimetre", 10},  {"in", 25.4},      {"inch", 25.4},
      {"inche", 25.4},      {"m", 1e3},           {"meter", 1e3},      {"metre", 1e3}};
  return unit_in(kSizes, unit);
}

std::optional<double> seconds_in(std::string_view unit) {
  static const std::map<std::string_view, double> kSizes{
      {"us", 1e-6}, {"ms", 1e-3},   {"msec", 1e-3}, {"s", 1},     {"sec", 1},    {"second", 1},
      {"min", 60},  {"minute", 60}, {"h", 3600},    {"hr", 3600}, {"hour", 3600}};
  return unit_in(kSizes, unit);
}

}  // namespace voxwarp::io
