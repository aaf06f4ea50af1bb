// `voxwarp convert`. It writes no summary.json, because its output often lies beside a registration's.
#include <fmt/core.h>

#include "core/inverse.h"
#include "exchange/chains.h"
#include "exchange/itk_transform.h"
#include "file_names.h"
#include "params/chain_files.h"
#include "run.h"
#include "transform_input.h"

namespace voxwarp::cli {
namespace {

enum class TransformForm { elastix, itk, field };

TransformForm output_form(const fs::path& file) {
  if (exchange::is_itk_transform_name(file)) return TransformForm::itk;
  if (names_field(file)) return TransformForm::field;
  if (ending_among(file, {"txt", "toml"})) return TransformForm::elastix;
  throw UsageError(
      fmt::format("{}: the ending must be .txt or .toml for elastix; .tfm, .h5 or .mat for ITK; or .nii.gz, "
                  ".nrrd or .mha for a "
                  "displacement field",
                  file.string()));
}

/// A transform in any form, as if elastix had written it.
TransformInput read_any_transform(const fs::path& file) {
  TransformInput source;
  if (names_field(file)) {
    io::LoadedField loaded = io::read_field(file);
    source.chain = {{FieldLink{loaded.field}}};
    source.files = {file};
    source.dimension = loaded.field->grid.dimension;
    source.warnings = std::move(loaded.warnings);
  } else {
    source = read_transform_input(file);
    if (!source.is_itk) return source;
  }
  // A field that applies first lies in the fixed image's space.
  if (const auto* first = std::get_if<FieldLink>(&source.chain.front().shape))
    source.grid = first->field->grid;
  // elastix's default, short, would truncate images of unknown type.
  source.result.warp.pixel_type = PixelType::float32;
  return source;
}

class Conversion {
 public:
  Conversion(const ConvertArguments& arguments, Console& console)
      : arguments_(arguments),
        console_(console),
        to_(output_form(arguments.output)),
        source_(read_any_transform(arguments.input)) {}

  void run() {
    warn(source_.warnings);
    if (!arguments_.like.empty()) take_grid_like();
    if (source_.is_itk && to_ != TransformForm::itk && source_.grid && !arguments_.inverse) {
      exchange::take_in_outer_voxels(source_.chain, *source_.grid);
    }
    if (arguments_.inverse && to_ != TransformForm::field) invert_exactly();
    if (arguments_.inverse && arguments_.like.empty() && source_.grid && to_ != TransformForm::itk) {
      console_.warning(
          "the inverse is put on the fixed image's grid; give --like MOVING_IMAGE for the moving one's");
    }
    if (!source_.result.use_direction_cosines && to_ != TransformForm::elastix) {
      console_.warning(
          fmt::format("{}: UseDirectionCosines is false, which other programs cannot follow; the result "
                      "suits only images whose "
                      "direction is the identity",
                      arguments_.input.string()));
    }
    switch (to_) {
      case TransformForm::elastix: return write_elastix();
      case TransformForm::itk: return write_itk();
      case TransformForm::field: return write_field();
    }
  }

 private:
  void warn(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) console_.warning(warning);
  }

  void take_grid_like() {
    source_.grid = io::read_header(arguments_.like).grid;
    source_.files.push_back(arguments_.like);
    if (source_.grid->dimension != source_.dimension) {
      throw InputError(fmt::format("{}: the image is {}D, and the transform is {}D", arguments_.like.string(),
                                   source_.grid->dimension, source_.dimension));
    }
  }

  void invert_exactly() {
    if (!is_linear(source_.chain)) {
      throw InputError(
          fmt::format("{}: the transform is not linear, so only a displacement field can hold its inverse; "
                      "name an output such as "
                      "inverse.nii.gz",
                      arguments_.input.string()));
    }
    const Point centre = map_point(source_.chain, std::get<LinearLink>(source_.chain.front().shape).centre);
    source_.chain = {{affine_link(inverse_linear_part(source_.chain), source_.dimension, centre)}};
  }

