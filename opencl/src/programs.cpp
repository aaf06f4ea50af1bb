#include "opencl/programs.h"

#include <fmt/core.h>

#include <map>

#include "core/sweeper.h"

namespace voxwarp::opencl {
namespace {

struct Define {
  template <class Value>
  Define(const char* name, Value value)
      : line(fmt::format("#define {} {}\n", name, static_cast<int>(value))) {}
  std::string line;
};

Program assemble(Target target, std::initializer_list<Define> defines,
                 std::initializer_list<std::string_view> files) {
  Program program{Define("GROUP", target.group).line + Define("CPU_FORM", target.cpu).line,
                  {"base.h", "group.cl"}};
  for (const Define& define : defines) program.defines += define.line;
  program.files.insert(program.files.end(), files);
  return program;
}

Define parts(bool split) { return {"PARTS", split ? kMaxImageParts : 1}; }

}  // namespace

std::string Program::text() const {
  const std::map<std::string_view, std::string_view> embedded{
#include "embedded_files.inc"
  };
  std::string text = defines;
  for (const std::string_view file : files)
    text += fmt::format("#line 1 \"{}\"\n{}", file, embedded.at(file));
  return text;
}

HistogramPlace histogram_place(Target target, std::int64_t cells) {
  // Each work-group clears and passes on its whole copy, so a large one costs more than it saves.
  constexpr std::int64_t kLargestLocalBytes = 20 << 10;
  const std::int64_t room = target.local_memory - kLocalBytesPerGroup - kLocalBytesPerItem * target.group;
  if (cells == 0) return HistogramPlace::none;
  return cells * kFloatBytes <= std::min(room, kLargestLocalBytes) ? HistogramPlace::local
                                                                   : HistogramPlace::global;
}

Program program_of(Target target, const ProgramVariant& variant) {
  if (const auto* metric = std::get_if<MetricVariant>(&variant)) return metric_program(target, *metric);
  if (const auto* resample = std::get_if<ResampleVariant>(&variant))
    return resample_program(target, *resample);
  if (const auto* dense = std::get_if<DenseVariant>(&variant)) return dense_program(target, dense->dimension);
  if (const auto* sweep = std::get_if<SweepVariant>(&variant)) return sweep_program(target, sweep->dimension);
  return basic_program(target, std::get<BasicVariant>(variant));
}

Program basic_program(Target target, BasicVariant variant) {
  return assemble(target,
                  {{"WIDTH", target.filter_width()},
                   {"RUN", target.filter_run()},
                   {"STAGE", target.filter_stage()},
                   {"PIECE", target.piece()},
                   parts(variant.split)},
                  {"basis.h", "sampling.h", "descent.h", "volume.cl", "filter.cl", "range.cl", "transfer.cl",
                   "step.cl", "vectors.cl"});
}

Program cast_program(Target target) { return assemble(target, {}, {"ray.h", "cast.cl"}); }

Program resample_program(Target target, const ResampleVariant& variant) {
  const bool image = variant.output == ResampleOutput::image;
  return assemble(target,
                  {{"DIM", variant.dimension},
                   {"OUTPUT", variant.output},
                   {"ORDER", image ? variant.interpolation.spline_order() : 0},
                   {"HOLD_EDGE", image && variant.interpolation.kind == InterpolatorKind::linear},
                   {"WEIGHTED", image && variant.interpolation.weighs_box() ? variant.interpolation.kind
                                                                            : InterpolatorKind{}},
                   {"INVERSE", variant.inverse},
                   parts(variant.split)},
                  {"basis.h", "lattice.h", "chain.h", "volume.cl", "weighted.cl", "resample.cl"});
}

Program dense_program(Target target, int dimension) {
  return assemble(target, {{"DIM", dimension}},
                  {"lattice.h", "chain.h", "voxel_batch.cl", "dense_fields.cl", "dense.h"});
}

Program sweep_program(Target target, int dimension) {
#define VOXWARP_DEFINES(name, sums, maxima, histograms) \
  {#name "_sums", sums}, {#name "_maxima", maxima}, {#name "_histograms", histograms},
  return assemble(target, {{"DIM", dimension}, {"COPIES", kHistogramCopies}, VOXWARP_SWEEPS(VOXWARP_DEFINES)},
                  {"sweep_settings.h", "sweep_batch.cl", "sweeps.h"});
#undef VOXWARP_DEFINES
}

Program rigidity_program(Target target, int dimension) {
  return assemble(target, {{"DIM", dimension}},
                  {"lattice.h", "chain.h", "descent.h", "rigidity.h", "rigidity.cl"});
}

Program metric_program(Target target, const MetricVariant& variant) {
  return assemble(
      target,
      {{"DIM", variant.dimension},
       {"SPLINE", variant.spline},
       {"RARE_LINEAR", variant.rare_linear},
       {"CHAINED", variant.chained},
       {"SPLINES_ONLY", variant.splines_only},
       {"BENDING", variant.bending},
       {"SIMILAR", variant.similarity},
       {"GEOMETRIC", variant.geometric},
       {"HISTOGRAM", histogram_place(target, variant.histogram_cells)},
       {"FIXED_ORDER", variant.fixed_order},
       {"ORDER", variant.interpolation.spline_order()},
       {"PIECE", target.piece()},
       {"DIFFERENCES", variant.interpolation.kind == InterpolatorKind::nearest},
       {"OWN_PLANES", variant.spline && target.cpu},
       {"WIDE_ATOMICS", target.wide_atomics && !target.cpu},
       parts(variant.split)},
      {"basis.h", "lattice.h", "chain.h", "bending.h", "descent.h", "linear.h", "sampling.h", "similarity.h",
       "metric.h", "volume.cl", "step.cl", "measure.cl", "weigh.cl", "quanta.cl", "pull_back.cl"});
}

Program series_program(Target target, const MetricVariant& variant) {
  return assemble(target,
                  {{"DIM", variant.dimension},
                   {"SPLINE", variant.spline},
                   {"RARE_LINEAR", variant.rare_linear},
                   {"CHAINED", variant.chained},
                   {"ORDER", variant.interpolation.spline_order()},
                   {"DIFFERENCES", variant.interpolation.kind == InterpolatorKind::nearest},
                   {"OWN_PLANES", variant.spline && target.cpu},
                   {"WIDE_ATOMICS", target.wide_atomics && !target.cpu},
                   parts(variant.split)},
                  {"basis.h", "lattice.h", "chain.h", "bending.h", "descent.h", "linear.h", "sampling.h",
                   "similarity.h", "metric.h", "series.h", "volume.cl", "quanta.cl", "series.cl"});
}

}  // namespace voxwarp::opencl
