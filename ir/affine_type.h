#pragma once

#include <quantiler/ir/dtype.h>
#include <quantiler/ir/location.h>
#include <quantiler/ir/shape.h>
#include <quantiler/ir/value.h>

#include <memory>
#include <optional>
#include <vector>

namespace quantiler {

/// Says that a stored integer q stands for (q - zero_point) * scale. Immutable, and cheap to copy.
///
/// Construction fails unless the storage is an integer type of 4 to 32 bits (or the accumulator i48), each scale is
/// finite and not zero, and each zero point fits the storage. A single zero point serves all scales.
class TensorAffineType {
 public:
  /// i8 with scale 1 and zero point 0.
  TensorAffineType();
  static TensorAffineType per_tensor(DType storage, float scale, int64_t zero_point = 0);
  static TensorAffineType per_axis(DType storage, std::vector<float> scales, Ints zero_points, int axis);
  /// `block` neighbours along `axis` share a scale. `grid` is the tensor's shape with that axis counted in blocks.
  static TensorAffineType blocked(DType storage, std::vector<float> scales, Ints zero_points, int axis, int64_t block,
                                  Shape grid);
  /// The parameters are values of the graph, known only when it runs.
  static TensorAffineType dynamic(DType storage, Value scale, std::optional<Value> zero_point,
                                  std::optional<int> axis = std::nullopt, int64_t block = 0);

  DType storage() const;
  std::optional<int> axis() const;  ///< Never negative.
  int64_t block() const;            ///< 0 unless blocked.
  const Shape& grid() const;        ///< The shape of the parameters: [], [channels], or that of `blocked`.
  bool is_per_tensor() const { return !axis() && !is_dynamic(); }
  bool is_dynamic() const { return scale_value().has_value(); }

  /// One for each cell of the grid. Empty if dynamic.
  const std::vector<float>& scales() const;
  const Ints& zero_points() const;
  /// The one value that all cells share. Fails if they differ.
  float scale() const;
  int64_t zero_point() const;
  bool has_one_scale() const;
  bool has_one_zero_point() const;
  /// The parameters of a dynamic type.
  std::optional<Value> scale_value() const;
  std::optional<Value> zero_point_value() const;

  /// The cell of the grid for the element at a flat row-major `index` of a tensor.
  size_t cell_of(int64_t index, const Shape& shape) const;

  /// The same granularity with other parameters.
  TensorAffineType with_parameters(DType storage, std::vector<float> scales, Ints zero_points) const;
  /// Only for a type that has an axis and no blocks.
  TensorAffineType with_axis(int axis) const;
  /// Per tensor if all cells agree, and unchanged otherwise.
  TensorAffineType collapsed() const;

  /// Where the type was stated, for messages.
  const Location& location() const { return location_; }
  TensorAffineType with_location(Location location) const;

  /// Structural: scales compare by their bits, and nothing is normalised.
  friend bool operator==(const TensorAffineType& a, const TensorAffineType& b);

 private:
  struct Parameters;
  explicit TensorAffineType(Parameters parameters);

  std::shared_ptr<const Parameters> parameters_;
  Location location_;
};

/// The affine types of a value with several results, in order.
class TupleAffineType {
 public:
  explicit TupleAffineType(std::vector<TensorAffineType> types, Location location = {})
      : types_(std::move(types)), location_(std::move(location)) {}

  const std::vector<TensorAffineType>& types() const { return types_; }
  /// Fails past the end.
  const TensorAffineType& project(int64_t index) const;
  const Location& location() const { return location_; }

  friend bool operator==(const TupleAffineType& a, const TupleAffineType& b) { return a.types_ == b.types_; }

 private:
  std::vector<TensorAffineType> types_;
  Location location_;
};

/// Whether each code means the same under both. Unlike ==, equal scales along an axis match one scale for all.
bool same_quantization(const TensorAffineType& a, const TensorAffineType& b);

/// For messages, with long lists cut short: "i8{scale=0.5, zero_point=3}".
std::string to_string(const TensorAffineType& type);

}  // namespace quantiler
