// A conversion writes no summary.json, because its output often lies beside a registration's.
#include <fmt/core.h>

#include "job/image_reading.h"
#include "job/run.h"
#include "results/transform_export.h"

namespace voxwarp::library {
namespace {

/// A transform in any form, as if elastix had written it.
LoadedTransform load_transform_or_field(const fs::path& file) {
  LoadedTransform source;
  if (names_field(file)) {
    io::LoadedField loaded = io::read_field(file);
    source.stacks = stacks_of({{FieldLink{loaded.field}}});
    source.file = {.files = io::files_of(file),
                   .dimension = loaded.field->grid.dimension,
                   .result = {.warp = {.pixel_type = PixelType::float32}},
                   .warnings = std::move(loaded.warnings)};
  } else {
    source = load_transform(file);
    if (!source.is_itk) return source;
  }
  // A field that applies first lies in the fixed image's space.
  if (const auto* first = std::get_if<FieldLink>(&source.stacks.front().knots.front().shape))
    source.file.grid = first->field->grid;
  return source;
}

class Conversion {
 public:
  Conversion(const ConversionJob& job, Run& run) : job_(job), run_(run), to_field_(names_field(job.output)) {
    const LoadedTransform loaded = load_transform_or_field(job.input);
    source_ = loaded.of_pair();
    device_ = loaded.file.device;
    run.warn(source_.warnings);
    FilesRead inputs;
    inputs.add(loaded.file.files);
    inputs.add(job.like);
    run.protect(inputs);
  }

  void run() {
    if (!job_.like.empty()) take_grid_like();
    if (job_.inverse && !to_field_) invert_exactly();
    const bool to_elastix = format_among(job_.output, {"txt", "toml"}).has_value();
    if (job_.inverse && job_.like.empty() && source_.from && (to_field_ || to_elastix))
      run_.warn(
          {"the inverse is put on the fixed image's grid; give --like MOVING_IMAGE for the moving one's"});
    if (!source_.result.use_direction_cosines && !to_elastix) {
      run_.warn({job_.input.string() +
                 ": UseDirectionCosines is false, which other programs cannot follow; the result suits only "
                 "images whose direction is the identity"});
    }
    to_field_ ? write_field() : write_transform();
    Record& record = run_.record();
    record.is_brief = true;
    run_.finish();
    for (const InverseResidual& residual : record.summary.residuals) {
      record.remarks.push_back(
          fmt::format("Residual of the inverse: {:.2g} mm on average and {:.2g} at most, at {} points",
                      residual.mean_mm, residual.largest_mm, residual.points));
    }
    for (const std::string& name : record.files)
      record.remarks.push_back("Wrote " + (record.folder / name).string());
  }

 private:
  void take_grid_like() {
    HeaderCache headers;
    source_.from = headers
                       .of(read_to_suit(job_.like, headers, source_, job_.inverse, Dialect::voxwarp),
                           io::Frames4D::refused)
                       .grid;
    if (source_.from->dimension == source_.dimension) return;
    throw InputError(fmt::format("{}: the image is {}D, and the transform is {}D", input_name(job_.like),
                                 source_.from->dimension, source_.dimension));
  }

  void invert_exactly() {
    if (!is_linear(source_.chain)) {
      throw InputError(
          job_.input.string() +
          ": the transform is not linear, so only a displacement field can hold its inverse; name an "
          "output such as inverse.nii.gz");
    }
    const Transform inverse = Internals::transform(source_).inverse();
    source_.chain = Internals::of(inverse).chain;
  }

  void write_transform() {
    run_.start_writing();
    run_.warn(stage_transform(source_, job_.output.filename().string(), false, *run_.folder()));
  }

  void write_field() {
    if (!source_.from) {
      throw InputError(
          fmt::format("{} has no output grid, and a displacement field needs one; give --like {}_IMAGE",
                      job_.input.string(), job_.inverse ? "MOVING" : "FIXED"));
    }
    params::ResultSettings settings = source_.result;
    settings.format = job_.output.extension().string().substr(1);
    ImageOutput output(fs::path(job_.output).replace_extension(),
                       FrameLayout::of_image({*source_.from}, settings.use_direction_cosines),
                       ResampleOutput::displacement, settings, {job_.output.string()});
    output.resampling.inverse = job_.inverse;
    output.resampling.from_itk = source_.is_itk;
    run_.plan_output(output);
    run_.start({output.outline(source_.chain, nullptr)}, device_);
    run_.write_image(output, stacks_of(std::move(source_.chain)), nullptr);
  }

  const ConversionJob& job_;
  Run& run_;
  bool to_field_;
  TransformData source_;
  std::optional<DeviceRequest> device_;
};

}  // namespace
}  // namespace voxwarp::library

namespace voxwarp {

Result Context::run(const ConversionJob& job, Observer* observer) {
  if (!library::names_transform_file(job.output) && !library::names_field(job.output)) {
    throw UsageError(
        job.output.string() +
        ": the extension must be .txt or .toml for elastix; .tfm, .h5 or .mat for ITK; or .nii.gz, .nrrd "
        "or .mha for a displacement field");
  }
  return library::Run::perform(*this, "convert", observer, nullptr, [&](library::Run& run) {
    run.use_folder(job.output.parent_path(), library::ResultsFolder::Role::side_files);
    library::Conversion(job, run).run();
  });
}

}  // namespace voxwarp
