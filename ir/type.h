#pragma once

#include <quantiler/ir/affine_type.h>
#include <quantiler/ir/dim.h>

#include <memory>
#include <optional>
#include <vector>

namespace quantiler {

/// An element type, a shape, and for a quantized tensor what its integers stand for.
class TensorType {
 public:
  /// Unknown elements and unknown rank.
  TensorType() = default;
  /// Fails on a negative extent and past the size limits.
  TensorType(DType dtype, Shape shape);
  /// Extents may be symbols or unknown.
  static TensorType symbolic(DType dtype, Dims dims);
  static TensorType unranked(DType dtype);

  DType dtype() const { return dtype_; }
  bool is_ranked() const { return ranked_; }
  bool is_static() const { return ranked_ && symbolic_.empty(); }
  /// These three fail on an unknown rank.
  int rank() const;
  Dim dim(int64_t axis) const;  ///< A negative axis counts from the end.
  Dims dims() const;
  /// These three fail unless every extent is a number.
  const Shape& shape() const;
  int64_t size() const;
  int64_t bytes() const { return size() * byte_size(dtype_); }

  const std::optional<TensorAffineType>& affine() const { return affine_; }
  /// The zero point that all elements share, which is 0 without an affine type.
  int64_t zero_point() const { return affine_ ? affine_->zero_point() : 0; }

  /// The same shape with other elements, and no affine type.
  TensorType with_dtype(DType dtype) const;
  /// The same elements in another shape, and no affine type.
  TensorType with_dims(Dims dims) const { return symbolic(dtype_, std::move(dims)); }
  /// Takes the affine type's storage as dtype. Fails if its axis or its number of scales does not fit the shape.
  TensorType with_affine(std::optional<TensorAffineType> affine) const;

  bool operator==(const TensorType&) const = default;

 private:
  DType dtype_ = DType::unknown;
  bool ranked_ = false;
  Shape shape_;    // Used when every extent is a number,
  Dims symbolic_;  // and this otherwise.
  std::optional<TensorAffineType> affine_;
};

/// The type of a value: one tensor, or a flat tuple of tensors. Immutable, and cheap to copy.
class Type {
 public:
  Type() : Type(TensorType()) {}
  Type(TensorType tensor);
  static Type tuple(std::vector<TensorType> elements);

  bool is_tuple() const { return is_tuple_; }
  /// Fails on a tuple.
  const TensorType& tensor() const;
  /// A tuple's elements, or the one tensor.
  const std::vector<TensorType>& elements() const { return *elements_; }
  /// Set for a tuple whose elements are all quantized.
  std::optional<TupleAffineType> tuple_affine() const;

  friend bool operator==(const Type& a, const Type& b);

 private:
  std::shared_ptr<const std::vector<TensorType>> elements_;
  bool is_tuple_ = false;
};

/// For messages: "i8[1,N]{scale=0.5, zero_point=3}".
std::string to_string(const TensorType& type);
std::string to_string(const Type& type);

}  // namespace quantiler
