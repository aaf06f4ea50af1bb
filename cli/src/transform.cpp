#include <fmt/core.h>

#include "params/series_files.h"
#include "point_set.h"
#include "run.h"
#include "series/series.h"
#include "transform_input.h"

namespace voxwarp::cli {
namespace {

/// Everything is read and checked before anything is written.
class Transformation {
 public:
  Transformation(const TransformArguments& arguments, Console& console)
      : arguments_(arguments), run_("transform", arguments.compute, console) {
    const Timers::Scope timer(run_.timers(), "reading");
    file_ = read_transform_input(arguments.transform);
    run_.warn(file_.warnings);
    run_.protect(file_.files);
    run_.protect({arguments.image, arguments.points, arguments.like});
    if (!arguments.like.empty()) {
      file_.grid = header_of(arguments.like).grid;
      file_.start_index = {0, 0, 0};
    }
    if (!arguments.points.empty()) read_points();
    if (!arguments.image.empty()) source_ = {arguments.image, header_of(arguments.image), arguments.labels};
    if (file_.is_itk) {
      file_.result.format = format_like(source_ ? arguments.image : arguments.like);
      if (source_) file_.result.warp.pixel_type = source_->header.pixel_type;
    }
    if (const double outside = file_.result.warp.default_value; arguments.labels && outside != 0) {
      run_.warn({fmt::format("{}: DefaultPixelValue {} becomes the label of voxels outside the image",
                             file_.keys.locate("DefaultPixelValue"), outside)});
    }
    plan(source_.has_value(), file_.result.name, ResampleOutput::image);
    plan(arguments.field, "deformationField", ResampleOutput::displacement);
    plan(arguments.determinant, "spatialJacobian", ResampleOutput::determinant);
    plan(arguments.jacobian, "fullSpatialJacobian", ResampleOutput::jacobian);
  }

  void run() {
    if (!run_.start(operations_, file_.device)) return;
    if (source_) run_.read([&] { return source_->load(file_.result); });
    if (arguments_.labels)
      outputs_.front() = output(file_.result.name, ResampleOutput::image);  // Their type is now certain.
    if (points_) write_points();
    for (const ImageOutput& each : outputs_) run_.write_image(each, file_.chain, source());
    run_.finish();
  }

 private:
  const WarpSource* source() const { return source_ ? &*source_ : nullptr; }
  Grid seen(const Grid& grid) const { return as_seen(grid, file_.result.use_direction_cosines); }
  std::optional<Grid> moving() const {
    return source_ ? std::optional(seen(source_->header.grid)) : std::nullopt;
  }

  io::ImageHeader header_of(const fs::path& image) const {
    io::ImageHeader header = io::read_header(image, io::Frames4D::piled);
    if (header.grid.dimension == file_.dimension) return header;
    throw InputError(fmt::format("{}: the image is {}D, and the transform is {}D", image.string(),
                                 header.time ? 4 : header.grid.dimension, file_.dimension));
  }

  [[noreturn]] void fail_for_grid(const std::string& user) const {
    throw InputError(fmt::format("{}: {}, and {} needs an output grid; give --like IMAGE", file_.keys.file,
                                 file_.is_itk ? "an ITK transform has no Size" : "Size is missing", user));
  }

  void read_points() {
    Grid grid = seen(file_.grid.value_or(Grid{.dimension = file_.dimension}));
    points_.emplace(arguments_.points, grid, file_.start_index);
    for (const fs::path& file : points_->answer_files(arguments_.compute.out)) run_.check_output(file);
    const auto states = [&](const char* key) { return file_.keys.lines.contains(key); };
    if (file_.grid || !(file_.is_itk || states("Spacing") || states("Origin") || states("Direction"))) return;
    // The unit grid is then a guess, on which the points must not depend.
    grid.origin.mm[0] = 1;
    const std::vector<Point>& points = points_->points();
    if (!points.empty() && PointSet(arguments_.points, grid).points().front().mm != points.front().mm)
      fail_for_grid("a file of indices");
  }

  ImageOutput output(const std::string& name, ResampleOutput kind) const {
    if (!file_.grid) fail_for_grid(name);
    ImageOutput made(arguments_.compute.out / name, *file_.grid, kind, file_.result, file_.keys, source());
    made.last_use_of_moving = true;
    made.inverse = arguments_.inverse;
    made.from_itk = file_.is_itk;
    return made;
  }

  void plan(bool wanted, const std::string& name, ResampleOutput kind) {
    if (!wanted) return;
    const ImageOutput& planned = outputs_.emplace_back(output(name, kind));
    run_.warn(planned.warnings);
    run_.check_output(planned.file);
    operations_.push_back(planned.outline(file_.chain, moving(), source_ ? source_->bytes() : 0));
  }

  void write_points() {
    const Timers::Scope timer(run_.timers(), "points");
    const std::vector<Point> moved =
        arguments_.inverse ? run_.engine().invert(file_.chain, file_.dimension, points_->points())
                           : map_points(file_.chain, points_->points());
    for (const io::TextFile& answer : points_->answer(arguments_.compute.out, moved, moving()))
      run_.write_text(answer.file, answer.text);
  }

  const TransformArguments& arguments_;
  Run run_;
  TransformInput file_;
  std::optional<PointSet> points_;
  std::optional<WarpSource> source_;
  std::vector<ImageOutput> outputs_;
  std::vector<Operation> operations_;
};

}  // namespace

void run(const TransformArguments& arguments, Console& console) {
  try {
    Transformation(arguments, console).run();
  } catch (const params::IsForSeries&) {  // It is the first thing to be read.
    transform_series(arguments, console);
  }
}

}  // namespace voxwarp::cli
