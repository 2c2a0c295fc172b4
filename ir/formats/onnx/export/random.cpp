#include <quantiler/ir/formats/onnx/export/exporters.h>
#include <quantiler/ir/ops/random/philox.h>
#include <quantiler/ir/ops/random/threefry.h>

namespace quantiler::onnx {
namespace {

void export_philox_uniform(NodeExport& node) {
  const auto& op = node.op<PhiloxUniform>();
  Attributes attributes;
  attributes.integers_even_if_empty("shape", op.shape).integer("rounds", op.rounds).dtype("dtype", op.dtype);
  node.emit(quantiler_domain, "PhiloxUniform", node.inputs(), attributes);
}

constexpr std::array<std::string_view, 4> threefry_types{"ThreefrySplit", "ThreefryGenerate", "ThreefryUniform",
                                                         "ThreefryNormal"};

Attributes threefry_attributes(GeneratorKind generator, const Shape* shape) {
  Attributes attributes;
  if (generator != GeneratorKind::tvm) attributes.text("generator", "threefry");
  if (shape != nullptr) attributes.integers_even_if_empty("shape", *shape);
  return attributes;
}

void export_threefry(NodeExport& node) {
  const auto& op = node.op<Threefry>();
  node.emit(quantiler_domain, threefry_types.at(static_cast<size_t>(op.kind)), node.inputs(),
            threefry_attributes(op.generator, op.kind == ThreefryKind::split ? nullptr : &op.shape));
}

/// For a node that is one result of a Threefry op.
void export_result(NodeExport& node, ThreefryKind kind, const Attributes& attributes, size_t result) {
  const Names outputs = node.fresh_names(2);
  node.add(quantiler_domain, threefry_types.at(static_cast<size_t>(kind)), node.inputs(), outputs, attributes);
  node.set_output(outputs[result]);
}

void export_threefry_next(NodeExport& node) {
  const auto& op = node.op<ThreefryNext>();
  const bool draws = op.step == ThreefryStep::draw;
  const Shape shape{op.count};
  export_result(node, draws ? ThreefryKind::generate : ThreefryKind::split,
                threefry_attributes(op.generator, draws ? &shape : nullptr), op.step == ThreefryStep::right ? 1 : 0);
}

Attributes jax_attributes(GeneratorKind generator, const Shape& shape) {
  return Attributes().integers_even_if_empty("shape", shape).flag("partitionable", generator == GeneratorKind::jax);
}

void export_bits(NodeExport& node) {
  const auto& op = node.op<RandomBits>();
  const GeneratorKind kind = op.generator.kind;
  if (kind == GeneratorKind::philox) fail("no ONNX op gives Philox's raw words");
  if (op.generator.is_splittable()) {
    export_result(node, ThreefryKind::generate, threefry_attributes(kind, &op.shape), 1);
  } else {
    node.emit(quantiler_domain, "JaxBits", node.inputs(), jax_attributes(kind, op.shape));
  }
}

void export_values(NodeExport& node) {
  const auto& op = node.op<RandomValues>();
  const GeneratorKind kind = op.generator.kind;
  const bool is_jax = kind == GeneratorKind::jax || kind == GeneratorKind::jax_legacy;
  if (!is_jax || op.distribution != Distribution::uniform || op.dtype != DType::f32 || op.scale != 1 ||
      op.offset != 0) {
    fail("no ONNX op gives these values; write the model as it was before it was compiled");
  }
  node.emit(quantiler_domain, "JaxUniform", node.inputs(), jax_attributes(kind, op.shape));
}

}  // namespace

void add_random_exporters(Exporters& table) {
  table.add(PhiloxUniform::id, export_philox_uniform);
  for (const ThreefryKind kind :
       {ThreefryKind::split, ThreefryKind::generate, ThreefryKind::uniform, ThreefryKind::normal}) {
    table.add(Threefry(kind).name(), export_threefry);
  }
  table.add(ThreefryNext::id, export_threefry_next);
  table.add(RandomBits::id, export_bits);
  table.add(RandomValues::id, export_values);
  table.add(JaxFoldIn::id, [](NodeExport& node) { node.emit(quantiler_domain, "JaxFoldIn", node.inputs()); });
}

}  // namespace quantiler::onnx
