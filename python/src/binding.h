// What the files of the extension share. It wraps the public API one to one; the package around it decides.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "voxwarp/voxwarp.h"

namespace voxwarp::python {

namespace nb = nanobind;
using namespace nb::literals;

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using OutputArray = nb::ndarray<nb::c_contig, nb::device::cpu>;
using Values = std::tuple<Content, std::optional<Matrix>, bool>;  ///< The parts of a ValueKind.
using Texts = nb::typed<nb::list, nb::str>;

/// Keeps the array that it reads alive.
struct View {
  ImageView image;
  InputArray array;
};

/// An object with a device and a lock, which a forked process can neither use nor destroy.
template <class Object>
class OfThisProcess {
 public:
  explicit OfThisProcess(Object object) : object_(std::make_unique<Object>(std::move(object))) {}
  OfThisProcess(const OfThisProcess&) = delete;
  OfThisProcess& operator=(const OfThisProcess&) = delete;
  ~OfThisProcess() {
    if (process_id() != process_) std::ignore = object_.release();
  }

  Object* operator->() const { return object_.get(); }

 private:
  std::unique_ptr<Object> object_;
  int process_ = process_id();
};

/// Runs `work` without the interpreter's lock, on at most `threads` threads.
template <class Work>
auto unlocked(int threads, Work work) {
  std::optional<decltype(work())> result;
  const nb::gil_scoped_release release;
  with_thread_limit(threads, [&] { result.emplace(work()); });
  return std::move(*result);
}

/// Messages hold file names, which need not be UTF-8.
nb::str to_text(const std::string& text);
Texts to_texts(const std::vector<std::string>& texts);
nb::dict to_dict(const RunSummary& summary);

PixelType type_of(nb::dlpack::dtype dtype);
/// Throws InputError unless an array has just room for the image.
void check_size(std::size_t size, const Geometry& geometry, int channels);

void bind_images(nb::module_& module);
void bind_transform(nb::module_& module);
void bind_ants(nb::module_& module);
void bind_job(nb::module_& module);
void bind_context(nb::module_& module);
void bind_projector(nb::module_& module);

}  // namespace voxwarp::python
