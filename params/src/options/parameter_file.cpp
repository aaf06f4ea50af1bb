#include "params/parameter_file.h"

#include <fmt/format.h>

#include "core/error.h"
#include "io/image_file.h"
#include "options/audit.h"
#include "options/shared_settings.h"
#include "options/stage_parts.h"
#include "params/key_values.h"
#include "syntax/text.h"
#include "transforms/file_links.h"

namespace voxwarp::params {
namespace {

LevelOptions read_level(const Lookup& lookup) {
  LevelOptions level;
  level.descent = read_descent_options(lookup);
  read_term_options(lookup, level);
  return level;
}

std::shared_ptr<const Image> read_rigidity_image(const Lookup& lookup, std::string_view key) {
  const auto name = lookup.find(key);
  if (!name || name->text().empty()) return nullptr;
  const io::LoadedImage loaded =
      io::read_image(lookup.document().note_file(find_as_written(lookup.document(), name->entry())));
  if (const int dimension = loaded.image->grid.dimension; dimension != lookup.dimension()) {
    name->fail(fmt::format("names a {}D image, but the run is {}D", dimension, lookup.dimension()));
  }
  for (const std::string& warning : loaded.warnings)
    lookup.document().warn(name->entry(), "names " + warning);
  loaded.image->grid = as_seen(lookup, loaded.image->grid);
  return loaded.image;
}

void read_rigidity_images(const Lookup& lookup, std::vector<LevelOptions>& levels) {
  for (int term = 0; term < std::ssize(levels.front().terms); ++term) {
    if (!levels.front().terms[term].rigidity) continue;
    const auto fixed = read_rigidity_image(lookup.of_component(term), "FixedRigidityImageName");
    const auto moving = read_rigidity_image(lookup.of_component(term), "MovingRigidityImageName");
    for (LevelOptions& level : levels) {
      level.terms[term].rigidity->fixed = fixed;
      level.terms[term].rigidity->moving = moving;
    }
  }
}

OutputSettings read_outputs(const Lookup& lookup, std::size_t levels) {
  OutputSettings outputs{.levels = std::vector<LevelOutputs>(levels)};
  lookup.read("WriteIterationInfo", outputs.iteration_info);
  for (int number = 0; number < std::ssize(outputs.levels); ++number) {
    const Lookup at = lookup.at_level(number);
    LevelOutputs& level = outputs.levels[number];
    at.read("WriteTransformParametersEachResolution", level.transform);
    at.read("WriteTransformParametersEachIteration", level.transform_each_iteration);
    at.read("WriteResultImageAfterEachResolution", level.result);
    at.read("WriteResultImageAfterEachIteration", level.result_each_iteration);
    at.read("WritePyramidImagesAfterEachResolution", level.pyramids);
  }
  const auto read_ending = [&](std::string_view key, std::span<const std::string_view> known,
                               std::string& ending) {
    const auto value = lookup.find(key);
    if (!value || value->text().empty()) return;
    ending = lower_case(value->text().substr(value->text().starts_with('.') ? 1 : 0));
    if (std::find(known.begin(), known.end(), ending) == known.end()) value->fail_unknown(known);
  };
  read_ending("OutputTransformParameterFileFormat", std::array<std::string_view, 2>{"txt", "toml"},
              outputs.transform_ending);
  read_ending("ITKTransformOutputFileNameExtension", std::array<std::string_view, 3>{"tfm", "h5", "hdf5"},
              outputs.itk_ending);
  lookup.read("WriteITKCompositeTransform", outputs.itk_composite);
  if (outputs.itk_ending.empty() && std::exchange(outputs.itk_composite, false)) {
    lookup.document().warn(*lookup.entry("WriteITKCompositeTransform"),
                           "has no effect without ITKTransformOutputFileNameExtension");
  }
  return outputs;
}

StageOptions read_stage(const Lookup& lookup) {
  StageOptions stage;
  int levels = 3;
  lookup.read("NumberOfResolutions", levels);
  for (int level = 0; level < levels; ++level) stage.levels.push_back(read_level(lookup.at_level(level)));
  read_transform_options(lookup, stage);
  stage.combination = read_combination(lookup);
  stage.fixed_pyramids = read_pyramid_options(lookup, Role::fixed_pyramid, levels);
  stage.moving_pyramids = read_pyramid_options(lookup, Role::moving_pyramid, levels);
  lookup.read("RandomSeed", stage.seed);
  read_rigidity_images(lookup, stage.levels);
  return stage;
}

ParameterFile read_parameters_from(Document document, int dimension) {
  if (const Entry* entry = document.find(kBulkKey); entry != nullptr && document.find("Metric") == nullptr) {
    document.fail(*entry, "makes this a transform file; give it with -t0, and a parameter file with -p");
  }
  const Lookup lookup(document, dimension);
  check_dimensions(lookup);
  ParameterFile result{.stage = read_stage(lookup), .result = read_result_settings(lookup)};
  result.outputs = read_outputs(lookup, result.stage.levels.size());
  lookup.read("WriteResultImage", result.write_result);
  lookup.read("WriteFinalTransformParameters", result.write_transform);
  result.device = read_device(lookup);
  audit_keys(document, FileKind::parameters);
  result.keys = key_lines(document);
  for (const std::filesystem::path& image : document.named_files()) {
    for (const std::filesystem::path& part : io::files_of(image)) result.files.push_back(part);
  }
  result.warnings = document.warnings();
  return result;
}

}  // namespace

ParameterFile read_parameter_file(const std::filesystem::path& file, int dimension) {
  return read_parameters_from({file, kMaxParameterFileBytes}, dimension);
}

std::vector<std::string> share_first_settings(std::vector<ParameterFile>& files) {
  const ResultSettings first = files.front().result;
  std::vector<std::string> warnings;
  for (ParameterFile& file : files) {
    const auto share = [&](auto& own, const auto& firsts, const char* key) {
      if (std::exchange(own, firsts) == firsts || !file.keys.lines.contains(key)) return;
      warnings.push_back(
          fmt::format("{}: {} differs from the first parameter file's, which holds for every stage",
                      file.keys.locate(key), key));
    };
    share(file.result.use_direction_cosines, first.use_direction_cosines, "UseDirectionCosines");
    share(file.result.fixed_internal_type, first.fixed_internal_type, "FixedInternalImagePixelType");
    share(file.result.warp.internal_type, first.warp.internal_type, "MovingInternalImagePixelType");
  }
  return warnings;
}

ParameterFile parse_parameters(const KeyValues& keys, int dimension) {
  return read_parameters_from(Document(keys), dimension);
}

std::optional<DeviceRequest> device_asked_for(const std::vector<ParameterFile>& files) {
  for (const ParameterFile& file : files) {
    if (file.device) return file.device;
  }
  return std::nullopt;
}

std::vector<std::filesystem::path> files_read_for(const KeyValues& keys) {
  const Document document(keys);
  std::vector<std::filesystem::path> files{keys.file};
  for (const auto& [key, entry] : document.entries()) {
    if (!key.ends_with("RigidityImageName")) continue;
    for (const std::filesystem::path& part : io::files_of(find_as_written(document, entry)))
      files.push_back(part);
  }
  return files;
}

}  // namespace voxwarp::params
