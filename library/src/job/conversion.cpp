// A conversion writes no summary.json, because its output often lies beside a registration's.
#include <fmt/core.h>

#include "exchange/other_tools.h"
#include "job/image_reading.h"
#include "job/run.h"
#include "results/transform_export.h"

namespace voxwarp::library {
namespace {

LoadedTransform load_fsl_file(const ConversionJob& job) {
  const bool is_warp = names_field(job.input);
  // The output's grid is that of one of the two images.
  const ImageInput& fixed = job.fixed.empty() && !job.inverse ? job.like : job.fixed;
  const ImageInput& moving = job.moving.empty() && job.inverse ? job.like : job.moving;
  if (moving.empty() || (fixed.empty() && !is_warp))
    throw UsageError(
        "FSL counts from the corners of its images; give its reference as -f and its input as -m");
  const Grid input = header_of(moving, io::Frames4D::piled).grid;
  if (is_warp) return foreign_transform(job.input, {{exchange::read_fsl_warp(job.input, input)}}, 3);
  const Grid reference = header_of(fixed, io::Frames4D::piled).grid;
  return foreign_transform(job.input, {{exchange::read_fsl_matrix(job.input, reference, input)}}, 3);
}

/// The fields of greedy and NiftyReg say what they hold, so `from` changes nothing for them.
LoadedTransform load_source(const ConversionJob& job) {
  if (job.from == Tool::fsl) return load_fsl_file(job);
  if (job.from && !names_field(job.input)) {
    const LinearLink link = exchange::read_ras_matrix(job.input);
    return foreign_transform(job.input, {{link}}, link.dimension);
  }
  return load_transform(job.input);
}

class Conversion {
 public:
  Conversion(const ConversionJob& job, Run& run) : job_(job), run_(run), to_field_(names_field(job.output)) {
    const LoadedTransform loaded = load_source(job);
    source_ = loaded.of_pair();
    device_ = loaded.file.device;
    run.warn(source_.warnings);
    FilesRead inputs;
    inputs.add(loaded.file.files);
    for (const ImageInput* image : {&job.like, &job.fixed, &job.moving}) inputs.add(*image);
    run.protect(inputs);
  }

  void run() {
    const TransformData fitted = source_;
    take_grid(job_.fixed, false, fitted);
    take_grid(job_.moving, true, fitted);
    take_grid(job_.like, job_.inverse, fitted);
    if (job_.output.empty()) {
      const Transform read = Internals::transform(source_);
      run_.result().transforms = {job_.inverse ? read.inverse() : read};
      return run_.finish();
    }
    if (job_.inverse) to_field_ ? source_.swap_sides() : invert_exactly();
    const bool to_elastix = format_among(job_.output, {"txt", "toml"}).has_value();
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
  void take_grid(const ImageInput& image, bool is_moving, const TransformData& fitted) {
    if (image.empty()) return;
    HeaderCache headers;
    const io::ImageHeader header =
        headers.of(read_to_suit(image, headers, fitted, is_moving, Dialect::voxwarp));
    if (header.grid.dimension != source_.dimension) {
      throw InputError(fmt::format("{}: the image is {}D, and the transform is {}D", input_name(image),
                                   header.grid.dimension, source_.dimension));
    }
    (is_moving ? source_.onto : source_.from) = header.grid;
    (is_moving ? source_.onto_space : source_.from_space) = header.space;
  }

  void invert_exactly() {
    if (!is_linear(source_.chain)) {
      throw InputError(
          job_.input.string() +
          ": the transform is not linear, so only a displacement field can hold its inverse; name an "
          "output such as inverse.nii.gz");
    }
    const Transform inverse = Internals::transform(source_).inverse();
    source_ = Internals::of(inverse);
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
                       FrameLayout::of_image({.grid = *source_.from, .space = source_.from_space},
                                             settings.use_direction_cosines),
                       ResampleOutput::displacement, settings, {job_.output.string()});
    output.resampling.inverse = job_.inverse;
    output.resampling.from_itk = source_.is_itk;
    run_.plan_output(output);
    run_.start({output.outline(source_.chain, nullptr)}, device_);
    run_.write_image(
        output, [&](double) { return std::move(source_.chain); }, nullptr);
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
  if (!job.output.empty() && !library::names_transform_file(job.output) &&
      !library::names_field(job.output)) {
    throw UsageError(
        job.output.string() +
        ": the extension must be .txt or .toml for elastix; .tfm, .h5 or .mat for ITK; or .nii.gz, .nrrd "
        "or .mha for a displacement field");
  }
  return library::Run::perform(*this, "convert", observer, nullptr, [&](library::Run& run) {
    if (!job.output.empty())
      run.use_folder(job.output.parent_path(), library::ResultsFolder::Role::side_files);
    library::Conversion(job, run).run();
  });
}

}  // namespace voxwarp
