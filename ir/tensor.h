#pragma once

#include <quantiler/ir/dtype.h>
#include <quantiler/ir/shape.h>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace quantiler {

/// A dense row-major array. Copies share their elements, so write only to a tensor that you have just made.
class Tensor {
 public:
  /// Holds nothing, and has the dtype `unknown`.
  Tensor() = default;
  /// All zeros. Fails past the size limit.
  Tensor(DType dtype, Shape shape);

  /// Refers to `bytes`, which `owner` keeps alive. Copies them if they are misaligned or have no owner.
  static Tensor from_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes,
                           std::shared_ptr<const void> owner = nullptr);
  /// These two take one value for each element, and convert it as set_real and set_integer do.
  static Tensor from_reals(DType dtype, Shape shape, const std::vector<double>& values);
  static Tensor from_integers(DType dtype, Shape shape, const Ints& values);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }  ///< In elements.

  std::span<const std::byte> bytes() const { return {data_.get(), byte_count()}; }
  std::span<std::byte> mutable_bytes() { return {const_cast<std::byte*>(data_.get()), byte_count()}; }

  /// The elements as T, which must have the element's size.
  template <typename T>
  std::span<const T> data() const {
    expect_element_size(sizeof(T));
    return {reinterpret_cast<const T*>(data_.get()), static_cast<size_t>(size_)};
  }
  template <typename T>
  std::span<T> mutable_data() {
    return {const_cast<T*>(data<T>().data()), static_cast<size_t>(size_)};
  }

  /// One element of any dtype, by a flat index, which is not checked. A u64 travels as its bit pattern in an int64_t.
  double real(int64_t index) const;
  int64_t integer(int64_t index) const;
  /// Rounds to a float type; truncates and saturates to an integer type, with 0 for NaN.
  void set_real(int64_t index, double value);
  /// Wraps to an integer type.
  void set_integer(int64_t index, int64_t value);
  std::vector<double> reals() const;
  Ints integers() const;

  /// The same elements under another shape.
  Tensor reshaped(Shape shape) const;

  /// Compares dtype, shape and bytes, so -0 differs from +0 and a NaN equals itself.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  size_t byte_count() const { return static_cast<size_t>(size_) * byte_size(dtype_); }
  void expect_element_size(size_t size) const;

  DType dtype_ = DType::unknown;
  Shape shape_;
  int64_t size_ = 0;
  std::shared_ptr<const std::byte> data_;
};

using Tensors = std::vector<Tensor>;

}  // namespace quantiler
