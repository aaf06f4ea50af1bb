#include <algorithm>

#include "binding.h"

namespace voxwarp::python {
namespace {

using Points = nb::ndarray<double, nb::shape<-1, 3>, nb::c_contig, nb::device::cpu>;

void map_in_place(const Transform& transform, const Points& points, int threads) {
  auto* const first = reinterpret_cast<Coordinates*>(points.data());
  unlocked(threads, [&] {
    return std::ranges::copy(transform.map(std::vector(first, first + points.shape(0))), first).out;
  });
}

}  // namespace

void bind_transform(nb::module_& module) {
  nb::class_<Transform>(module, "Transform")
      .def_static("affine", &Transform::affine, "dimension"_a, "matrix"_a, "offset"_a)
      .def_static(
          "from_field",
          [](const View& field, int threads) {
            return unlocked(threads, [&] { return Transform::from_field(field.image); });
          },
          "field"_a, "threads"_a)
      .def_static(
          "load",
          [](const std::filesystem::path& file, int threads) {
            return unlocked(threads, [&] { return Transform::load(file); });
          },
          "file"_a, "threads"_a)
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes) {
            const std::string_view view(bytes.c_str(), bytes.size());
            return unlocked(1, [&] { return Transform::from_bytes(view); });
          },
          "data"_a)
      .def("to_bytes",
           [](const Transform& transform) {
             const std::string bytes = unlocked(1, [&] { return transform.to_bytes(); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def(
          "save",
          [](const Transform& transform, const std::filesystem::path& file, int threads) {
            return to_texts(unlocked(threads, [&] { return transform.save(file); }));
          },
          "file"_a, "threads"_a)
      .def_prop_ro("dimension", &Transform::dimension)
      .def_prop_ro("is_linear", &Transform::is_linear)
      .def_prop_ro("casts_rays", &Transform::casts_rays)
      .def_prop_ro("outside", &Transform::outside)
      .def_prop_ro("geometry", &Transform::geometry)
      .def("reading_for", &Transform::reading_for, "file"_a, "is_moving"_a,
           nb::call_guard<nb::gil_scoped_release>())
      .def("map_in_place", map_in_place, "points"_a.noconvert(), "threads"_a)
      .def("inverse", &Transform::inverse)
      .def(
          "then",
          [](const Transform& transform, const Transform& next, int threads) {
            return unlocked(threads, [&] { return transform.then(next); });
          },
          "next"_a, "threads"_a);
}

}  // namespace voxwarp::python
