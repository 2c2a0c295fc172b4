// The explicit-state random ops. No other runtime could make sense of a bad one, so it is an error rather than an
// opaque node.
#include <quantiler/ir/formats/onnx/import/importers.h>
#include <quantiler/ir/ops/random/philox.h>
#include <quantiler/ir/ops/random/threefry.h>

#include <numeric>

namespace quantiler::onnx {
namespace {

constexpr int64_t most_jax_children = 1 << 20;

Shape shape_attribute(NodeImport& node) {
  if (!node.has("shape")) fail("the attribute shape is missing");
  return draw_type(DType::u8, node.integers("shape")).shape();
}

void emit_or_fail(NodeImport& node, const Op& op, Values operands) {
  try {
    node.emit(op, std::move(operands));
  } catch (const Unsupported& refusal) {
    fail("{}", refusal.what());
  }
}

void import_philox_uniform(NodeImport& node) {
  PhiloxUniform op;
  op.shape = shape_attribute(node);
  op.rounds = node.integer("rounds", op.rounds);
  op.dtype = node.dtype("dtype", op.dtype);
  op.check_attributes();
  emit_or_fail(node, op, {node.input(0), node.input(1), node.input(2)});
}

template <ThreefryKind kind>
void import_threefry(NodeImport& node) {
  Threefry op(kind);
  const std::string_view generator = node.text("generator", "tvm");
  if (generator != "tvm" && generator != "threefry") fail("generator is '{}'; it must be tvm or threefry", generator);
  op.generator = generator == "tvm" ? GeneratorKind::tvm : GeneratorKind::threefry;
  if (kind != ThreefryKind::split) op.shape = shape_attribute(node);
  emit_or_fail(node, op, node.inputs());
}

GeneratorKind jax_kind(NodeImport& node) {
  return node.flag("partitionable", true) ? GeneratorKind::jax : GeneratorKind::jax_legacy;
}

void emit_jax_bits(NodeImport& node, Shape shape) {
  RandomBits op;
  op.generator.kind = jax_kind(node);
  op.shape = std::move(shape);
  emit_or_fail(node, op, node.inputs());
}

void import_jax_uniform(NodeImport& node) {
  RandomValues op;
  op.generator.kind = jax_kind(node);
  op.shape = shape_attribute(node);
  emit_or_fail(node, op, node.inputs());
}

void import_jax_split(NodeImport& node) {
  const int64_t count = node.integer("count", 2);
  if (count < 1 || count > most_jax_children) fail("count is {}; it must lie in [1, {}]", count, most_jax_children);
  if (jax_kind(node) == GeneratorKind::jax_legacy) return emit_jax_bits(node, {count, 2});
  Ints children(count);
  std::iota(children.begin(), children.end(), 0);
  const Value data = node.add_constant(Tensor::from_integers(DType::u32, {count}, children));
  emit_or_fail(node, JaxFoldIn(), {node.input(0), data});
}

}  // namespace

void add_random_importers(Importers& table) {
  table.add(quantiler_domain, "PhiloxUniform", import_philox_uniform);
  table.add(quantiler_domain, "ThreefrySplit", import_threefry<ThreefryKind::split>);
  table.add(quantiler_domain, "ThreefryGenerate", import_threefry<ThreefryKind::generate>);
  table.add(quantiler_domain, "ThreefryUniform", import_threefry<ThreefryKind::uniform>);
  table.add(quantiler_domain, "ThreefryNormal", import_threefry<ThreefryKind::normal>);
  table.add(quantiler_domain, "JaxBits", [](NodeImport& node) { emit_jax_bits(node, shape_attribute(node)); });
  table.add(quantiler_domain, "JaxUniform", import_jax_uniform);
  table.add(quantiler_domain, "JaxSplit", import_jax_split);
  table.add(quantiler_domain, "JaxFoldIn", [](NodeImport& node) { emit_or_fail(node, JaxFoldIn(), node.inputs()); });
}

}  // namespace quantiler::onnx
