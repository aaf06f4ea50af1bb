// Applies a list of transforms, of pairs or of series, to an image and to points, and samples it.
#include <fmt/core.h>

#include "job/extents.h"
#include "job/image_reading.h"
#include "job/point_set.h"
#include "job/result_values.h"
#include "job/run.h"
#include "job/transform_list.h"
#include "measures/label_scores.h"

namespace voxwarp::library {
namespace {

int count_images(const TransformJob& job) {
  return static_cast<int>(std::ranges::count(
      std::array{!job.image.empty(), job.displacement, job.determinant, job.jacobian, job.log_determinant},
      true));
}

void check_transformation(const TransformJob& job, bool is_dry) {
  const bool has_image = !job.image.empty();
  if (count_images(job) == 0 && job.points.empty() && job.fixed_labels.empty())
    throw UsageError("there is nothing to do: give -in, -def, -jac, -logjac or -jacmat");
  if (job.transforms.empty() && job.like.empty())
    throw UsageError("there is no transform to apply: give -tp, or --like to resample by the identity");
  for (const auto& [is_given, flag] : {std::pair(job.labels, "--labels"),
                                       {job.warp.interpolator.has_value(), "--interpolation"},
                                       {job.warp.outside.has_value(), "--fill"},
                                       {job.pixel_type.has_value(), "--type"},
                                       {job.uncropped, "--no-crop"},
                                       {job.mean, "--mean"},
                                       {job.header_only, "--header-only"}}) {
    if (is_given && !has_image) throw UsageError(fmt::format("{} needs an image: give -in", flag));
  }
  if (job.without_linear_part && !job.log_determinant) throw UsageError("--no-linear needs -logjac all");
  if (job.labels && !keeps_labels(job.warp.interpolator.value_or(Interpolator::nearest)))
    throw UsageError("labels keep their values, so --interpolation must be nearest or label");
  if (job.warp.outside && !std::isfinite(*job.warp.outside))
    throw UsageError("--fill must be a finite number");
  if (job.header_only && (job.warp.interpolator || job.warp.outside || job.pixel_type || job.uncropped))
    throw UsageError(
        "--header-only keeps every voxel, so it takes no --interpolation, --fill, --type or --no-crop");
  if (job.format.find('/') != std::string::npos) throw UsageError("--format is an extension, such as nii.gz");
  const bool writes_one = count_images(job) == 1 && job.points.empty();
  if (!job.file.empty() && (!writes_one || !job.folder.empty() || !job.file.has_extension()))
    throw UsageError("a file in place of a folder takes one image, and needs an extension");
  const bool fits_in_memory =
      count_images(job) == (has_image ? 1 : 0) && job.points.empty() && !job.header_only;
  if (job.folder.empty() && job.file.empty() && !is_dry && !fits_in_memory)
    throw UsageError("the job needs a folder for its results");
}

class Transformation {
 public:
  Transformation(const TransformJob& job, Run& run)
      : job_(job),
        run_(run),
        timer_(std::in_place, run.timers(), "reading"),
        list_(job, job.transforms.empty() ? headers_.of(job.like).grid.dimension : 0),
        result_(first().file.result) {
    FilesRead inputs;
    for (const ListedTransform& item : list_.items()) {
      run.warn(item.file.warnings);
      inputs.add(item.file.files);
    }
    for (const ImageInput* image : {&job.image, &job.like, &job.fixed_labels}) {
      if (job.dialect != Dialect::ants) inputs.add(*image);
    }
    inputs.add(job.points);
    run.protect(inputs);
    settle_reading();
    if (!job.image.empty()) read_image_header();
    choose_layout();
    settle_result();
    if (!job.points.empty()) read_points();
    plan_outputs();
    if (!job.fixed_labels.empty()) plan_scores();
    timer_.reset();
  }

