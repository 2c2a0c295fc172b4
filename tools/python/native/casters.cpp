#include "casters.h"

#include <quantiler/ir/error.h>
#include <quantiler/ir/formats/npy.h>
#include <quantiler/ir/size_limits.h>

#include <algorithm>

#include <nanobind/ndarray.h>

namespace quantiler::python {
namespace {

DType dtype_of(nb::dlpack::dtype type) {
  using Code = nb::dlpack::dtype_code;
  const auto code = static_cast<Code>(type.code);
  if (code == Code::Bool) return DType::boolean;
  const char* kind = code == Code::Int ? "i" : code == Code::UInt ? "u" : code == Code::Float ? "f" : "?";
  const std::optional<DType> dtype = parse_dtype(fmt::format("{}{}", kind, type.bits));
  if (!dtype) fail("an array must hold bool, integers, or float16 to float64");
  return *dtype;
}

}  // namespace

Tensor to_tensor(nb::handle array) {
  using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
  const auto held = std::make_shared<const Array>(nb::cast<Array>(array));
  if (held->nbytes() > static_cast<size_t>(limits::tensor_bytes)) {
    fail("an array of {} bytes is past the limit of {} for one batch; a list of its slices would work", held->nbytes(),
         limits::tensor_bytes);
  }
  return Tensor::from_bytes(dtype_of(held->dtype()), Shape(held->shape_ptr(), held->shape_ptr() + held->ndim()),
                            {static_cast<const std::byte*>(held->data()), held->nbytes()}, held);
}

std::string numpy_name(DType dtype) {
  const DType held = numpy_dtype(dtype);
  if (held == DType::boolean) return "bool";
  return fmt::format("{}{}", is_float(held) ? "float" : is_signed(held) ? "int" : "uint", bit_width(held));
}

nb::object to_array(const Tensor& tensor) {
  nb::object array = nb::module_::import_("numpy").attr("empty")(tensor.shape(), numpy_name(tensor.dtype()));
  const auto elements = nb::cast<nb::ndarray<nb::c_contig>>(array, /*convert=*/false);
  std::ranges::copy(tensor.bytes(), static_cast<std::byte*>(elements.data()));
  return array;
}

}  // namespace quantiler::python
