#include <chrono>

#include "binding.h"

namespace voxwarp::python {
namespace {

using OwnContext = OfThisProcess<Context>;
using Listener = nb::typed<nb::callable, void(double, std::string)>;

/// Runs `work(callback)` unlocked, and tells `listener` of its progress. Any exception that the listener
/// raises ends the work and is raised again; since the listener is Python code, that includes Ctrl-C.
template <class Work>
auto with_listener(const Listener& listener, int threads, Work work) {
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

template <class AnyJob>
Result run_job(const OwnContext& context, const AnyJob& job, const Listener& listener, int threads) {
  return with_listener(listener, threads, [&](const ProgressCallback& callback) {
    ProgressObserver observer(callback);
    return context->run(job, &observer);
  });
}

ImageTarget target_of(const OutputArray& array, const Geometry& geometry, int channels) {
  check_size(array.size(), geometry, channels);
  ImageTarget target(static_cast<float*>(array.data()), geometry);
  target.type = type_of(array.dtype());
  return target;
}

nb::dict warp(const OwnContext& context, const Transform& transform, const View& moving,
              const OutputArray& out, const Geometry& geometry, std::optional<Interpolator> interpolator,
              std::optional<double> outside, const Values& values, const Listener& listener, int threads) {
  const ImageTarget target = target_of(out, geometry, moving.image.channels());
  const ValueKind kind{std::get<0>(values), std::get<1>(values), std::get<2>(values)};
  return to_dict(with_listener(listener, threads, [&](const ProgressCallback& callback) {
    return context->warp(transform, moving.image, target, {interpolator, outside, kind}, callback);
  }));
}

nb::dict sample(const OwnContext& context, const Transform& transform, Quantity quantity,
                const OutputArray& out, const Geometry& geometry, const Listener& listener, int threads) {
  const ImageTarget target =
      target_of(out, geometry, quantity == Quantity::displacement ? geometry.dimension : 1);
  return to_dict(with_listener(listener, threads, [&](const ProgressCallback& callback) {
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
      .value("cubic", Interpolator::cubic)
      .value("lanczos", Interpolator::lanczos)
      .value("hamming", Interpolator::hamming)
      .value("cosine", Interpolator::cosine)
      .value("welch", Interpolator::welch)
      .value("blackman", Interpolator::blackman)
      .value("gaussian", Interpolator::gaussian)
      .value("label", Interpolator::label)
      .value("gaussian_label", Interpolator::gaussian_label);
  nb::enum_<Quantity>(module, "Quantity")
      .value("displacement", Quantity::displacement)
      .value("determinant", Quantity::determinant)
      .value("log_determinant", Quantity::log_determinant)
      .value("nonlinear_log_determinant", Quantity::nonlinear_log_determinant);
  nb::class_<ContextSettings>(module, "ContextSettings")
      .def(nb::init<Device, std::optional<int>, bool, std::int64_t, int, std::int64_t,
                    std::filesystem::path>(),
           "device"_a, "device_index"_a.none(), "allow_fallback"_a, "device_memory"_a, "threads"_a,
           "kept_bytes"_a, "program_cache"_a);
}

}  // namespace

void bind_context(nb::module_& module) {
  bind_settings(module);
  bind_job(module);
  nb::class_<OwnContext>(module, "Context")
      .def(
          "__init__",
          [](OwnContext* self, const ContextSettings& settings) { new (self) OwnContext(Context(settings)); },
          "settings"_a)
      .def("run", run_job<Job>, "job"_a, "listener"_a, "threads"_a)
      .def("run", run_job<TransformJob>, "job"_a, "listener"_a, "threads"_a)
      .def("run", run_job<TemplateJob>, "job"_a, "listener"_a, "threads"_a)
      .def("run", run_job<ConversionJob>, "job"_a, "listener"_a, "threads"_a)
      .def(
          "dry_run",
          [](const OwnContext& context, const Job& job, int threads) {
            return unlocked(threads, [&] { return context->dry_run(job); });
          },
          "job"_a, "threads"_a)
      .def("warp", warp, "transform"_a, "moving"_a, "out"_a.noconvert(), "geometry"_a,
           "interpolator"_a.none(), "outside"_a.none(), "values"_a, "listener"_a, "threads"_a)
      .def("sample", sample, "transform"_a, "quantity"_a, "out"_a.noconvert(), "geometry"_a, "listener"_a,
           "threads"_a);

  nb::class_<OpenclDevice>(module, "OpenclDevice")
      .def_ro("index", &OpenclDevice::index)
      .def_ro("name", &OpenclDevice::name)
      .def_ro("is_gpu", &OpenclDevice::is_gpu)
      .def_ro("is_integrated", &OpenclDevice::is_integrated)
      .def_ro("platform", &OpenclDevice::platform);
  module.def("default_program_cache",
             [] { return nb::steal<nb::str>(PyUnicode_DecodeFSDefault(default_program_cache().c_str())); });
  module.def("opencl_devices", opencl_devices, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace voxwarp::python