  void run() {
    if (!run_.start(operations_, first().file.device)) return;
    if (source_) load_source();
    if (!job_.points.empty()) write_points();
    if (fixed_labels_) score();
    const ChainSource chains = [&](double moment) { return on_grid_->at(moment, run_.engine()); };
    for (const ImageOutput& each : outputs_) {
      const bool stays = job_.header_only && each.resampling.kind == ResampleOutput::image;
      run_.write_image(each, stays ? [](double) { return Chain(); } : chains, source(), true);
    }
    if (source_ && outputs_.empty()) {
      const Resampling made = image_in_memory();
      run_.result().image = made.make_in_memory(run_.engine(), chains, *source_, true);
      run_.result().frames = made.result_frames();
    }
    run_.record().is_brief = !job_.file.empty();
    run_.finish();
  }

 private:
  const ListedTransform& first() const { return list_.items().front(); }
  const ListedTransform& last() const { return list_.items().back(); }
  const params::KeyLines& keys() const { return first().file.keys; }
  const WarpSource* source() const { return source_ ? &*source_ : nullptr; }
  bool is_series() const { return list_.series() != nullptr; }
  Grid seen(const Grid& grid) const { return as_seen(grid, result_.use_direction_cosines); }
  Index3 start_index() const {
    const bool has_own_grid = job_.like.empty() && !first().is_swapped() && !job_.uncropped;
    return has_own_grid ? first().file.start_index : Index3{0, 0, 0};
  }

  void settle_reading() {
    const auto suit = [&](ImageInput& entry, ImageInput& exit, const ListedTransform& item) {
      read_both_to_suit(item.turned ? exit : entry, item.turned ? entry : exit, headers_, item, job_.dialect);
    };
    ImageInput none;
    suit(job_.fixed_labels, none, first());
    if (&first() == &last()) return suit(job_.like, job_.image, first());
    suit(job_.like, none, first());
    suit(none, job_.image, last());
  }

  /// Refuses an image of another dimension than the transforms'.
  FrameLayout layout_of(const io::ImageHeader& header, const std::string& name, bool directed) const {
    if (is_series() && list_.dimension() == 3 && header.grid.dimension == 3 && !header.time)
      throw InputError(name + ": is one volume, and the transform is the motion of a series of them");
    FrameLayout layout = is_series() ? FrameLayout::of_series(header, directed, name)
                                     : FrameLayout::of_image(header, directed);
    if (layout.frame.dimension == list_.dimension()) return layout;
    throw InputError(fmt::format(
        "{}: the image is {}D, and the transform is {}D{}", name, header.time ? 4 : header.grid.dimension,
        list_.dimension() + (is_series() ? 1 : 0), is_series() ? " with its time axis" : ""));
  }

  void read_image_header() {
    io::ImageHeader header = headers_.of(job_.image);
    const std::string name = input_name(job_.image);
    if (job_.warp.values.content != Content::intensities) header.values = values_of(job_.warp.values, header);
    if (job_.frame && (!header.time || is_series() || *job_.frame < 0 || *job_.frame >= header.frames()))
      throw InputError(
          fmt::format("{}: has no frame {} to warp alone; a 4D image has them from 0", name, *job_.frame));
    if (job_.frame) header.time.reset();
    if (job_.warp.interpolator) result_.warp.rays.reset();
    const bool blends = !keeps_labels(job_.warp.interpolator.value_or(Interpolator::nearest));
    if (blends && is_marked_as_labels(header)) header.values = {};
    source_ = {job_.image, header, layout_of(header, name, last().file.result.use_direction_cosines),
               job_.labels || (is_marked_as_labels(header) && !result_.warp.rays)};
    if (const std::optional<Grid>& fitted = last().exit_grid())
      run_.warn(compare_extents(name, source_->layout.stated_frame(), *fitted));
  }

