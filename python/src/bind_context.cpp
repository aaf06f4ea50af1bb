#include <chrono>

#include "binding.h"

namespace voxwarp::python {
namespace {

using OwnContext = OfThisProcess<Context>;
using Listener = nb::typed<nb::callable, void(double, std::string)>;

/// Runs `work(callback)` unlocked, and lets `listener` hear of its progress. Any exception that the listener
/// raises ends the work and is raised again; since the listener is Python code, that includes Ctrl-C.
template <class Work>
auto heard_by(const Listener& listener, int threads, Work work) {
  using Clock = std::chrono::steady_clock;
  // Taking the lock from a busy thread costs milliseconds.
  constexpr std::chrono::milliseconds kQuiet(100);
  Clock::time_point next;
  std::exception_ptr raised;
  const ProgressCallback callback = [&](double fraction, const std::string& operation) {
    if (raised || Clock::now() < next) return !raised;
    const nb::gil_scoped_acquire acquire;
    try {
      listener(fraction, to_text(operation));
    } catch (const nb::python_error&) {
      raised = std::current_exception();
    }
    next = Clock::now() + kQuiet;
    return !raised;
  };
  try {
    auto result = unlocked(threads, [&] { return work(callback); });
    if (!raised) return result;
  } catch (const Cancelled&) {
    if (!raised) throw;
  }
  std::rethrow_exception(raised);
}

std::optional<ImageView> image_of(const View* view) {
  return view != nullptr ? std::optional(view->image) : std::nullopt;
}

/// `Method` is a preset or a list of stages.
template <class Method>
std::pair<Transform, nb::dict> align(const OwnContext& context, const Pair& images, const Method& method,
                                     AlignSettings settings, const Listener& listener, int threads) {
  const Alignment alignment = heard_by(listener, threads, [&](const ProgressCallback& callback) {
    settings.progress = callback;
    return context->align(images, method, settings);
  });
  return {alignment.transform, to_dict(alignment.summary)};
}

ImageTarget target_of(const OutputArray& array, const Geometry& geometry, int channels) {
  check_size(array.size(), geometry, channels);
  ImageTarget target(static_cast<float*>(array.data()), geometry);
  target.type = type_of(array.dtype());
  return target;
}

nb::dict warp(const OwnContext& context, const Transform& transform, const View& moving,
              const OutputArray& out, const Geometry& geometry, std::optional<Interpolator> interpolator,
              std::optional<double> outside, const Listener& listener, int threads) {
  const ImageTarget target = target_of(out, geometry, moving.image.channels());
  return to_dict(heard_by(listener, threads, [&](const ProgressCallback& callback) {
    return context->warp(transform, moving.image, target, {interpolator, outside}, callback);
  }));
}

nb::dict sample(const OwnContext& context, const Transform& transform, Quantity quantity,
                const OutputArray& out, const Geometry& geometry, const Listener& listener, int threads) {
  const ImageTarget target =
      target_of(out, geometry, quantity == Quantity::displacement ? geometry.dimension : 1);
  return to_dict(heard_by(listener, threads, [&](const ProgressCallback& callback) {
    return context->sample(transform, quantity, target, callback);
  }));
}

void bind_settings(nb::module_& module) {
  nb::enum_<Device>(module, "Device")
      .value("auto", Device::automatic)
      .value("cpu", Device::cpu)
      .value("opencl", Device::opencl);
  nb::enum_<Interpolator>(module, "Interpolator")
      .value("nearest", Interpolator::nearest)
      .value("linear", Interpolator::linear)
      .value("cubic", Interpolator::cubic);
  nb::enum_<Quantity>(module, "Quantity")
      .value("displacement", Quantity::displacement)
      .value("determinant", Quantity::determinant);
  nb::enum_<Preset>(module, "Preset")
      .value("rigid", Preset::rigid)
      .value("affine", Preset::affine)
      .value("deformable", Preset::deformable);
  nb::enum_<Quality>(module, "Quality").value("fast", Quality::fast).value("best", Quality::best);

  nb::class_<PresetSettings>(module, "PresetSettings")
      .def(nb::init<Preset, Quality, std::optional<double>>(), "preset"_a, "quality"_a,
           "smoothness"_a.none());
  nb::class_<ContextSettings>(module, "ContextSettings")
      .def(nb::init<Device, std::optional<int>, bool, std::int64_t, int, std::int64_t,
                    std::filesystem::path>(),
           "device"_a, "device_index"_a.none(), "allow_fallback"_a, "device_memory"_a, "threads"_a,
           "kept_bytes"_a, "program_cache"_a);
  nb::class_<Stage>(module, "Stage")
      .def(nb::init<ParameterMap>(), "keys"_a)
      .def_static("read", &Stage::read, "file"_a);
  nb::class_<Pair>(module, "Pair")
      .def(
          "__init__",
          [](Pair* self, const View& fixed, const View& moving, const View* fixed_mask,
             const View* moving_mask) {
            new (self) Pair{fixed.image, moving.image, image_of(fixed_mask), image_of(moving_mask)};
          },
          "fixed"_a, "moving"_a, "fixed_mask"_a.none(), "moving_mask"_a.none(), nb::keep_alive<1, 2>(),
          nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>(), nb::keep_alive<1, 5>());
  nb::class_<AlignSettings>(module, "AlignSettings")
      .def(nb::init<>())
      .def_rw("initial", &AlignSettings::initial, nb::arg().none())
      .def_rw("fixed_points", &AlignSettings::fixed_points)
      .def_rw("moving_points", &AlignSettings::moving_points);
}

}  // namespace

nb::dict to_dict(const RunSummary& summary) {
  nb::list stages;
  for (const StageOutcome& stage : summary.stages)
    stages.append(nb::make_tuple(stage.iterations, stage.metric, stage.seconds));
  nb::dict dict;
  dict["device"] = to_text(summary.device);
  dict["fallbacks"] = to_texts(summary.fallbacks);
  dict["warnings"] = to_texts(summary.warnings);
  dict["stages"] = stages;
  dict["seconds"] = summary.seconds;
  constexpr std::array kVerdicts{"ok", "doubtful", "failed"};
  if (summary.verdict) dict["verdict"] = kVerdicts.at(static_cast<std::size_t>(*summary.verdict));
  dict["reasons"] = to_texts(summary.reasons);
  return dict;
}

void bind_context(nb::module_& module) {
  bind_settings(module);
  nb::class_<OwnContext>(module, "Context")
      .def(
          "__init__",
          [](OwnContext* self, const ContextSettings& settings) { new (self) OwnContext(Context(settings)); },
          "settings"_a)
      .def("align", align<std::vector<Stage>>, "images"_a, "method"_a, "settings"_a, "listener"_a,
           "threads"_a)
      .def("align", align<PresetSettings>, "images"_a, "method"_a, "settings"_a, "listener"_a, "threads"_a)
      .def("warp", warp, "transform"_a, "moving"_a, "out"_a.noconvert(), "geometry"_a,
           "interpolator"_a.none(), "outside"_a.none(), "listener"_a, "threads"_a)
      .def("sample", sample, "transform"_a, "quantity"_a, "out"_a.noconvert(), "geometry"_a, "listener"_a,
           "threads"_a);

  nb::class_<OpenclDevice>(module, "OpenclDevice")
      .def_ro("index", &OpenclDevice::index)
      .def_ro("name", &OpenclDevice::name)
      .def_ro("is_gpu", &OpenclDevice::is_gpu);
  module.def("opencl_devices", opencl_devices, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace voxwarp::python
