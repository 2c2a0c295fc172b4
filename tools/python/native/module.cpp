#include <quantiler/ir/error.h>

#include <filesystem>
#include <string_view>

#include "bindings.h"

namespace quantiler::python {
namespace {

void raise_error(std::string_view message) {
  const nb::object error = nb::module_::import_("quantiler._errors").attr("Error");
  // A message may quote any bytes of a file.
  const nb::bytes bytes(message.data(), message.size());
  const nb::object text = nb::steal(PyUnicode_FromEncodedObject(bytes.ptr(), "utf-8", "backslashreplace"));
  if (text.is_valid()) PyErr_SetObject(error.ptr(), text.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise_error(error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    raise_error(error.what());
  }
}

}  // namespace
}  // namespace quantiler::python

NB_MODULE(_native, module) {
  // A daemon thread may rightly still hold a model when Python exits, and the library never prints.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(quantiler::python::translate);
  module.attr("version") = QUANTILER_VERSION;
  quantiler::python::bind_values(module);
  quantiler::python::bind_commands(module);
  quantiler::python::bind_runner(module);
}