  /// The outputs lie on `frame`, at each moment of the list's series if it has one.
  void use_grid(const Grid& frame, const io::SpaceInfo& space, const std::string& name) {
    io::ImageHeader header{.grid = frame, .space = space};
    if (const ListedTransform* series = list_.series();
        series != nullptr && frame.dimension == list_.dimension()) {
      const TimeAxis time = layout_        ? layout_->time
                            : series->grid ? series->grid->time()
                            : source_      ? source_->layout.time
                                           : series->stacks.front().time;
      const SeriesGrid whole = SeriesGrid::of(frame, time);
      header.grid = whole.stated;
      header.time = whole.fourth;
    }
    layout_ = layout_of(header, name, result_.use_direction_cosines);
  }

  void choose_layout() {
    const bool directed = result_.use_direction_cosines;
    const io::SpaceInfo& space = first().entry_space();
    if (!job_.like.empty()) {
      const io::ImageHeader like = headers_.of(job_.like);
      if (is_series() && like.time) {
        layout_ = layout_of(like, input_name(job_.like), directed);
      } else {
        use_grid(like.grid, like.space, input_name(job_.like));
      }
    } else if (const std::optional<SeriesGrid>& grid = first().grid) {
      layout_ =
          layout_of({.grid = grid->stated, .time = grid->fourth, .space = space}, keys().file, directed);
    } else if (first().entry_grid()) {
      use_grid(*first().entry_grid(), space, keys().file);
    }
    if (!source_) return;
    const bool has_grid = layout_.has_value();
    if (!has_grid && (job_.uncropped || job_.header_only))
      use_grid(source_->layout.stated_frame(), source_->header.space, input_name(job_.image));
    if (job_.uncropped) layout_->use_part(grid_around(source_->layout, list_, *layout_, !has_grid));
    if (layout_ && job_.like.empty()) {
      // Where the transform file records no unit, the image's stands for both spaces.
      if (!layout_->space.unit_mm) layout_->space.unit_mm = source_->header.space.unit_mm;
      layout_->space.planes_are_times = source_->header.space.planes_are_times;
    }
    if (is_series() && source_->layout.time.count != layout_for("a series").time.count) {
      throw InputError(fmt::format("{}: the series has {} frames, and the transform's output has {}",
                                   input_name(job_.image), source_->layout.time.count, layout_->time.count));
    }
    // The motion goes by the number of a frame, so the frames keep the times that the image gives them.
    if (is_series() && layout_->stated.fourth && source_->header.time && !job_.image.file.empty() &&
        job_.dialect != Dialect::elastix && job_.like.empty() && job_.points.empty())
      layout_->stated.fourth = source_->header.time;
  }

  const FrameLayout& layout_for(const std::string& user) {
    if (layout_) return *layout_;
    if (first().is_swapped()) {
      throw InputError(
          fmt::format("{}: does not record the moving image's grid, which {} of the inverse needs; give "
                      "--like MOVING_IMAGE",
                      keys().file, user));
    }
    throw InputError(fmt::format("{}: {}, and {} needs an output grid; give --like IMAGE", keys().file,
                                 first().is_itk ? "an ITK transform has no Size" : "Size is missing", user));
  }

