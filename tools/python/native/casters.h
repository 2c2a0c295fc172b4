// How strings, bytes and tensors cross between Python and C++.
#pragma once

#include <quantiler/ir/tensor.h>

#include <span>
#include <string>

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace quantiler::python {

namespace nb = nanobind;

/// Refers to the elements of a contiguous array in the host's byte order, and keeps the array alive.
Tensor to_tensor(nb::handle array);
/// A copy, which owns its memory.
nb::object to_array(const Tensor& tensor);
/// What NumPy calls the type as which it holds `dtype`.
std::string numpy_name(DType dtype);

inline std::span<const std::byte> view_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}
inline nb::bytes to_bytes(std::span<const std::byte> bytes) { return nb::bytes(bytes.data(), bytes.size()); }

}  // namespace quantiler::python

namespace nanobind::detail {

/// In place of nanobind's own, which refuses what is not UTF-8. The names of files and tensors may be any bytes.
template <>
struct type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded = isinstance<bytes>(source)
                               ? borrow(source)
                               : steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(PyBytes_AsString(encoded.ptr()), PyBytes_Size(encoded.ptr()));
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};

}  // namespace nanobind::detail
