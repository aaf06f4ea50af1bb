#include <fmt/core.h>

#include "params/point_file.h"
#include "params/transform_file.h"
#include "run.h"

namespace voxwarp::cli {
namespace {

std::vector<ImageOutput> wanted_images(const TransformArguments& arguments,
                                       const params::TransformFile& file) {
  std::vector<ImageOutput> outputs;
  const auto add = [&](bool wanted, const std::string& name, ResampleOutput output) {
    if (!wanted) return;
    if (!file.grid)
      throw InputError(fmt::format("{}: Size is missing, and {} needs an output grid", file.keys.file, name));
    outputs.emplace_back(arguments.compute.out / name, *file.grid, output, file.result, file.keys)
        .last_use_of_moving = true;
  };
  add(!arguments.image.empty(), file.result.name, ResampleOutput::image);
  add(arguments.field, "deformationField", ResampleOutput::displacement);
  add(arguments.determinant, "spatialJacobian", ResampleOutput::determinant);
  add(arguments.jacobian, "fullSpatialJacobian", ResampleOutput::jacobian);
  return outputs;
}

}  // namespace

void run(const TransformArguments& arguments, Console& console) {
  Run run("transform", arguments.compute, console);
  std::optional<Timers::Scope> timer(std::in_place, run.timers(), "reading");
  const params::TransformFile file = params::read_transform_file(arguments.transform);
  run.warn(file.warnings);
  const bool directed = file.result.use_direction_cosines;
  const Grid grid = as_seen(file.grid.value_or(Grid{.dimension = file.dimension}), directed);
  const std::vector<Point> points = arguments.points.empty()
                                        ? std::vector<Point>()
                                        : params::read_point_file(arguments.points, grid, file.start_index);

  std::optional<Grid> moving;
  if (!arguments.image.empty()) {
    moving = as_seen(io::read_header(arguments.image).grid, directed);
    if (moving->dimension != file.dimension) {
      throw InputError(fmt::format("{}: the image is {}D, and the transform is {}D", arguments.image.string(),
                                   moving->dimension, file.dimension));
    }
  }
  const std::vector<ImageOutput> outputs = wanted_images(arguments, file);
  std::vector<Operation> operations;
  operations.reserve(outputs.size());
  for (const ImageOutput& output : outputs) {
    operations.push_back(
        output.outline(file.chain, moving, moving ? moving->count() * std::int64_t{sizeof(float)} : 0));
  }
  timer.reset();
  if (!run.start(operations, file.device)) return;

  std::array<ImageInput, 1> input{{{arguments.image, file.result.warp.internal_type}}};
  run.read(input, directed);
  if (!arguments.points.empty()) {
    const Timers::Scope mapping(run.timers(), "points");
    run.write_text(
        arguments.compute.out / "outputpoints.txt",
        params::format_output_points(points, map_points(file.chain, points), grid, file.start_index, moving));
  }
  for (const ImageOutput& output : outputs) run.write_image(output, file.chain, input[0].image);
  run.finish();
}

}  // namespace voxwarp::cli
