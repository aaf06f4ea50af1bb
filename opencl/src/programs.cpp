#include "opencl/programs.h"

#include <fmt/core.h>

#include <map>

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
  Program program{Define("GROUP", target.group).line, {"base.h", "group.cl"}};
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

Program filter_program(Target target) {
  return assemble(target, {{"WIDTH", target.filter_width()}}, {"basis.h", "filter.cl"});
}

Program range_program(Target target, bool split) {
  return assemble(target, {parts(split)}, {"basis.h", "sampling.h", "volume.cl", "range.cl"});
}

Program vector_program(Target target) {
  return assemble(target, {{"PIECE", target.piece()}}, {"descent.h", "vectors.cl"});
}

Program cast_program(Target target) { return assemble(target, {}, {"ray.h", "cast.cl"}); }

Program resample_program(Target target, const ResampleVariant& variant) {
  const bool image = variant.output == ResampleOutput::image;
  return assemble(target,
                  {{"DIM", variant.dimension},
                   {"OUTPUT", variant.output},
                   {"ORDER", image ? variant.interpolation.spline_order() : 0},
                   {"HOLD_EDGE", image && variant.interpolation.kind == InterpolatorKind::linear},
                   {"SPLINES_ONLY", variant.splines_only},
                   {"INVERSE", variant.inverse},
                   parts(variant.split)},
                  {"basis.h", "lattice.h", "chain.h", "volume.cl", "resample.cl"});
}

Program dense_program(Target target, int dimension) {
  return assemble(target, {{"DIM", dimension}}, {"voxel_batch.cl", "dense.h"});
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
       {"HISTOGRAM", variant.histogram},
       {"FIXED_ORDER", variant.fixed_order},
       {"ORDER", variant.interpolation.spline_order()},
       {"DIFFERENCES", variant.interpolation.kind == InterpolatorKind::nearest},
       {"OWN_PLANES", variant.spline && target.cpu},
       parts(variant.split)},
      {"basis.h", "lattice.h", "chain.h", "bending.h", "descent.h", "linear.h", "sampling.h", "similarity.h",
       "metric.h", "volume.cl", "measure.cl", "weigh.cl", "quanta.cl", "pull_back.cl"});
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
                   parts(variant.split)},
                  {"basis.h", "lattice.h", "chain.h", "bending.h", "descent.h", "linear.h", "sampling.h",
                   "similarity.h", "metric.h", "series.h", "volume.cl", "quanta.cl", "series.cl"});
}

}  // namespace voxwarp::opencl
