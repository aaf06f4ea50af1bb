#include "results/transform_export.h"

#include <fmt/core.h>

#include "exchange/itk_transform.h"
#include "results/image_output.h"

namespace voxwarp::library {
namespace {

/// Unless the file is being written again, the files beside it belong to something else.
void check_side_files(const params::ChainFiles& files) {
  const fs::path& last = files.names().back();
  std::error_code absent;
  if (fs::exists(last, absent)) return;
  for (const fs::path& side : files.names()) {
    if (!fs::exists(side, absent)) continue;
    throw OutputError(
        fmt::format("writing {} would overwrite {} with a part of the chain; choose another name",
                    last.string(), side.string()));
  }
}

}  // namespace

void stage_chain(const params::ChainFiles& files, ResultsFolder& folder) {
  files.write([&](const fs::path& file) { return folder.stage(file.filename().string()); });
}

bool names_transform_file(const fs::path& file) {
  return exchange::is_itk_transform_name(file) || format_among(file, {"txt", "toml"});
}

Warnings stage_transform(const TransformData& transform, const std::string& name, bool numbered,
                         ResultsFolder& folder) {
  const int dimension = transform.dimension;
  Chain chain = transform.forward_chain();
  if (exchange::is_itk_transform_name(name)) {
    const Grid domain = as_seen(transform.from.value_or(Grid()), transform.result.use_direction_cosines);
    Warnings warnings = exchange::write_itk_transform(folder.stage(name), chain, dimension,
                                                      transform.from ? &domain : nullptr);
    for (std::string& warning : warnings) warning = folder.unstaged(warning);
    return warnings;
  }
  if (transform.is_itk && transform.from && !transform.inverted)
    exchange::take_in_outer_voxels(chain, *transform.from);
  for (Link& link : chain) {
    // Some builds of transformix, such as Debian's, have no SimilarityTransform.
    auto* linear = std::get_if<LinearLink>(&link.shape);
    if (linear != nullptr && linear->kind == LinearKind::similarity && transform.is_itk)
      *linear = affine_link(linear->affine(), dimension, linear->centre);
  }
  const params::ChainFiles files(folder.path() / name, std::move(chain), dimension, transform.from,
                                 transform.result, transform.spaces(), numbered);
  for (const fs::path& file : files.names()) folder.check(file.filename().string());
  if (!numbered) check_side_files(files);
  stage_chain(files, folder);
  if (transform.from) return {};
  return {files.names().back().string() +
          " has no output grid, so it can map points only; voxwarp convert --like IMAGE gives it one"};
}

}  // namespace voxwarp::library
