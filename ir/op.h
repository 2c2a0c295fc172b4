#pragma once

#include <quantiler/ir/error.h>
#include <quantiler/ir/fields.h>
#include <quantiler/ir/footprint.h>
#include <quantiler/ir/interval.h>

#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace quantiler {

class Graph;

/// What an op's rules may know about its operands.
class Operands {
 public:
  Operands(const Graph& graph, std::span<const Value> values) : graph_(graph), values_(values) {}

  size_t size() const { return values_.size(); }
  /// These four fail if there is no such operand.
  Value value(size_t index) const;
  const Type& type(size_t index) const;
  const TensorType& operator[](size_t index) const { return type(index).tensor(); }
  const Tensor* constant(size_t index) const;  ///< Null unless the operand is a constant.

  /// Fails unless there are this many operands.
  void expect(size_t count) const { expect(count, count); }
  void expect(size_t least, size_t most) const;

 private:
  const Graph& graph_;
  std::span<const Value> values_;
};

/// Which draw the random nodes make.
struct Draw {
  uint64_t seed = 0;
  uint64_t run = 0;  ///< How many runs came before this one.
};

/// One op about to be evaluated. All shapes are static.
struct Evaluation {
  std::span<const Tensor> inputs;  ///< A tuple operand gives all its elements.
  Operands operands;
  const Type& type;
  Draw draw;

  const Tensor& operator[](size_t index) const { return inputs[index]; }
  const TensorType& result() const { return type.tensor(); }
  /// Zeros of the result's type, for `evaluate` to fill in.
  Tensor blank_result() const { return {result().dtype(), result().shape()}; }
};

/// What passes may assume about an op, so that none needs a list of all ops.
enum class Role {
  other,
  leaf,         ///< An input, a constant or the run index.
  view,         ///< Gives operand 0's elements in their order: the same bytes under another type.
  movement,     ///< Each result element is a copy of an element of a data operand, or a fill value.
  selection,    ///< The same, but picked by comparing, so it commutes only with increasing functions.
  elementwise,  ///< A function of the elements at one position, with broadcasting.
  contraction,  ///< Sums products of operands 0 and 1.
  draw,         ///< Differs from run to run and from node to node: never folded, merged or duplicated.
  opaque,       ///< Of unknown meaning: never folded or merged.
};

class Op;
using OpRef = std::shared_ptr<const Op>;

/// An op with its attributes, and everything that is known about it. Derive from OpDef to add one.
class Op {
 public:
  virtual ~Op() = default;

  /// In patterns and in files. "com.example.Snake" is also the ONNX op Snake of the domain com.example.
  virtual std::string_view name() const = 0;
  virtual std::shared_ptr<Op> clone() const = 0;
  /// The same op with default attributes. Stored graphs leave those out, so a default must never change.
  virtual std::shared_ptr<Op> blank() const = 0;
  /// Shows `field` each attribute.
  virtual void fields(Fields& /*field*/) {}

  virtual Role role() const { return Role::other; }
  /// Whether its two operands can be swapped.
  virtual bool is_commutative() const { return false; }
  /// For a view, movement or selection: whether an operand supplies elements, rather than indices or a condition.
  virtual bool is_data(size_t operand) const { return operand == 0; }

  /// Checks the operands and gives the result's type, affine type included. Extents may be symbolic.
  virtual Type type(const Operands& operands) const = 0;

  /// The op's meaning. An op with a tuple type overrides evaluate_all instead.
  virtual Tensor evaluate(const Evaluation& call) const;
  virtual Tensors evaluate_all(const Evaluation& call) const { return {evaluate(call)}; }

  /// For a view, movement or selection: the affine type of result `result` if the data operands, in order, have the
  /// types `data`. Empty if no one type describes it. By default only a shared per-tensor type is carried.
  virtual std::optional<TensorAffineType> carry_forward(const Operands& operands,
                                                        std::span<const TensorAffineType> data, size_t result) const;
  /// The reverse: the type that data operand `operand` needs for the one result to have the type `result`.
  virtual std::optional<TensorAffineType> carry_backward(const Operands& operands, const TensorAffineType& result,
                                                         size_t operand) const;
  /// For a view, movement or selection: this op as it acts on codes of the result's affine type. Only an op with a
  /// real-valued attribute, such as a fill value, overrides it. Null if there is no such op.
  virtual OpRef on_codes(const TensorAffineType& /*type*/) const { return clone(); }

  /// The op' for which op(transpose(x, perm), ...) = transpose(op'(x, ...), perm), or null. That covers all operands
  /// of an elementwise op, and the data operands of any other.
  virtual OpRef before_transpose(const Ints& /*perm*/) const { return nullptr; }

  /// Bounds on the result, given bounds on each operand. By default: those of the data, for ops that only copy.
  virtual Interval range(const Operands& operands, std::span<const Interval> ranges) const;
  /// Empty if the op cannot be computed tile by tile. An elementwise op has a default.
  virtual std::optional<Footprint> footprint(const Operands& operands, const TensorType& result) const;
  /// Multiply-accumulates in one evaluation.
  virtual int64_t macs(const Operands& /*operands*/, const TensorType& /*result*/) const { return 0; }

  /// Whether the role is view, movement or selection.
  bool only_copies() const;

  /// Null if the op is not a T.
  template <typename T>
  const T* as() const {
    return dynamic_cast<const T*>(this);
  }
};

/// The base of an op T, which gives its name as `static constexpr std::string_view id`.
template <typename T>
class OpDef : public Op {
 public:
  std::string_view name() const override { return T::id; }
  std::shared_ptr<Op> clone() const override { return std::make_shared<T>(static_cast<const T&>(*this)); }
  std::shared_ptr<Op> blank() const override { return std::make_shared<T>(); }

 private:
  OpDef() = default;
  friend T;
};

}  // namespace quantiler
