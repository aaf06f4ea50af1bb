// Transforms in elastix's parameter objects.
#pragma once

#include "elxParameterObject.h"
#include "voxwarp/itk/detail/keys.h"

namespace voxwarp::detail {

/// A field in memory has no keys. A chain that holds one travels beside its object's single map, whose
/// Transform is kName.
struct HeldTransform {
  static constexpr const char* kName = "ExternalTransform";
  static const std::optional<Transform>& of(const elastix::ParameterObject& object) { return object.held_; }
  static void put(elastix::ParameterObject& object, const Transform& transform) { object.held_ = transform; }
};

/// Maps each point to itself, and has the output grid and the result's settings of `keys`.
inline ParameterMap identity_with(const ParameterMap& keys, unsigned dimension) {
  ParameterMap map{{"Transform", {"TranslationTransform"}}};
  map["TransformParameters"].assign(dimension, "0");
  put_dimension(map, dimension);
  for (const char* key :
       {"Size", "Index", "Spacing", "Origin", "Direction", "UseDirectionCosines", "ResampleInterpolator",
        "FinalBSplineInterpolationOrder", "DefaultPixelValue", "ResultImageFormat", "CompressResultImage"}) {
    if (keys.count(key) > 0) map[key] = keys.at(key);
  }
  return map;
}

/// A chain keeps the grid and the settings of its start.
inline Transform with_settings(const Transform& transform, const ParameterMap& keys) {
  return Transform::from_maps({identity_with(keys, transform.dimension())}).then(transform);
}

inline const ParameterMap& last_map(const elastix::ParameterObject& object) {
  if (object.GetParameterMaps().empty()) throw InputError("the transform's parameter object has no map");
  return object.GetParameterMaps().back();
}

inline Transform transform_in(const elastix::ParameterObject& object, unsigned dimension) {
  if (word_of(last_map(object), "Transform") == HeldTransform::kName) {
    if (!HeldTransform::of(object))
      throw InputError(
          "an ExternalTransform is not in its map; use the object that the registration gave, or "
          "SetExternalTransform");
    return with_settings(*HeldTransform::of(object), last_map(object));
  }
  std::vector<ParameterMap> maps = object.GetParameterMaps();
  for (std::size_t i = 0; i < maps.size(); ++i) {
    put_dimension(maps[i], dimension);
    if (i > 0) put_link(maps[i], "NoInitialTransform");  // The order of the maps says what comes before.
  }
  return Transform::from_maps(maps);
}

}  // namespace voxwarp::detail
