// Applies the transform of a pair or of a series to an image and to points, and samples it.
#include <fmt/core.h>

#include "job/extents.h"
#include "job/image_reading.h"
#include "job/point_set.h"
#include "job/result_values.h"
#include "job/run.h"

namespace voxwarp::library {
namespace {

class Transformation {
 public:
  Transformation(const TransformJob& job, Run& run) : job_(job), run_(run) {
    const Timers::Scope timer(run.timers(), "reading");
    transform_ = load_transform(job.transform);
    run.warn(file().warnings);
    FilesRead inputs;
    inputs.add(file().files);
    inputs.add(job.image);
    inputs.add(job.like);
    inputs.add(job.points);
    run.protect(inputs);
    job_ = settle_reading(job, transform_, headers_);

    if (job.inverse && !transform_.is_series) swap_sides();
    const io::SpaceInfo& space = file().spaces.fixed;
    if (!job.like.empty()) {
      layout_ = layout_of(header_in_space(job_.like), input_name(job.like));
      file().start_index = {0, 0, 0};
    } else if (transform_.grid) {
      layout_ = layout_of({.grid = transform_.grid->stated, .time = transform_.grid->fourth, .space = space},
                          file().keys.file);
    } else if (file().grid) {
      layout_ = layout_of({.grid = *file().grid, .space = space}, file().keys.file);
    }
    if (layout_ && !transform_.is_series) layout_->time = {};
    if (!job.image.empty()) read_image_header();
    if (!job.points.empty()) read_points();
    if (transform_.is_itk) file().result.format = format_like((source_ ? job.image : job.like).file);
    plan(source_.has_value(), file().result.name, ResampleOutput::image);
    plan(job.displacement, "deformationField", ResampleOutput::displacement);
    plan(job.determinant, "spatialJacobian", ResampleOutput::determinant);
    plan(job.jacobian, "fullSpatialJacobian", ResampleOutput::jacobian);
  }

  void run() {
    if (!run_.start(operations_, file().device)) return;
    if (source_) load_source();
    if (!job_.points.empty()) write_points();
    for (const ImageOutput& each : outputs_) run_.write_image(each, transform_.stacks, source(), true);
    run_.finish();
  }

 private:
  params::TransformFile& file() { return transform_.file; }
  const WarpSource* source() const { return source_ ? &*source_ : nullptr; }
  bool inverse() const { return job_.inverse != transform_.inverted; }
  Grid seen(const Grid& grid) { return as_seen(grid, file().result.use_direction_cosines); }

  /// The inverse takes images of the fixed space onto the moving image's grid.
  void swap_sides() {
    params::ImageSpaces& spaces = file().spaces;
    std::swap(file().grid, spaces.moving_grid);
    std::swap(spaces.fixed, spaces.moving);
    file().start_index = {0, 0, 0};
  }

  FrameLayout layout_of(const io::ImageHeader& header, const std::string& name) {
    const bool directed = file().result.use_direction_cosines;
    return transform_.is_series ? FrameLayout::of_series(header, directed, name)
                                : FrameLayout::of_image(header, directed);
  }

  /// Refuses an image of another dimension than the transform's.
  io::ImageHeader header_in_space(const ImageInput& image) {
    io::ImageHeader header = headers_.of(image);
    if (layout_of(header, input_name(image)).frame.dimension == file().dimension) return header;
    throw InputError(fmt::format("{}: the image is {}D, and the transform is {}D{}", input_name(image),
                                 header.time ? 4 : header.grid.dimension,
                                 file().dimension + (transform_.is_series ? 1 : 0),
                                 transform_.is_series ? " with its time axis" : ""));
  }

  const FrameLayout& layout_for(const std::string& user) {
    if (layout_) return *layout_;
    if (job_.inverse && !transform_.is_series) {
      throw InputError(
          fmt::format("{}: does not record the moving image's grid, which {} of the inverse needs; give "
                      "--like MOVING_IMAGE",
                      file().keys.file, user));
    }
    throw InputError(fmt::format("{}: {}, and {} needs an output grid; give --like IMAGE", file().keys.file,
                                 transform_.is_itk ? "an ITK transform has no Size" : "Size is missing",
                                 user));
  }

  void read_image_header() {
    const io::ImageHeader header = header_in_space(job_.image);
    source_ = {job_.image, header, layout_of(header, input_name(job_.image)),
               job_.labels || (is_marked_as_labels(header) && !file().result.warp.rays)};
    if (const std::optional<Grid>& fitted = file().spaces.moving_grid)
      run_.warn(compare_extents(input_name(job_.image), source_->layout.stated_frame(), *fitted));
    if (layout_ && job_.like.empty()) {
      // Where the transform file records no unit, the image's stands for both spaces.
      if (!layout_->space.unit_mm) layout_->space.unit_mm = header.space.unit_mm;
      layout_->space.planes_are_times = header.space.planes_are_times;
    }
    if (transform_.is_itk) file().result.warp.pixel_type = header.pixel_type;
    if (transform_.is_series && source_->layout.time.count != layout_for("a series").time.count) {
      throw InputError(fmt::format("{}: the series has {} frames, and the transform's output has {}",
                                   input_name(job_.image), source_->layout.time.count, layout_->time.count));
    }
    const WarpOptions& warp = file().result.warp;
    if (source_->are_labels && warp.default_value != 0 && !warp.fills_with_background) {
      run_.warn({fmt::format("{}: DefaultPixelValue {} becomes the label of voxels outside the image",
                             file().keys.locate("DefaultPixelValue"), warp.default_value)});
    }
  }

