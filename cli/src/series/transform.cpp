#include <fmt/core.h>

#include "params/series_files.h"
#include "point_set.h"
#include "series/files.h"
#include "series/series.h"

namespace voxwarp::cli {
namespace {

/// Everything is read and checked before anything is written.
class SeriesTransformation {
 public:
  SeriesTransformation(const TransformArguments& arguments, Console& console)
      : arguments_(arguments), run_("transform", arguments.compute, console) {
    const Timers::Scope timer(run_.timers(), "reading");
    read_ = params::read_series_transform_file(arguments.transform);
    run_.warn(file().warnings);
    run_.protect({arguments.image, arguments.points, arguments.like});
    if (!arguments.like.empty()) {
      read_.grid = series_grid(header_of(arguments.like));
      read_.file.start_index = {0, 0, 0};
    }
    if (!arguments.image.empty()) {
      source_ = {arguments.image, header_of(arguments.image), arguments.labels};
      const std::int64_t frames = series_grid(source_->header).time().count;
      seen_frame(series_grid(source_->header), directed(), arguments.image);
      if (frames != grid().time().count) {
        throw InputError(fmt::format("{}: the series has {} frames, and the transform's output has {}",
                                     arguments.image.string(), frames, grid().time().count));
      }
    }
    if (!arguments.points.empty()) read_points();
    plan(source_.has_value(), file().result.name, ResampleOutput::image);
    plan(arguments.field, "deformationField", ResampleOutput::displacement);
    plan(arguments.determinant, "spatialJacobian", ResampleOutput::determinant);
    plan(arguments.jacobian, "fullSpatialJacobian", ResampleOutput::jacobian);
  }

  void run() {
    if (!run_.start(operations_, file().device)) return;
    if (source_) run_.read([&] { return source_->load(file().result); });
    if (arguments_.labels)
      outputs_.front() = output(file().result.name, ResampleOutput::image);  // Their type is now certain.
    if (!arguments_.points.empty()) write_points();
    for (const SeriesOutput& each : outputs_) each.write(read_.stacks, source(), run_);
    run_.finish();
  }

 private:
  const params::TransformFile& file() const { return read_.file; }
  const WarpSource* source() const { return source_ ? &*source_ : nullptr; }
  bool directed() const { return file().result.use_direction_cosines; }

  const SeriesGrid& grid() const {
    if (read_.grid) return *read_.grid;
    throw InputError(file().keys.file +
                     ": Size is missing, and a series needs an output grid; give --like IMAGE");
  }

  io::ImageHeader header_of(const fs::path& image) const {
    io::ImageHeader header = read_series_header(image);
    if (series_grid(header).dimension() == file().dimension) return header;
    throw InputError(fmt::format("{}: the image is {}D, and the transform is {}D with its time axis",
                                 image.string(), series_grid(header).dimension() + 1, file().dimension + 1));
  }

  SeriesOutput output(const std::string& name, ResampleOutput kind) const {
    SeriesOutput made(arguments_.compute.out / name, grid(), kind, file().result, file().keys, source());
    made.frame.inverse = arguments_.inverse;
    return made;
  }

  void plan(bool wanted, const std::string& name, ResampleOutput kind) {
    if (!wanted) return;
    const SeriesOutput& planned = outputs_.emplace_back(output(name, kind));
    run_.warn(planned.whole.warnings);
    run_.check_output(planned.whole.file);
    operations_.push_back(planned.outline(chain_at(read_.stacks, grid().time().origin), source()));
  }

  void read_points() {
    const Grid seen = as_seen(grid().stated, directed());
    if (grid().fourth) {
      points_ = params::read_timed_points(arguments_.points, seen, file().start_index, grid().time());
      return;
    }
    for (Point point : planar_.emplace(arguments_.points, seen, file().start_index).points()) {
      points_.moments.push_back(std::exchange(point.mm[2], 0));
      points_.places.push_back(point);
    }
  }

  void write_points() {
    const Timers::Scope timer(run_.timers(), "points");
    std::map<double, std::vector<std::size_t>> by_moment;
    for (std::size_t i = 0; i < points_.moments.size(); ++i) by_moment[points_.moments[i]].push_back(i);
    std::vector<Point> moved(points_.places.size());
    for (const auto& [moment, numbers] : by_moment) {
      std::vector<Point> own;
      for (const std::size_t i : numbers) own.push_back(points_.places[i]);
      const Chain chain = chain_at(read_.stacks, moment);
      own = arguments_.inverse ? run_.engine().invert(chain, file().dimension, own) : map_points(chain, own);
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (planar_) own[i].mm[2] = moment;
        moved[numbers[i]] = own[i];
      }
    }
    const std::optional<Grid> moving =
        source_ ? std::optional(as_seen(source_->header.grid, directed())) : std::nullopt;
    if (planar_) {
      for (const io::TextFile& answer : planar_->answer(arguments_.compute.out, moved, moving))
        run_.write_text(answer.file, answer.text);
      return;
    }
    run_.write_text(arguments_.compute.out / "outputpoints.txt",
                    params::format_timed_points(points_, moved, as_seen(grid().stated, directed()),
                                                file().start_index, grid().time(), moving));
  }

  const TransformArguments& arguments_;
  Run run_;
  params::SeriesTransformFile read_;
  params::TimedPoints points_;
  std::optional<PointSet> planar_;  ///< The points of 2D frames, whose third coordinate is time.
  std::optional<WarpSource> source_;
  std::vector<SeriesOutput> outputs_;
  std::vector<Operation> operations_;
};

}  // namespace

void transform_series(const TransformArguments& arguments, Console& console) {
  SeriesTransformation(arguments, console).run();
}

}  // namespace voxwarp::cli
