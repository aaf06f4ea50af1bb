#include "points/markups.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/text.h"
#include "io/units.h"

namespace voxwarp::params {
namespace {

/// Throws what the JSON library throws for a missing key or a wrong type.
void add_markup(const nlohmann::json& markup, int dimension, PointFile& read) {
  const std::string system = markup.value("coordinateSystem", "LPS");
  if (system != "LPS" && system != "RAS") throw InputError(excerpt(system) + " should be LPS or RAS");
  // The unit is a word, or a code of UCUM's with its scheme and its meaning.
  std::string unit = "mm";
  if (const auto stated = markup.find("coordinateUnits"); stated != markup.end())
    unit = stated->is_array() ? stated->at(0) : *stated;
  const std::optional<double> unit_mm = io::millimetres_in(unit);
  if (!unit_mm) throw InputError(excerpt(unit) + " is not a known unit of length");
  if (*unit_mm != 1) read.converted_unit = unit;
  if (!markup.contains("controlPoints")) return;
  for (const nlohmann::json& control : markup.at("controlPoints")) {
    if (control.value("positionStatus", "defined") != "defined") {
      read.unplaced.push_back(read.points.size() + read.unplaced.size());
      continue;
    }
    Point& point = read.points.emplace_back();
    for (int axis = 0; axis < dimension; ++axis) {
      const double value = *unit_mm * control.at("position").at(axis).get<double>();
      if (!(std::abs(value) <= kMaxCoordinate)) throw InputError("a position is too large for a coordinate");
      point.mm[axis] = system == "RAS" && axis < 2 ? 0 - value : value;
    }
  }
}

}  // namespace

PointFile read_markups(const std::filesystem::path& file, std::string_view text, int dimension) {
  const auto refuse = [&](std::string_view problem) {
    throw InputError(one_line(fmt::format("{}: {}", file.string(), problem)));
  };
  PointFile read;
  try {
    const nlohmann::json document = nlohmann::json::parse(text);
    for (const nlohmann::json& markup : document.at("markups")) add_markup(markup, dimension, read);
  } catch (const nlohmann::json::exception&) {
    refuse("starts as JSON, but is damaged, or is not the markups of 3D Slicer");
  } catch (const InputError& error) {
    refuse(error.what());
  }
  if (read.points.empty()) refuse("holds no point that has been placed");
  return read;
}

}  // namespace voxwarp::params
