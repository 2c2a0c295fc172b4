#include <quantiler/ir/attributes.h>
#include <quantiler/ir/declared_parameters.h>
#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/hasher.h>
#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/movement.h>
#include <quantiler/ir/ops/random/stream.h>
#include <quantiler/ir/ops/structure.h>

#include <set>

namespace quantiler {
namespace {

// Odd, so that no two seeds give one key.
constexpr uint64_t seed_spreader = 0xD1342543DE82EF95;

using Streams = std::map<Value, Stream>;

/// Every node keeps its number.
Graph with_streams(Graph graph, const Streams& streams) {
  if (streams.empty()) return graph;
  Graph result;
  result.metadata() = graph.metadata();
  auto input = graph.inputs().begin();
  for (const Value value : graph.values()) {
    Node node = graph[value];
    if (input != graph.inputs().end() && input->value == value) {
      add_input_copy(result, (input++)->name, node);
      continue;
    }
    if (const auto entry = streams.find(value); entry != streams.end()) {
      const std::shared_ptr<Op> op = node.op->clone();
      dynamic_cast<Streamed&>(*op).stream = entry->second;
      node.op = op;
    }
    result.add_copy(node, node.operands);
  }
  for (const Port& output : graph.outputs()) result.add_output(output.name, output.value);
  return result;
}

/// The draws as a depth-first walk from the outputs finishes them, and then the dead ones.
Values draws_in_order(const Graph& graph) {
  Values roots;
  for (const Port& output : graph.outputs()) roots.push_back(output.value);
  std::ranges::copy(graph.values(), std::back_inserter(roots));
  Values draws;
  std::vector<bool> is_seen(graph.size());
  std::vector<std::pair<Value, size_t>> path;
  const auto enter = [&](Value value) {
    if (!is_seen[value.index]) path.emplace_back(value, 0);
    is_seen[value.index] = true;
  };
  for (const Value root : roots) {
    for (enter(root); !path.empty();) {
      auto& [value, next] = path.back();
      if (next < graph[value].operands.size()) {
        enter(graph[value].operands[next++]);
        continue;
      }
      if (stream_of(graph, value) != nullptr) draws.push_back(value);
      path.pop_back();
    }
  }
  return draws;
}

/// By value: whether it reaches a channels-first convolution with its axes as they are.
std::vector<bool> feeds_convolution(const Graph& graph) {
  std::vector<bool> feeds(graph.size());
  for (uint32_t index = graph.size(); index-- > 0;) {
    const Node& node = graph[{index}];
    const auto* conv = node.op->as<Conv>();
    const bool keeps_axes =
        node.op->role() == Role::elementwise || node.op->role() == Role::draw || node.op->as<Get>() != nullptr;
    if (conv != nullptr ? conv->layout == Layout::channels_first : feeds[index] && keeps_axes) {
      for (const Value operand : node.operands) feeds[operand.index] = true;
    }
  }
  return feeds;
}

/// Symbolic extents count alike, since their names are the file's choice.
Digest signature(const Graph& graph, Value value) {
  Hasher hasher;
  hasher.add(graph.op(value).name());
  for (const Attribute& attribute : attributes_of(graph.op(value))) {
    if (const auto* number = std::get_if<double>(&attribute.value)) hasher.add(canonical_bits(*number));
  }
  const TensorType& type = graph[value].type.elements().front();
  hasher.add(to_string(type.dtype()));
  if (type.is_static()) hasher.add(to_string(type.shape()));
  return hasher.finish();
}

}  // namespace

uint64_t Stream::key(uint64_t global_seed) const {
  return static_cast<uint64_t>(under_seed(global_seed).id) ^ Hasher().add(canonical_bits(seed)).finish().low;
}

Stream Stream::under_seed(uint64_t global_seed) const {
  Stream moved = *this;
  moved.id ^= static_cast<int64_t>(global_seed * seed_spreader);
  return moved;
}

Tensors Stream::state(Draw draw) const {
  const auto word = [](uint64_t value) { return Tensor::from_integers(DType::u64, {}, {static_cast<int64_t>(value)}); };
  return {word(key(draw.seed)), word(0), word(fixed ? 0 : draw.run)};
}

Ints Stream::axis_order(int rank) const {
  Ints order = identity_permutation(rank);
  if (channels_last && rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Shape Stream::generated_shape(const Shape& shape) const {
  return permute(shape, axis_order(static_cast<int>(shape.size())));
}

Tensor Stream::arranged(const Tensor& generated) const {
  const Ints order = axis_order(generated.rank());
  return std::ranges::is_sorted(order) ? generated : evaluate_op(Transpose(inverse_permutation(order)), {generated});
}

void Stream::fields(Fields& field) {
  field("seed", seed);
  field("stream", id);
  field("fixed", fixed);
  field("channels_last", channels_last);
}

const Stream* stream_of(const Graph& graph, Value value) {
  const Streamed* op = graph.op(value).role() == Role::draw ? graph.op_as<Streamed>(value) : nullptr;
  return op != nullptr ? &op->stream : nullptr;
}

Graph assign_streams(Graph graph) {
  if (std::ranges::none_of(graph.values(), [&](Value value) { return stream_of(graph, value) != nullptr; })) {
    return graph;
  }
  std::set<int64_t> taken{0};
  Values open;
  for (const Value value : draws_in_order(graph)) {
    if (!taken.insert(stream_of(graph, value)->id).second) open.push_back(value);
  }
  const std::vector<bool> feeds = feeds_convolution(graph);
  std::map<Digest, uint64_t> twins;
  Streams streams;
  for (const Value value : open) {
    const Digest kind = signature(graph, value);
    Stream stream = *stream_of(graph, value);
    do {
      // 53 bits, which any reader of JSON keeps.
      stream.id = static_cast<int64_t>(Hasher().add(kind).add(twins[kind]++).finish().low >> 11);
    } while (!taken.insert(stream.id).second);
    stream.channels_last = stream.channels_last || feeds[value.index];
    streams.emplace(value, stream);
  }
  return with_streams(std::move(graph), streams);
}

Graph with_seed(Graph graph, uint64_t seed, bool fixed) {
  graph = assign_streams(std::move(graph));
  Streams streams;
  for (const Value value : graph.values()) {
    const Stream* stream = stream_of(graph, value);
    if (stream == nullptr) continue;
    streams[value] = stream->under_seed(seed);
    streams[value].fixed = stream->fixed || fixed;
  }
  return with_streams(std::move(graph), streams);
}

}  // namespace quantiler
