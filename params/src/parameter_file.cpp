#include "params/parameter_file.h"

#include "audit.h"
#include "shared_settings.h"
#include "stage_parts.h"
#include "text.h"

namespace voxwarp::params {
namespace {

LevelOptions read_level(const Lookup& lookup) {
  LevelOptions level;
  level.descent = read_descent_options(lookup);
  read_term_options(lookup, level);
  for (const std::string_view key : {"ErodeMask", "ErodeFixedMask", "ErodeFixedMask<i>"}) {
    lookup.read(key, level.erode_fixed_mask);
  }
  for (const std::string_view key : {"ErodeMask", "ErodeMovingMask", "ErodeMovingMask<i>"}) {
    lookup.read(key, level.erode_moving_mask);
  }
  return level;
}

StageOptions read_stage(const Lookup& lookup) {
  StageOptions stage;
  int levels = 3;
  lookup.read("NumberOfResolutions", levels);
  for (int level = 0; level < levels; ++level) stage.levels.push_back(read_level(lookup.at_level(level)));
  read_transform_options(lookup, stage);
  stage.combination = read_combination(lookup);
  stage.fixed_pyramid = read_pyramid_options(lookup, Role::fixed_pyramid, levels);
  stage.moving_pyramid = read_pyramid_options(lookup, Role::moving_pyramid, levels);
  lookup.read("RandomSeed", stage.seed);
  return stage;
}

}  // namespace

ParameterFile read_parameter_file(const std::filesystem::path& file, int dimension) {
  Document document(file, kMaxParameterFileBytes);
  if (const Entry* entry = document.find(kBulkKey); entry != nullptr && document.find("Metric") == nullptr) {
    document.fail(*entry, "makes this a transform file; give it with -t0, and a parameter file with -p");
  }
  const Lookup lookup(document, dimension);
  check_dimensions(lookup);
  ParameterFile result{.stage = read_stage(lookup), .result = read_result_settings(lookup)};
  lookup.read("WriteResultImage", result.write_result);
  lookup.read("WriteFinalTransformParameters", result.write_transform);
  result.device = read_device(lookup);
  audit_keys(document, FileKind::parameters);
  result.keys = key_lines(document);
  result.warnings = document.warnings();
  return result;
}

}  // namespace voxwarp::params