  /// The job overrules the first transform's file.
  void settle_result() {
    WarpOptions& warp = result_.warp;
    if (first().is_itk) result_.format = format_like((source_ ? job_.image : job_.like).file);
    if (!job_.format.empty()) result_.format = job_.format.substr(job_.format.starts_with('.') ? 1 : 0);
    if (!job_.file.empty()) result_.format = job_.file.extension().string().substr(1);
    if (!source_) return;
    if (first().is_itk) {
      warp.pixel_type = source_->header.pixel_type;
      // Such a file says nothing of the outside, but a preset's further down the list does.
      warp.fills_with_background = std::ranges::any_of(
          list_.items(), [](const auto& item) { return item.file.result.warp.fills_with_background; });
    }
    if (job_.pixel_type || &first() != &last()) warp.internal_type = PixelType::float32;
    if (job_.pixel_type) {
      warp.pixel_type = *job_.pixel_type;
      result_.pixel_type_is_open = false;
      if (source_->are_labels) source_->header.pixel_type = *job_.pixel_type;
    }
    if (source_->are_labels && warp.default_value != 0 && !warp.fills_with_background && !job_.warp.outside) {
      run_.warn({fmt::format("{}: DefaultPixelValue {} becomes the label of voxels outside the image",
                             keys().locate("DefaultPixelValue"), warp.default_value)});
    }
    if (job_.mean && (source_->are_labels || job_.header_only))
      throw UsageError("--mean blends the frames' values, so it takes neither labels nor --header-only");
    if (job_.header_only && (is_series() || !list_.is_linear()))
      throw UsageError("--header-only needs linear transforms of pairs, since a header holds no more");
  }

  /// Whether the job only copies values, some of which float has rounded, into a type that could hold them.
  bool needs_exact_values() const {
    const bool copies = job_.header_only || (job_.warp.interpolator && keeps_labels(*job_.warp.interpolator));
    if (!copies || job_.mean || source_->are_labels) return false;
    const PixelType stored = source_->stored_type, wanted = job_.pixel_type.value_or(stored);
    const bool holds_them = wanted == stored || wanted == PixelType::float64 ||
                            (wanted == PixelType::int64 && is_integer(stored));
    return holds_them && source_->has_large_values();
  }

  /// The result's pixel type is certain only after this.
  void load_source() {
    WarpOptions& warp = result_.warp;
    run_.read([&] {
      Warnings warnings = source_->load(job_.header_only ? PixelType::float32 : warp.internal_type);
      if (!needs_exact_values()) return warnings;
      source_->are_labels = true;
      return source_->load(PixelType::float32);
    });
    if (job_.frame) source_->frames = {source_->frames.at(*job_.frame)};
    if (source_->are_labels) {
      if (job_.pixel_type) source_->cast_labels(*job_.pixel_type);
    } else if (result_.pixel_type_is_open) {
      warp.pixel_type = warp.rays ? kSumType : open_pixel_type(source_->stored_type, source_->voxels());
    } else if (!job_.header_only && !outputs_.empty()) {
      run_.warn(check_rounding(warp, source_->stored_type, source_->voxels(),
                               job_.pixel_type ? params::KeyLines{"--type"} : keys()));
    }
    if (!outputs_.empty()) outputs_.front() = output(result_.name, ResampleOutput::image);
  }

  /// A series' points have time as their last coordinate.
  void read_points() {
    if (is_series()) layout_for("a series");
    Grid grid = seen(layout_ ? layout_->stated.stated : Grid{.dimension = list_.dimension()});
    if (is_series() && layout_->stated.fourth) {
      timed_ = params::read_timed_points(job_.points.file, grid, start_index(), layout_->time);
      run_.folder()->check("outputpoints.txt");
      return;
    }
    const io::SpaceInfo space = layout_ ? layout_->space : io::SpaceInfo();
    for (Point point : points_.emplace(job_.points, grid, space, start_index()).points()) {
      timed_.moments.push_back(is_series() ? std::exchange(point.mm[2], 0) : 0);
      timed_.places.push_back(point);
    }
    if (points_->unplaced_count() > 0) {
      run_.warn({fmt::format("{}: {} of its points have not been placed, so the results leave them out",
                             job_.points.file.string(), points_->unplaced_count())});
    }
    for (const std::string& name : points_->answer_names()) run_.folder()->check(name);
    const auto states = [&](const char* key) { return keys().lines.contains(key); };
    if (layout_ ||
        !(first().is_itk || first().turned || states("Spacing") || states("Origin") || states("Direction")))
      return;
    // The unit grid is then a guess, on which the points must not depend.
    grid.origin.mm[0] = 1;
    const std::vector<Point>& points = points_->points();
    if (!points.empty() && PointSet(job_.points, grid, space).points().front().mm != points.front().mm)
      layout_for("a file of indices");
  }

