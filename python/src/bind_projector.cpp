#include "binding.h"

namespace voxwarp::python {
namespace {

using OwnProjector = OfThisProcess<Projector>;
using Floats = nb::ndarray<float, nb::c_contig, nb::device::cpu>;

/// The package sizes the arrays, and keeps the volume alive.
void bind_calls(nb::class_<OwnProjector>& projector) {
  projector
      .def(
          "set_volume",
          [](const OwnProjector& self, const View& volume, int threads) {
            unlocked(threads, [&] { return self->set_volume(volume.image), true; });
          },
          "volume"_a, "threads"_a)
      .def(
          "forward",
          [](const OwnProjector& self, const Matrix3x4& pose, const Floats& image, int threads) {
            unlocked(threads, [&] { return self->forward(pose, image.data()), true; });
          },
          "pose"_a, "image"_a.noconvert(), "threads"_a)
      .def(
          "backward",
          [](const OwnProjector& self, const Matrix3x4& pose, const Floats& by_image,
             const std::optional<Floats>& by_volume, int threads) {
            float* const voxels = by_volume ? by_volume->data() : nullptr;
            return unlocked(threads, [&] { return self->backward(pose, by_image.data(), voxels); });
          },
          "pose"_a, "by_image"_a.noconvert(), "by_volume"_a.noconvert().none(), "threads"_a)
      .def("summary", [](const OwnProjector& self) { return to_dict(self->summary()); });
}

}  // namespace

void bind_projector(nb::module_& module) {
  nb::class_<Camera>(module, "Camera")
      .def(nb::init<Coordinates, Coordinates, Coordinates, Coordinates, std::int64_t, std::int64_t>())
      .def_static("from_detector", &Camera::from_detector, "source"_a, "detector"_a)
      .def_static("from_matrix", &Camera::from_matrix, "projection"_a, "width"_a, "height"_a, "seen"_a)
      .def_ro("source", &Camera::source)
      .def_ro("first_pixel", &Camera::first_pixel)
      .def_ro("x_step", &Camera::x_step)
      .def_ro("y_step", &Camera::y_step)
      .def_ro("width", &Camera::width)
      .def_ro("height", &Camera::height);
  nb::enum_<Signal>(module, "Signal")
      .value("line_integral", Signal::line_integral)
      .value("transmission", Signal::transmission);

  nb::class_<OwnProjector> projector(module, "Projector");
  projector.def(
      "__init__",
      [](OwnProjector* self, const View& volume, const Camera& camera, Signal signal,
         std::optional<double> threshold, double scale, double opaque, const ContextSettings& where,
         int threads) {
        new (self) OwnProjector(unlocked(threads, [&] {
          return Projector(volume.image, camera, {signal, threshold, scale, opaque}, where);
        }));
      },
      "volume"_a, "camera"_a, "signal"_a, "threshold"_a.none(), "scale"_a, "opaque"_a, "where"_a,
      "threads"_a);
  bind_calls(projector);
}

}  // namespace voxwarp::python
