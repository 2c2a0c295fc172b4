// How each op of an integer graph is said in TOSA.
#pragma once

#include <quantiler/analysis/ranges.h>
#include <quantiler/backends/tosa/builder.h>

#include <functional>
#include <typeindex>

namespace quantiler::tosa {

/// The TOSA dtype that holds a value's bits: u8 lies in i8, u16 in i16, u32 in i32, and 4-bit values in i8.
/// It is i32 for 64-bit integers.
DType carrier_of(DType dtype);

/// What stands for one value of the integer graph.
struct Carried {
  Term low;
  /// The upper 32 bits of an i64 or a u64. If empty, they repeat the sign bit of `low`.
  std::optional<Term> high;

  Carried() = default;
  Carried(Term low, std::optional<Term> high = std::nullopt) : low(std::move(low)), high(std::move(high)) {}

  /// `high`, or the term that it stands for.
  Term high_word() const;
};

template <typename Copy>
Carried each_word(const Carried& x, const Copy& copy) {
  return {copy(x.low), x.high ? std::optional(copy(*x.high)) : std::nullopt};
}

Carried reshape(const Carried& x, const Shape& shape);

/// Any integer or bool tensor.
Carried carried_constant(Builder& builder, const Tensor& value);
/// The values of a term that carries `dtype`, as i32. Those of u32 and of 64-bit dtypes keep their low 32 bits.
Term widened(const Term& x, DType dtype);
/// The reverse, for an i32 whose values fit `dtype`.
Term narrowed(const Term& x, DType dtype);

/// One node to export.
struct Site {
  Builder& builder;
  const Graph& graph;
  RangeAnalysis& ranges;
  Value value;
  std::vector<Carried> operands;

  const Carried& operator[](size_t index) const { return operands[index]; }
  const TensorType& type(size_t index) const { return graph.type(graph.operand(value, index)); }
  const TensorType& result() const { return graph.type(value); }
  /// Null unless the operand is a constant.
  const Tensor* constant(size_t index) const { return graph.constant(graph.operand(value, index)); }
  Interval range(size_t index) const { return ranges.of(graph.operand(value, index)); }
};

/// An exporter gives the result in its carrier and its shape, or fails with what would work. The caller then tightens
/// its bounds by range analysis, and drops the high word of values that fit i32.
class Exporters {
 public:
  using Exporter = std::function<Carried(const Site&)>;

  template <typename T>
  void add(Carried (*exporter)(const T&, const Site&)) {
    exporters_[typeid(T)] = [exporter](const Site& site) { return exporter(*site.graph.op_as<T>(site.value), site); };
  }
  /// Null if the op has none.
  const Exporter* find(const Op& op) const {
    const auto found = exporters_.find(typeid(op));
    return found == exporters_.end() ? nullptr : &found->second;
  }

 private:
  std::map<std::type_index, Exporter> exporters_;
};

void add_scaling_exporters(Exporters& exporters);
void add_summing_exporters(Exporters& exporters);
void add_reducing_exporters(Exporters& exporters);
void add_movement_exporters(Exporters& exporters);

/// Every op that has one. Aliases, inputs, constants and the run index need none.
Exporters all_exporters();

}  // namespace quantiler::tosa