  void follow_list(Resampling& resampling) const {
    resampling.inverse = on_grid_->inverse();
    resampling.from_itk = first().is_itk;
    resampling.averages = job_.mean && resampling.kind == ResampleOutput::image;
    resampling.apply(job_.warp);
  }

  ImageOutput output(const std::string& name, ResampleOutput kind) const {
    const fs::path stem = job_.file.empty() ? job_.folder / name : fs::path(job_.file).replace_extension();
    const params::KeyLines chooser = !job_.file.empty()     ? params::KeyLines{job_.file.string()}
                                     : !job_.format.empty() ? params::KeyLines{"--format"}
                                                            : keys();
    if (job_.header_only && kind == ResampleOutput::image) {
      const Affine map = linear_part(on_grid_->shape());
      return ImageOutput::placed(stem, on_grid_->inverse() ? map.inverse() : map, *layout_, result_, chooser,
                                 *source_);
    }
    if (job_.mean && kind == ResampleOutput::image) return mean_output(stem, chooser);
    ImageOutput made(stem, *layout_, kind, result_, chooser, source());
    // ANTs stores vectors along the axes that they were asked for in, which a writer would change to LPS.
    if (job_.dialect == Dialect::ants && made.header.values.content == Content::vectors)
      made.header.values.frame = Mat3::Identity();
    made.resampling.tensors_as_logarithms =
        job_.dialect == Dialect::ants && made.header.values.content == Content::tensors;
    follow_list(made.resampling);
    return made;
  }

  ImageOutput mean_output(const fs::path& stem, const params::KeyLines& chooser) const {
    WarpSource frame = *source_;
    frame.header.time.reset();
    io::ImageHeader header{.grid = layout_->stated_frame(), .space = layout_->space};
    header.space.planes_are_times = false;
    ImageOutput made(stem, FrameLayout::of_image(header, layout_->directed), ResampleOutput::image, result_,
                     chooser, &frame);
    made.resampling.layout.frame = layout_->frame;
    made.resampling.layout.time = is_series() ? layout_->time : source_->layout.time;
    follow_list(made.resampling);
    return made;
  }

  Resampling image_in_memory() const {
    Resampling made{result_.name, *layout_, ResampleOutput::image, result_.warp};
    if (!is_series()) made.layout.time = source_->layout.time;  // One transform serves every frame.
    made.options.pixel_type =
        job_.pixel_type.value_or(made.options.rays ? kSumType : source_->header.pixel_type);
    if (source_->are_labels) made.options.interpolation = {InterpolatorKind::nearest, 0};
    follow_list(made);
    return made;
  }

  /// Returns the chain's shape.
  Chain plan_grid(const std::string& user) {
    if (!on_grid_) append(operations_, on_grid_.emplace(list_, layout_for(user)).outline());
    return on_grid_->shape();
  }

  ImageOutput& plan(const std::string& name, ResampleOutput kind) {
    const Chain shape = plan_grid(name);
    ImageOutput& planned = outputs_.emplace_back(output(name, kind));
    run_.plan_output(planned);
    if (kind == ResampleOutput::image && name != params::ResultSettings().name && job_.file.empty())
      run_.folder()->check_given_name(planned.resampling.name, planned.compress);
    operations_.push_back(planned.outline(shape, source()));
    return planned;
  }

