#pragma once

#include <quantiler/ir/graph.h>

#include <unordered_map>

namespace quantiler::onnx {

/// Works out, on demand, the values of a growing graph that depend only on constants and on shapes.
/// Each node is evaluated at most once.
class KnownValues {
 public:
  explicit KnownValues(const Graph& graph) : graph_(graph) {}

  /// Says that a value lists these extents, as the shape of a symbolic tensor does.
  void set_extents(Value value, Dims extents);

  std::optional<Tensor> tensor(Value value);
  /// The elements of a short list of integers, some of which may be symbolic.
  std::optional<Dims> extents(Value value);
  /// The value of a short list that is taken from symbolic shapes, if no symbol is left in it.
  std::optional<Tensor> settled_extents(Value value);

 private:
  /// At most one of the two is set.
  struct Knowledge {
    std::optional<Tensors> tensors;
    std::optional<Dims> extents;
  };

  bool may_be_known(Value value);
  const Knowledge* find(Value value);
  Knowledge work_out(Value value) const;
  std::optional<Dims> listed_extents(Value value) const;
  std::optional<Dims> moved_extents(Value value) const;
  std::optional<Dims> computed_extents(Value value) const;
  std::optional<Dims> selected_extents(Value value) const;

  const Graph& graph_;
  std::vector<bool> may_be_known_;
  std::vector<bool> reads_shapes_;
  std::unordered_map<uint32_t, Knowledge> known_;
};

}  // namespace quantiler::onnx
