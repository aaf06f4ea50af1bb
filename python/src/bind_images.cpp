#include "binding.h"

namespace voxwarp::python {
namespace {

struct PixelName {
  const char* name;
  nb::dlpack::dtype dtype;
};

/// In the order of PixelType.
constexpr std::array<PixelName, 10> kPixelNames{{{"int8", nb::dtype<std::int8_t>()},
                                                 {"uint8", nb::dtype<std::uint8_t>()},
                                                 {"int16", nb::dtype<std::int16_t>()},
                                                 {"uint16", nb::dtype<std::uint16_t>()},
                                                 {"int32", nb::dtype<std::int32_t>()},
                                                 {"uint32", nb::dtype<std::uint32_t>()},
                                                 {"int64", nb::dtype<std::int64_t>()},
                                                 {"uint64", nb::dtype<std::uint64_t>()},
                                                 {"float32", nb::dtype<float>()},
                                                 {"float64", nb::dtype<double>()}}};

const PixelName& name_of(PixelType type) { return kPixelNames.at(static_cast<std::size_t>(type)); }

Texts write_array(const std::filesystem::path& file, const InputArray& array, const Geometry& geometry,
                  int channels, bool colour, int threads) {
  check_size(array.size(), geometry, channels);
  const StoredImage image{geometry, type_of(array.dtype()), channels, colour,
                          std::shared_ptr<void>(const_cast<void*>(array.data()), [](void*) {})};
  return to_texts(unlocked(threads, [&] { return image.write(file); }));
}

}  // namespace

PixelType type_of(nb::dlpack::dtype dtype) {
  for (std::size_t type = 0; type < kPixelNames.size(); ++type) {
    if (kPixelNames[type].dtype == dtype) return static_cast<PixelType>(type);
  }
  throw InputError("pixels are integers, float32 or float64");
}

void check_size(std::size_t size, const Geometry& geometry, int channels) {
  if (size != geometry.voxel_count() * channels) throw InputError("an array does not fit its geometry");
}

void bind_images(nb::module_& module) {
  nb::class_<Geometry>(module, "Geometry")
      .def(nb::init<int, std::array<std::int64_t, 3>, Coordinates, Coordinates, Matrix>(), "dimension"_a,
           "size"_a, "spacing"_a, "origin"_a, "direction"_a)
      .def_ro("dimension", &Geometry::dimension)
      .def_ro("size", &Geometry::size)
      .def_ro("spacing", &Geometry::spacing)
      .def_ro("origin", &Geometry::origin)
      .def_ro("direction", &Geometry::direction);

  nb::enum_<PixelType> types(module, "PixelType");
  for (std::size_t type = 0; type < kPixelNames.size(); ++type)
    types.value(kPixelNames[type].name, static_cast<PixelType>(type));

  nb::enum_<Content>(module, "Content")
      .value("intensities", Content::intensities)
      .value("labels", Content::labels)
      .value("vectors", Content::vectors)
      .value("positions", Content::positions)
      .value("tensors", Content::tensors);

  nb::class_<ReadSettings>(module, "ReadSettings")
      .def(nb::init<>())
      .def_rw("spacing", &ReadSettings::spacing)
      .def_rw("level", &ReadSettings::level, nb::arg().none())
      .def_rw("channel", &ReadSettings::channel, nb::arg().none())
      .def_rw("colour", &ReadSettings::colour, nb::arg().none());

  nb::class_<View>(module, "View")
      .def(
          "__init__",
          [](View* self, const InputArray& array, const Geometry& geometry, int channels) {
            const ImageView image(array.data(), type_of(array.dtype()), geometry, channels);
            check_size(array.size(), geometry, channels);
            new (self) View{image, array};
          },
          "array"_a, "geometry"_a, "channels"_a)
      .def_static(
          "read",
          [](const std::filesystem::path& file, const ReadSettings& reading, int threads) {
            return View{unlocked(threads, [&] { return ImageView::read(file, reading); })};
          },
          "file"_a, "reading"_a, "threads"_a)
      .def_prop_ro("dtype", [](const View& view) { return name_of(view.image.pixel_type()).name; });

  nb::class_<StoredImage>(module, "StoredImage")
      .def_static(
          "read",
          [](const std::filesystem::path& file, const ReadSettings& reading, int threads) {
            return unlocked(threads, [&] { return StoredImage::read(file, reading); });
          },
          "file"_a, "reading"_a, "threads"_a)
      .def_static(
          "read_header",
          [](const std::filesystem::path& file, const ReadSettings& reading) {
            return unlocked(1, [&] { return StoredImage::read_header(file, reading); });
          },
          "file"_a, "reading"_a)
      .def_ro("geometry", &StoredImage::geometry)
      .def_ro("channels", &StoredImage::channels)
      .def_ro("colour", &StoredImage::colour)
      .def_prop_ro("values",
                   [](const StoredImage& image) {
                     return Values(image.values.content, image.values.frame, image.values.lower_triangle);
                   })
      .def_prop_ro("warnings", [](const StoredImage& image) { return to_texts(image.warnings); })
      .def(
          "frames",
          [](const StoredImage& image, std::size_t count) {
            const std::size_t size = image.pixels ? count * image.geometry.voxel_count() * image.channels : 0;
            return nb::ndarray<nb::numpy>(image.pixels.get(), {size}, nb::handle(), {},
                                          name_of(image.type).dtype);
          },
          "count"_a, nb::rv_policy::reference_internal);

  module.def("write_image", write_array, "file"_a, "array"_a, "geometry"_a, "channels"_a, "colour"_a,
             "threads"_a);
}

}  // namespace voxwarp::python