  /// The result's pixel type is certain only after this.
  void load_source() {
    params::ResultSettings& result = file().result;
    run_.read([&] { return source_->load(result.warp.internal_type); });
    if (!source_->are_labels)
      run_.warn(settle_pixel_type(result, source_->stored_type, source_->voxels(), file().keys));
    outputs_.front() = output(result.name, ResampleOutput::image);
  }

  /// A series' points have time as their last coordinate.
  void read_points() {
    if (transform_.is_series) layout_for("a series");
    Grid grid = seen(layout_ ? layout_->stated.stated : Grid{.dimension = file().dimension});
    if (transform_.is_series && layout_->stated.fourth) {
      timed_ = params::read_timed_points(job_.points.file, grid, file().start_index, layout_->time);
      run_.folder()->check("outputpoints.txt");
      return;
    }
    const io::SpaceInfo space = layout_ ? layout_->space : io::SpaceInfo();
    for (Point point : points_.emplace(job_.points, grid, space, file().start_index).points()) {
      timed_.moments.push_back(transform_.is_series ? std::exchange(point.mm[2], 0) : 0);
      timed_.places.push_back(point);
    }
    if (points_->unplaced_count() > 0) {
      run_.warn({fmt::format("{}: {} of its points have not been placed, so the results leave them out",
                             job_.points.file.string(), points_->unplaced_count())});
    }
    for (const std::string& name : points_->answer_names()) run_.folder()->check(name);
    const auto states = [&](const char* key) { return file().keys.lines.contains(key); };
    if (layout_ ||
        !(transform_.is_itk || job_.inverse || states("Spacing") || states("Origin") || states("Direction")))
      return;
    // The unit grid is then a guess, on which the points must not depend.
    grid.origin.mm[0] = 1;
    const std::vector<Point>& points = points_->points();
    if (!points.empty() && PointSet(job_.points, grid, space).points().front().mm != points.front().mm)
      layout_for("a file of indices");
  }

  ImageOutput output(const std::string& name, ResampleOutput kind) {
    ImageOutput made(job_.folder / name, layout_for(name), kind, file().result, file().keys, source());
    made.resampling.inverse = inverse();
    made.resampling.from_itk = transform_.is_itk;
    return made;
  }

  void plan(bool wanted, const std::string& name, ResampleOutput kind) {
    if (!wanted) return;
    const ImageOutput& planned = outputs_.emplace_back(output(name, kind));
    run_.plan_output(planned);
    if (kind == ResampleOutput::image && name != params::ResultSettings().name)
      run_.folder()->check_given_name(planned.resampling.name, planned.compress);
    operations_.push_back(planned.outline(chain_at(transform_.stacks, layout_->time.origin), source()));
  }

  std::vector<Point> map_timed_points() {
    std::map<double, std::vector<std::size_t>> by_time;
    for (std::size_t i = 0; i < timed_.moments.size(); ++i) by_time[timed_.moments[i]].push_back(i);
    std::vector<Point> moved(timed_.places.size());
    for (const auto& [time, numbers] : by_time) {
      std::vector<Point> own;
      for (const std::size_t i : numbers) own.push_back(timed_.places[i]);
      const Chain chain = chain_at(transform_.stacks, time);
      own = inverse() ? run_.engine().invert(chain, file().dimension, own) : map_points(chain, own);
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (transform_.is_series && points_) own[i].mm[2] = time;
        moved[numbers[i]] = own[i];
      }
    }
    return moved;
  }

  void write_points() {
    const Timers::Scope timer(run_.timers(), "points");
    const std::vector<Point> moved = map_timed_points();
    std::optional<Grid> moving;
    if (job_.moving_geometry) moving = seen(grid_of(*job_.moving_geometry));
    if (source_) moving = seen(source_->header.grid);
    if (points_) return run_.write_texts(points_->answer(moved, moving));
    run_.write_texts(
        {{"outputpoints.txt", params::format_timed_points(timed_, moved, seen(layout_->stated.stated),
                                                          file().start_index, layout_->time, moving)}});
  }

  TransformJob job_;  ///< With the reading of its images settled.
  Run& run_;
  HeaderCache headers_;
  LoadedTransform transform_;
  std::optional<FrameLayout> layout_;  ///< Of the outputs.
  params::TimedPoints timed_;
  std::optional<PointSet> points_;  ///< Unless they have four coordinates.
  std::optional<WarpSource> source_;
  std::vector<ImageOutput> outputs_;
  std::vector<Operation> operations_;
};

Result run_transformation(Context& context, const TransformJob& job, Observer* observer, DryRun* plan) {
  if (job.image.empty() && job.points.empty() && !job.displacement && !job.determinant && !job.jacobian)
    throw UsageError("there is nothing to do: give -in, -def, -jac or -jacmat");
  if (job.labels && job.image.empty()) throw UsageError("--labels needs an image: give -in");
  if (job.folder.empty() && plan == nullptr) throw UsageError("the job needs a folder for its results");
  return Run::perform(context, "transform", observer, plan, [&](Run& run) {
    run.use_folder(job.folder, ResultsFolder::Role::addition, job.dialect);
    Transformation(job, run).run();
  });
}

}  // namespace
}  // namespace voxwarp::library

namespace voxwarp {

Result Context::run(const TransformJob& job, Observer* observer) {
  return library::run_transformation(*this, job, observer, nullptr);
}

DryRun Context::dry_run(const TransformJob& job) {
  DryRun plan;
  library::run_transformation(*this, job, nullptr, &plan);
  return plan;
}

}  // namespace voxwarp
