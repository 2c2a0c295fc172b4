#pragma once

#include <quantiler/ir/graph.h>
#include <quantiler/ir/ops/structure.h>

#include <cctype>

#include "support/graphs.h"
#include "support/random.h"

namespace quantiler::test {

/// Turns each input whose name starts with a capital into a random constant. Each node keeps its number.
inline Graph with_random_weights(const Graph& source, uint64_t seed) {
  Graph graph;
  graph.metadata() = source.metadata();
  for (const Value value : source.values()) {
    Node node = source[value];
    if (node.op->as<Input>() != nullptr && std::isupper(static_cast<unsigned char>(node.label.name[0])) != 0) {
      const TensorType& type = source.type(value);
      node.op = std::make_shared<Constant>(random_tensor(type, seed + value.index), type.affine());
    }
    graph.add_copy(node, node.operands);
  }
  for (const Port& output : source.outputs()) graph.add_output(output.name, output.value);
  return graph;
}

inline Graph with_random_weights(std::string_view text) { return with_random_weights(parse(text), 100); }

inline Values nodes_called(const Graph& graph, std::string_view op) {
  Values found = graph.values();
  std::erase_if(found, [&](Value value) { return graph.op(value).name() != op; });
  return found;
}

}  // namespace quantiler::test
