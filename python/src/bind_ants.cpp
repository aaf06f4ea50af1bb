#include "binding.h"

namespace voxwarp::python {

void bind_ants(nb::module_& module) {
  using Numbers = std::vector<double>;
  nb::enum_<AntsModel>(module, "AntsModel")
      .value("translation", AntsModel::translation)
      .value("rigid", AntsModel::rigid)
      .value("similarity", AntsModel::similarity)
      .value("affine", AntsModel::affine)
      .value("syn", AntsModel::syn)
      .value("bspline_syn", AntsModel::bspline_syn);
  nb::enum_<AntsMeasure>(module, "AntsMeasure")
      .value("mattes", AntsMeasure::mattes)
      .value("local_correlation", AntsMeasure::local_correlation)
      .value("mean_squares", AntsMeasure::mean_squares)
      .value("global_correlation", AntsMeasure::global_correlation);
  nb::enum_<AntsSampler>(module, "AntsSampler")
      .value("none", AntsSampler::none)
      .value("regular", AntsSampler::regular)
      .value("random", AntsSampler::random);
  nb::class_<AntsStage::Metric>(module, "AntsMetric")
      .def(nb::init<AntsMeasure, double, int, int, int>(), "measure"_a, "weight"_a, "pair"_a, "bins"_a,
           "radius"_a);
  nb::class_<AntsStage::Level>(module, "AntsLevel")
      .def(nb::init<int, int, double>(), "iterations"_a, "shrink"_a, "sigma"_a);
  nb::class_<AntsStage>(module, "AntsStage")
      .def(nb::init<AntsModel, double, std::vector<AntsStage::Metric>, std::vector<AntsStage::Level>, bool,
                    AntsSampler, double, std::uint32_t, double, int, double, double, Numbers, Numbers, int,
                    Numbers, std::array<double, 2>, bool, double>(),
           "model"_a, "step"_a, "metrics"_a, "levels"_a, "sigmas_in_voxels"_a, "sampler"_a, "sampled_share"_a,
           "seed"_a, "threshold"_a, "window"_a, "update_variance"_a, "total_variance"_a, "update_mesh"_a,
           "total_mesh"_a, "spline_order"_a, "restriction"_a, "winsorize"_a, "match_histograms"_a,
           "flat_below"_a);
}

}  // namespace voxwarp::python