  /// Refuses to touch an input or a file that was not named, and makes the folder.
  void prepare(const std::vector<fs::path>& outputs) {
    for (const fs::path& output : outputs) {
      for (const fs::path& input : source_.files) {
        if (would_overwrite(output, input)) {
          throw InputError(fmt::format("writing {} would overwrite the input {}; choose another name",
                                       output.string(), input.string()));
        }
      }
    }
    // Unless it is being converted again, the files beside the output belong to something else.
    std::error_code absent;
    for (const fs::path& output : outputs) {
      if (!fs::exists(output, absent) || fs::exists(arguments_.output, absent)) continue;
      throw InputError(
          fmt::format("writing {} would overwrite {} with a part of the chain; choose another name",
                      arguments_.output.string(), output.string()));
    }
    outputs_ = outputs;
    if (arguments_.output.has_parent_path()) prepare_folder(arguments_.output.parent_path());
    console_.stop_if_interrupted();
  }

  void list_outputs() {
    for (const fs::path& file : outputs_) console_.line("Wrote " + printable(file.string()));
  }

  void write_itk() {
    prepare({arguments_.output});
    const Grid domain = as_seen(source_.grid.value_or(Grid()), source_.result.use_direction_cosines);
    warn(exchange::write_itk_transform(arguments_.output, source_.chain, source_.dimension,
                                       source_.grid ? &domain : nullptr));
    list_outputs();
  }

  void write_elastix() {
    if (!source_.grid) {
      console_.warning(fmt::format(
          "{} has no output grid, so it can map points only; give --like FIXED_IMAGE to warp images",
          arguments_.output.string()));
    }
    const int dimension = source_.dimension;
    for (Link& link : source_.chain) {
      // Some builds of transformix, such as Debian's, have no SimilarityTransform.
      if (auto* linear = std::get_if<LinearLink>(&link.shape);
          linear != nullptr && linear->kind == LinearKind::similarity && source_.is_itk) {
        *linear = affine_link(linear->affine(), dimension, linear->centre);
      }
    }
    const params::ChainFiles files(arguments_.output, source_.chain, dimension, source_.grid, source_.result);
    prepare(files.names());
    files.write();
    list_outputs();
  }

  void write_field() {
    const fs::path& file = arguments_.output;
    if (!source_.grid) {
      throw InputError(
          fmt::format("{} has no output grid, and a displacement field needs one; give --like {}_IMAGE",
                      arguments_.input.string(), arguments_.inverse ? "MOVING" : "FIXED"));
    }
    const io::ImageHeader header{*source_.grid, PixelType::float32, source_.dimension};
    io::check_writable(file, header);
    if (const auto lost = io::lost_geometry(file, header)) console_.warning(*lost);
    const WarpJob job{.name = file.filename().string(),
                      .grid = as_seen(header.grid, source_.result.use_direction_cosines),
                      .chain = std::move(source_.chain),
                      .output = ResampleOutput::displacement,
                      .inverse = arguments_.inverse};
    const std::int64_t field_bytes = header.grid.count() * header.channels * std::int64_t{sizeof(float)};
    const std::vector<Operation> operations{
        outline_warp(job.name, job.shape(), io::writes_in_pieces(file, false) ? 0 : field_bytes)};
    const EngineOptions options = engine_options(arguments_.compute, source_.device);
    check_host_memory(operations, host_memory());
    prepare({file});

    Report report{.command = "convert"};
    Engine engine(options, operations, console_, report.timers);
    const std::unique_ptr<io::ImageWriter> writer = io::open_image(file, header);
    engine.warp(job, *writer);
    console_.stop_if_interrupted();
    writer->commit();
    report.summary = engine.summary();
    for (const InverseResidual& residual : report.summary.residuals) {
      console_.line(
          fmt::format("Residual of the inverse: {:.2g} mm on average and {:.2g} at most, at {} points",
                      residual.mean_mm, residual.largest_mm, residual.points));
    }
    list_outputs();
    if (!arguments_.compute.profile) return;
    Console aloud;  // Whatever the log level.
    print_profile(report, aloud);
  }

  const ConvertArguments& arguments_;
  Console& console_;
  TransformForm to_;
  TransformInput source_;
  std::vector<fs::path> outputs_;
};

}  // namespace

void run(const ConvertArguments& arguments, Console& console) { Conversion(arguments, console).run(); }

}  // namespace voxwarp::cli
