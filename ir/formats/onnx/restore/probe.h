#pragma once

#include <quantiler/ir/graph.h>

namespace quantiler::onnx {

/// Looks down from a node towards its operands. Once a step finds nothing, so does every later one.
class Probe {
 public:
  Probe() = default;
  Probe(const Graph& graph, Value value) : graph_(&graph), value_(value) {}

  explicit operator bool() const { return graph_ != nullptr; }
  /// False if either has found nothing.
  bool is_same(const Probe& other) const { return *this && other && value_ == other.value_; }

  /// This node, if it has the op.
  Probe as(std::string_view op) const { return *this && graph_->op(value_).name() == op ? *this : Probe(); }
  Probe operator[](size_t operand) const {
    return operand < operand_count() ? Probe(*graph_, graph_->operand(value_, operand)) : Probe();
  }
  /// Operand 0 if the node has the op, and else this node.
  Probe past(std::string_view op) const { return as(op) ? (*this)[0] : *this; }
  size_t operand_count() const { return *this ? (*graph_)[value_].operands.size() : 0; }

  /// These two are null if the node is something else.
  template <typename T>
  const T* op() const {
    return *this ? graph_->op_as<T>(value_) : nullptr;
  }
  const Tensor* constant() const { return *this ? graph_->constant(value_) : nullptr; }
  /// The value of a constant of rank 0, if an f32 attribute can hold it.
  std::optional<double> scalar() const {
    const Tensor* tensor = constant();
    if (!tensor || tensor->rank() != 0 || static_cast<float>(tensor->real(0)) != tensor->real(0)) return std::nullopt;
    return tensor->real(0);
  }
  /// x, if the node is x * x.
  Probe squared() const { return as("mul")[0].is_same((*this)[1]) ? (*this)[0] : Probe(); }
  bool has_rank(int least, int most) const {
    return *this && type().is_ranked() && type().rank() >= least && type().rank() <= most;
  }

  /// These two are only for a probe that has found something.
  Value value() const { return value_; }
  const TensorType& type() const { return graph_->type(value_); }

 private:
  const Graph* graph_ = nullptr;
  Value value_;
};

}  // namespace quantiler::onnx
