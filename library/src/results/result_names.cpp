#include "results/result_names.h"

#include <algorithm>
#include <initializer_list>

namespace voxwarp::library {
namespace {

bool has_stem_among(const std::string& name, std::initializer_list<std::string_view> stems) {
  const std::size_t dot = name.find('.');
  std::string_view stem = std::string_view(name).substr(0, dot);
  if (stem.find("ImagePyramid") != std::string_view::npos)
    stem = stem.substr(0, stem.find_first_of("0123456789"));
  return dot != std::string::npos && std::ranges::find(stems, stem) != stems.end();
}

}  // namespace

bool is_numbered_name(const std::string& name) {
  for (std::size_t dot = name.find('.', 1); dot != std::string::npos; dot = name.find('.', dot + 1)) {
    const std::size_t end = name.find_first_not_of("0123456789", dot + 1);
    if (end != std::string::npos && end > dot + 1 && (name[end] == '.' || name[end] == '-')) return true;
  }
  return false;
}

bool is_registration_name(const std::string& name) {
  return name == "motion.csv" || has_stem_among(name, {"warped_labels"}) ||
         (is_numbered_name(name) &&
          has_stem_among(name, {"TransformParameters", "InitialTransform", "InitialTransformParameters",
                                "InverseTransformParameters", "result", "IterationInfo", "FixedImagePyramid",
                                "MovingImagePyramid"}));
}

bool is_applied_name(const std::string& name) {
  return !is_numbered_name(name) &&
         has_stem_among(name, {"result", "outputpoints", "deformationField", "spatialJacobian",
                               "fullSpatialJacobian", "logJacobian"});
}

}  // namespace voxwarp::library
