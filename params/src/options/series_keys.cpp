#include "options/series_keys.h"

#include <fmt/format.h>

#include "options/components.h"
#include "syntax/text.h"

namespace voxwarp::params {

bool is_for_series(const KeyValues& keys) { return is_for_series(Document(keys)); }

bool is_for_series(const Document& document) {
  const auto has = [&](std::string_view key, std::string_view word) {
    const Entry* entry = document.find(key);
    return entry != nullptr && std::ranges::any_of(entry->values, [&](const std::string& value) {
             return lower_case(value) == lower_case(word);
           });
  };
  const std::span<const SeriesComponent> components = series_components();
  return has("FixedImageDimension", "4") ||
         (has("UseCyclicTransform", "true") && has("Transform", "BSplineTransform")) ||
         std::any_of(components.begin(), components.end(),
                     [&](const SeriesComponent& each) { return has(role_key(each.role), each.name); });
}

KeyValues frame_keys(const Lookup& lookup) {
  KeyValues keys = lookup.document().key_values();
  for (const char* key : {"FixedImageDimension", "MovingImageDimension"}) {
    if (const auto value = lookup.find(key); value && value->integer() != lookup.dimension() + 1) {
      value->fail(
          fmt::format("says {}D, but the series is {}D with its time axis; correct it, or use another file",
                      value->integer(), lookup.dimension() + 1));
    }
    keys.values[key] = {fmt::to_string(lookup.dimension())};
  }
  for (const SeriesComponent& component : series_components()) {
    const auto found = keys.values.find(std::string(role_key(component.role)));
    if (found != keys.values.end())
      std::replace(found->second.begin(), found->second.end(), component.name, component.for_frame);
  }
  for (const char* key : {"UseCyclicTransform", "Transform0UseCyclicTransform", "NumberOfSubTransforms",
                          "StackOrigin", "StackSpacing"})
    keys.values.erase(key);
  return keys;
}

bool names_stack(const Document& document) {
  const Entry& entry = document.require("Transform", "\"BSplineStackTransform\"");
  const std::string& name = entry.values.front();
  if (name == "BSplineTransform" || name == "RecursiveBSplineTransform") return false;
  for (const SeriesComponent& component : series_components()) {
    if (component.role == Role::transform && component.name == name) return true;
  }
  document.fail(entry, excerpt(name) +
                           R"( cannot move the frames of a series apart; use "TranslationStackTransform", )"
                           R"("EulerStackTransform", "AffineLogStackTransform", "BSplineStackTransform" or )"
                           R"("BSplineTransform")");
}

void drop_time(std::vector<std::string>& values, int period) {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if ((i + 1) % period != 0) kept.push_back(values[i]);
  }
  values = std::move(kept);
}

}  // namespace voxwarp::params