  void plan_outputs() {
    if (source_ && run_.folder() != nullptr) {
      plan(result_.name, ResampleOutput::image);
    } else if (source_) {
      const Chain shape = plan_grid(result_.name);
      const Resampling made = image_in_memory();
      const std::int64_t values =
          made.layout.frame.count() * made.layout.time.count * source_->header.channels;
      operations_.push_back(made.outline(shape, source(), source_->bytes() + values * kFloatBytes));
    }
    if (job_.displacement) plan("deformationField", ResampleOutput::displacement);
    if (job_.determinant) plan("spatialJacobian", ResampleOutput::determinant);
    if (job_.jacobian) plan("fullSpatialJacobian", ResampleOutput::jacobian);
    if (job_.log_determinant) {
      plan("logJacobian", ResampleOutput::determinant).resampling.logarithm =
          job_.without_linear_part ? Logarithm::nonlinear : Logarithm::whole;
    }
  }

  void plan_scores() {
    if (is_series())
      throw UsageError("--fixed-labels scores the transforms of pairs, and not a series' motion");
    fixed_labels_ = label_source(job_.fixed_labels, list_.dimension(), result_.use_direction_cosines);
    append(operations_, on_labels_.emplace(list_, fixed_labels_->layout).outline());
  }

  void score() {
    run_.read([&] { return load_labels(*fixed_labels_); });
    const Timers::Scope timer(run_.timers(), "scores");
    const TransformData transform{on_labels_->at(0, run_.engine()), list_.dimension(), on_labels_->inverse()};
    run_.record().label_jacobians = jacobian_by_label(transform, *fixed_labels_);
    if (source_ && !source_->labels.empty() && source_->frames.size() == 1)
      run_.record().labels = score_labels(transform, *fixed_labels_, *source_);
    fixed_labels_.reset();
    on_labels_.reset();
  }

  std::vector<Point> map_timed_points() {
    std::map<double, std::vector<std::size_t>> by_time;
    for (std::size_t i = 0; i < timed_.moments.size(); ++i) by_time[timed_.moments[i]].push_back(i);
    std::vector<Point> moved(timed_.places.size());
    for (const auto& [time, numbers] : by_time) {
      std::vector<Point> own;
      for (const std::size_t i : numbers) own.push_back(timed_.places[i]);
      own = list_.map(std::move(own), time, &run_.engine());
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (is_series() && points_) own[i].mm[2] = time;
        moved[numbers[i]] = own[i];
      }
    }
    return moved;
  }

  void write_points() {
    const Timers::Scope timer(run_.timers(), "points");
    const std::vector<Point> moved = map_timed_points();
    std::optional<Grid> moving;
    if (job_.moving_geometry) moving = grid_of(*job_.moving_geometry);
    if (source_) moving = source_->header.grid;
    if (moving) moving = as_seen(*moving, last().file.result.use_direction_cosines);
    if (points_) return run_.write_texts(points_->answer(moved, moving));
    run_.write_texts(
        {{"outputpoints.txt", params::format_timed_points(timed_, moved, seen(layout_->stated.stated),
                                                          start_index(), layout_->time, moving)}});
  }

  TransformJob job_;  ///< With the reading of its images settled.
  Run& run_;
  std::optional<Timers::Scope> timer_;  ///< It runs while the job is planned.
  HeaderCache headers_;
  const TransformList list_;
  params::ResultSettings result_;
  std::optional<FrameLayout> layout_;  ///< Of the outputs.
  std::optional<ListOnGrid> on_grid_, on_labels_;
  params::TimedPoints timed_;
  std::optional<PointSet> points_;  ///< Unless they have four coordinates.
  std::optional<WarpSource> source_, fixed_labels_;
  std::vector<ImageOutput> outputs_;
  std::vector<Operation> operations_;
};

Result run_transformation(Context& context, const TransformJob& job, Observer* observer, DryRun* plan) {
  check_transformation(job, plan != nullptr);
  return Run::perform(context, "transform", observer, plan, [&](Run& run) {
    if (!job.file.empty()) {
      run.use_folder(job.file.parent_path(), ResultsFolder::Role::side_files, job.dialect);
    } else if (!job.folder.empty() || plan != nullptr) {
      run.use_folder(job.folder, ResultsFolder::Role::addition, job.dialect);
    }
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
