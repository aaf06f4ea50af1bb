#include "binding.h"

namespace voxwarp::python {
namespace {

void raise_as(const char* name, const Error& error) {
  PyErr_SetObject(nb::module_::import_("voxwarp._errors").attr(name).ptr(), to_text(error.what()).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const OutputError& error) {
    raise_as("OutputError", error);
  } catch (const RegistrationError& error) {
    raise_as("RegistrationError", error);
  } catch (const DeviceError& error) {
    raise_as("DeviceError", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

}  // namespace

nb::str to_text(const std::string& text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

Texts to_texts(const std::vector<std::string>& texts) {
  Texts list;
  for (const std::string& text : texts) list.append(to_text(text));
  return list;
}

}  // namespace voxwarp::python

NB_MODULE(_core, module) {
  namespace python = voxwarp::python;
  // Daemon threads and forked workers end with objects alive, which is no leak.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate);
  module.def("version", voxwarp::version);
  python::bind_images(module);
  python::bind_transform(module);
  python::bind_ants(module);
  python::bind_context(module);
  python::bind_projector(module);
}
