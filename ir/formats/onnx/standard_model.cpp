#include <quantiler/ir/declared_parameters.h>
#include <quantiler/ir/formats/onnx/read.h>
#include <quantiler/ir/formats/onnx/schema.h>
#include <quantiler/ir/formats/onnx/standard_model.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/state.h>

namespace quantiler::onnx {
namespace {

constexpr ModelField model_doc_string{6};

std::string standard_fields(std::string_view model) {
  std::string kept;
  append_field(kept, ModelField::producer_name, "quantiler");
  for (FieldReader reader(model); reader.next();) {
    const auto field = reader.field<ModelField>();
    if (field == model_doc_string || field == ModelField::metadata_props) kept += reader.serialized();
  }
  return kept;
}

}  // namespace

Graph without_source_dialect(const Graph& graph) {
  Graph result;
  result.metadata() = graph.metadata();
  result.metadata()[model_metadata_key] = standard_fields(result.metadata()[model_metadata_key]);
  auto port = graph.inputs().begin();
  for (const Value value : graph.values()) {
    Node node = graph[value];
    Location::Place place = node.location.place();
    place.op.clear();
    if (node.location.is_known()) node.location = Location(std::move(place));
    if (port != graph.inputs().end() && port->value == value) {
      add_input_copy(result, (port++)->name, node);
    } else {
      result.add_copy(node, node.operands);
    }
  }
  for (const Port& output : graph.outputs()) result.add_output(output.name, output.value);
  for (const Port& input : graph.inputs()) forget_state(result, input.name);
  return result;
}

}  // namespace quantiler::onnx
