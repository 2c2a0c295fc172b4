#include <quantiler/ir/error.h>
#include <quantiler/ir/half.h>
#include <quantiler/ir/size_limits.h>
#include <quantiler/ir/tensor.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace quantiler {
namespace {

struct F16 {
  uint16_t bits;
  explicit F16(double value) : bits(to_f16(value)) {}
  explicit operator double() const { return f16_to_float(bits); }
};

struct BF16 {
  uint16_t bits;
  explicit BF16(double value) : bits(to_bf16(value)) {}
  explicit operator double() const { return bf16_to_float(bits); }
};

// Calls `visit` with the elements as a pointer to their C++ type.
template <typename Visit>
auto with_elements(DType dtype, const std::byte* bytes, const Visit& visit) {
  void* data = const_cast<std::byte*>(bytes);
  switch (dtype) {
    case DType::i4:
    case DType::i8: return visit(static_cast<int8_t*>(data));
    case DType::boolean:
    case DType::u4:
    case DType::u8: return visit(static_cast<uint8_t*>(data));
    case DType::i16: return visit(static_cast<int16_t*>(data));
    case DType::u16: return visit(static_cast<uint16_t*>(data));
    case DType::i32: return visit(static_cast<int32_t*>(data));
    case DType::u32: return visit(static_cast<uint32_t*>(data));
    case DType::i48:
    case DType::i64: return visit(static_cast<int64_t*>(data));
    case DType::u64: return visit(static_cast<uint64_t*>(data));
    case DType::f16: return visit(static_cast<F16*>(data));
    case DType::bf16: return visit(static_cast<BF16*>(data));
    case DType::f32: return visit(static_cast<float*>(data));
    case DType::f64: return visit(static_cast<double*>(data));
    case DType::unknown: break;
  }
  fail("a tensor of unknown element type has no values");
}

int64_t saturate(double value, DType dtype) {
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  if (dtype == DType::u64 && value >= 0x1p63) {
    return static_cast<int64_t>(value >= 0x1p64 ? UINT64_MAX : static_cast<uint64_t>(value));
  }
  if (value <= static_cast<double>(lowest(dtype))) return lowest(dtype);
  if (value >= static_cast<double>(highest(dtype))) return highest(dtype);
  return static_cast<int64_t>(value);
}

int64_t wrap(int64_t value, DType dtype) {
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  if (dtype == DType::u4) return value & 15;
  const int unused_bits = dtype == DType::i4 || dtype == DType::i48 ? 64 - bit_width(dtype) : 0;
  return (value << unused_bits) >> unused_bits;
}

template <typename T>
int64_t to_integer(T element) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<int64_t>(element);
  } else {
    return saturate(static_cast<double>(element), DType::i64);
  }
}

template <typename T>
void store_real(T& element, double value, DType dtype) {
  if constexpr (std::is_integral_v<T>) {
    element = static_cast<T>(saturate(value, dtype));
  } else {
    element = static_cast<T>(value);
  }
}

template <typename T>
void store_integer(T& element, int64_t value, DType dtype) {
  element = static_cast<T>(std::is_integral_v<T> ? wrap(value, dtype) : value);
}

int64_t checked_size(DType dtype, const Shape& shape) {
  const int64_t size = element_count(shape);
  if (size * byte_size(dtype) > limits::tensor_bytes) {
    fail("{}{} is too large: the size limit is {} GiB for one tensor", to_string(dtype), to_string(shape),
         limits::tensor_bytes >> 30);
  }
  return size;
}

void expect_count(size_t given, const Tensor& tensor) {
  if (given != static_cast<size_t>(tensor.size())) {
    fail("shape {} needs {} values, not {}", to_string(tensor.shape()), tensor.size(), given);
  }
}

}  // namespace

Tensor::Tensor(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)), size_(checked_size(dtype, shape_)) {
  // calloc hands out large blocks as untouched zero pages.
  auto* memory = static_cast<std::byte*>(std::calloc(std::max<size_t>(byte_count(), 1), 1));
  if (memory == nullptr) fail("{}{} is past this machine's memory limit", to_string(dtype_), to_string(shape_));
  data_.reset(memory, [](std::byte* block) { std::free(block); });
}

Tensor Tensor::from_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes,
                          std::shared_ptr<const void> owner) {
  const int64_t size = checked_size(dtype, shape);
  if (bytes.size() != static_cast<size_t>(size * byte_size(dtype))) {
    fail("{}{} needs {} bytes of data, not {}", to_string(dtype), to_string(shape), size * byte_size(dtype),
         bytes.size());
  }
  if (!owner || bytes.empty() || reinterpret_cast<uintptr_t>(bytes.data()) % byte_size(dtype) != 0) {
    Tensor copy(dtype, std::move(shape));
    std::ranges::copy(bytes, copy.mutable_bytes().begin());
    return copy;
  }
  Tensor view;
  view.dtype_ = dtype;
  view.shape_ = std::move(shape);
  view.size_ = size;
  view.data_ = std::shared_ptr<const std::byte>(std::move(owner), bytes.data());
  return view;
}

Tensor Tensor::from_reals(DType dtype, Shape shape, const std::vector<double>& values) {
  Tensor tensor(dtype, std::move(shape));
  expect_count(values.size(), tensor);
  with_elements(dtype, tensor.data_.get(), [&](auto* elements) {
    for (size_t index = 0; index < values.size(); ++index) store_real(elements[index], values[index], dtype);
  });
  return tensor;
}

Tensor Tensor::from_integers(DType dtype, Shape shape, const Ints& values) {
  Tensor tensor(dtype, std::move(shape));
  expect_count(values.size(), tensor);
  with_elements(dtype, tensor.data_.get(), [&](auto* elements) {
    for (size_t index = 0; index < values.size(); ++index) store_integer(elements[index], values[index], dtype);
  });
  return tensor;
}

double Tensor::real(int64_t index) const {
  return with_elements(dtype_, data_.get(), [&](auto* elements) { return static_cast<double>(elements[index]); });
}

int64_t Tensor::integer(int64_t index) const {
  return with_elements(dtype_, data_.get(), [&](auto* elements) { return to_integer(elements[index]); });
}

void Tensor::set_real(int64_t index, double value) {
  with_elements(dtype_, data_.get(), [&](auto* elements) { store_real(elements[index], value, dtype_); });
}

void Tensor::set_integer(int64_t index, int64_t value) {
  with_elements(dtype_, data_.get(), [&](auto* elements) { store_integer(elements[index], value, dtype_); });
}

std::vector<double> Tensor::reals() const {
  std::vector<double> values(size_);
  with_elements(dtype_, data_.get(), [&](auto* elements) {
    for (size_t index = 0; index < values.size(); ++index) values[index] = static_cast<double>(elements[index]);
  });
  return values;
}

Ints Tensor::integers() const {
  Ints values(size_);
  with_elements(dtype_, data_.get(), [&](auto* elements) {
    for (size_t index = 0; index < values.size(); ++index) values[index] = to_integer(elements[index]);
  });
  return values;
}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size_) fail("cannot reshape {} to {}", to_string(shape_), to_string(shape));
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

void Tensor::expect_element_size(size_t size) const {
  if (size != static_cast<size_t>(byte_size(dtype_))) {
    fail("a tensor of {} was read as {}-byte elements", to_string(dtype_), size);
  }
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.dtype_ != b.dtype_ || a.shape_ != b.shape_) return false;
  return a.data_ == b.data_ || a.byte_count() == 0 || std::memcmp(a.data_.get(), b.data_.get(), a.byte_count()) == 0;
}

}  // namespace quantiler
