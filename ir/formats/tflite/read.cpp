#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/stored.h>
#include <quantiler/ir/formats/tflite/importers.h>
#include <quantiler/ir/formats/tflite/read.h>
#include <quantiler/ir/formats/tflite/resources.h>
#include <quantiler/ir/state.h>

#include <set>

namespace quantiler {
namespace tflite {
namespace {

std::string_view remedy_for(const Operator& op) {
  if (op.is("CUSTOM")) {
    return "is a custom op; convert the model with builtin ops only, or cut it before this op (--cut-at)";
  }
  for (const std::string_view name : {"IF", "WHILE", "CALL", "STABLEHLO_WHILE", "STABLEHLO_CASE"}) {
    if (op.is(name))
      return "is control flow; unroll it before converting, or use the fused UNIDIRECTIONAL_SEQUENCE_LSTM";
  }
  return "is not supported; docs/tflite.md lists the ops that are";
}

/// Reads one subgraph: the first, or the one that its CALL_ONCE runs.
class SubgraphReader {
 public:
  SubgraphReader(const MappedFile& file, const FlatTable& model, int64_t index, std::shared_ptr<const std::string> name)
      : file_(file),
        name_(std::move(name)),
        model_(model),
        subgraph_(subgraph_at(model, index)),
        tensors_(graph_, file, model, subgraph_, Location({.file = name_})) {}

  Graph read(const TfliteOptions& options) {
    for (const int64_t index : subgraph_.integers(subgraph_slot::inputs)) tensors_.add_input(index);
    const Ints outputs = options.outputs.empty() ? subgraph_.integers(subgraph_slot::outputs) : named(options.outputs);
    std::vector<Operator> operators = read_operators(model_, subgraph_);
    if (!options.outputs.empty()) operators = needed_for(outputs, operators, tensors_);
    const Ints variables = options.keep_variables ? keep_variables(operators) : Ints();
    Resources resources(graph_, operators, Runs::repeatedly, Location({.file = name_}));
    for (const Operator& op : operators) {
      if (op.is("CALL_ONCE")) {
        in_context([&] { return op.name(); }, [&] { resources.initialize(called_by(op).initial_contents()); });
      } else {
        import_operator(op, resources);
      }
    }
    if (outputs.empty()) fail("has no outputs");
    // Data files are keyed by name, so an output that is listed twice appears once.
    std::set<int64_t> listed;
    for (const int64_t index : outputs) {
      if (listed.insert(index).second) tensors_.add_output(index);
    }
    for (const int64_t index : variables) add_state(graph_, tensors_.name(index), tensors_.value(index));
    resources.add_states();
    return without_dead_nodes(graph_);
  }

 private:
  static FlatTable subgraph_at(const FlatTable& model, int64_t index) {
    const std::vector<FlatTable> subgraphs = model.tables(model_slot::subgraphs);
    if (index < 0 || index >= std::ssize(subgraphs)) fail("has no subgraph {}", index);
    return subgraphs[index];
  }

  SubgraphReader called_by(const Operator& call) const {
    constexpr int subgraph_index_slot = 0;
    return {file_, model_, call.table.table(operator_slot::options).scalar<int32_t>(subgraph_index_slot), name_};
  }

  VariableContents initial_contents() {
    const std::vector<Operator> operators = read_operators(model_, subgraph_);
    Resources resources(graph_, operators, Runs::once, Location({.file = name_}));
    for (const Operator& op : operators) import_operator(op, resources);
    for (const auto& [name, value] : resources.values())
      graph_.add_output(std::to_string(graph_.outputs().size()), value);
    const Tensors results = evaluate(without_dead_nodes(graph_), {});
    VariableContents contents;
    for (const auto& [name, value] : resources.values()) contents.emplace(name, results[contents.size()]);
    return contents;
  }

  Ints named(const std::vector<std::string>& names) const {
    std::vector<std::string> known(subgraph_.tables(subgraph_slot::tensors).size());
    for (int64_t index = 0; index < std::ssize(known); ++index) known[index] = tensors_.name(index);
    Ints indices;
    for (const std::string& name : names) {
      const auto found = std::ranges::find(known, name);
      if (found == known.end()) fail("the model has no tensor '{}'{}", name, nearest_name_hint(name, known));
      indices.push_back(found - known.begin());
    }
    return indices;
  }

  Ints keep_variables(const std::vector<Operator>& operators) {
    Ints variables;
    for (const Operator& op : operators) {
      for (const int64_t index : op.inputs()) {
        if (index < 0 || !tensors_.is_variable(index) || tensors_.is_kept(index)) continue;
        tensors_.keep(index);
        variables.push_back(index);
      }
    }
    return variables;
  }

  void import_operator(const Operator& op, Resources& resources) {
    if (op.is("VAR_HANDLE")) return;
    const Ints outputs = op.outputs();
    const Location location({.file = name_, .node = outputs.empty() ? "" : tensors_.name(outputs[0]), .op = op.name()});
    in_context([&] { return to_string(Location({.node = location.place().node, .op = location.place().op})); },
               [&] {
                 NodeImport node(graph_, tensors_, op.table, location);
                 if (op.is("READ_VARIABLE")) return resources.read(node);
                 if (op.is("ASSIGN_VARIABLE")) return resources.assign(node);
                 if (op.is("CALL_ONCE")) fail("is called by another; one CALL_ONCE in the first subgraph would work");
                 const Importer* importer = importers().find(op.code);
                 if (importer == nullptr) fail("{}", remedy_for(op));
                 (*importer)(node);
               });
  }

  MappedFile file_;
  std::shared_ptr<const std::string> name_;
  FlatTable model_;
  FlatTable subgraph_;
  Graph graph_;
  TensorTable tensors_;
};

Graph read_model(const MappedFile& file, const std::string& name, const TfliteOptions& options) {
  constexpr size_t identifier_position = 4;
  if (file.bytes.size() < identifier_position ||
      !file.text().substr(identifier_position).starts_with(file_identifier)) {
    fail("is not a TFLite model: it does not have the identifier {}", file_identifier);
  }
  const FlatTable model = FlatTable::root(file.bytes);
  if (const auto version = model.scalar<uint32_t>(model_slot::version); version != schema_version) {
    fail("has schema version {}; version {} would work", version, schema_version);
  }
  return SubgraphReader(file, model, 0, std::make_shared<const std::string>(name)).read(options);
}

}  // namespace
}  // namespace tflite

Graph read_tflite(const MappedFile& file, const std::string& name, const TfliteOptions& options) {
  return in_context([&] { return name; }, [&] { return tflite::read_model(file, name, options); });
}

Graph read_tflite(const std::filesystem::path& path) { return read_tflite(read_file(path), path.string()); }

}  // namespace quantiler
