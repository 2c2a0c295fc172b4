#include <quantiler/backends/tosa/export.h>
#include <quantiler/backends/tosa/exporters.h>
#include <quantiler/backends/tosa/file.h>
#include <quantiler/backends/tosa/limits.h>
#include <quantiler/ir/ops/integer.h>
#include <quantiler/ir/ops/random/philox.h>
#include <quantiler/ir/ops/random/random_values.h>
#include <quantiler/ir/ops/structure.h>

namespace quantiler {
namespace tosa {
namespace {

constexpr std::string_view stays_float =
    "TOSA's integer profile has no floats but at the edges; compiling with calibration data would work "
    "(--calibrate), if the op has an integer form";

class Translator {
 public:
  Translator(const Graph& graph, Builder& builder)
      : graph_(graph), builder_(builder), ranges_(graph), carried_(graph.size()) {
    for (const Port& input : graph.inputs()) input_names_[input.value] = input.name;
  }

  Interface run() {
    for (const Value value : graph_.values()) at(value, [&] { add_node(value); });
    for (const Port& output : graph_.outputs()) at(output.value, [&] { add_output(output); });

    const std::vector<bool> needed = builder_.needed();
    std::erase_if(interface_.inputs, [&](const Edge& edge) { return !needed[edge.term.index]; });
    for (size_t index = 0; index < needed.size(); ++index) {
      if (!needed[index]) continue;
      const Operator& op = builder_.operators()[index];
      at({op.source}, [&] { check_limits(builder_, op); });
      for (const std::string_view extension : extensions_of(builder_, op)) interface_.extensions.insert(extension);
    }
    return std::move(interface_);
  }

 private:
  template <typename Work>
  void at(Value value, const Work& work) {
    builder_.set_source(value.index);
    in_context([&] { return describe(graph_, value); }, work);
  }

  Value behind_aliases(Value value) const {
    while (is_alias(graph_.op(value))) value = graph_.operand(value, 0);
    return value;
  }

  void add_node(Value value) {
    const Op& op = graph_.op(value);
    const Type& type = graph_[value].type;
    const auto is_real = [](const TensorType& element) { return is_float(element.dtype()); };
    if (std::ranges::any_of(type.elements(), is_real)) {
      // Whatever reads such a value decides whether it lies at an edge.
      if (op.role() == Role::leaf || is_alias(op) || op.as<Dequantize>() != nullptr) return;
      // The exporter of a draw refuses floats with advice of its own.
      if (!type.is_tuple() && (op.as<RandomValues>() != nullptr || op.as<PhiloxUniform>() != nullptr)) exported(value);
      fail("it runs in float, and {}", stays_float);
    }
    if (type.is_tuple()) fail("TOSA's integer profile has no operator for it");
    if (type.tensor().affine() && type.tensor().affine()->is_dynamic()) {
      fail("its scales are computed as it runs, and TOSA's are constant; calibration data would work (--calibrate)");
    }
    carried_[value.index] = tightened(exported(value), value);
  }

  Carried exported(Value value) {
    const Op& op = graph_.op(value);
    const TensorType& type = graph_.type(value);
    if (const Tensor* constant = graph_.constant(value)) return carried_constant(builder_, *constant);
    if (op.as<Input>() != nullptr)
      return add_input({.port = input_names_.at(value), .port_dtype = type.dtype(), .codes = type});
    if (op.as<RunIndex>() != nullptr) {
      if (!run_index_) run_index_ = add_input({.port_dtype = DType::u64, .codes = TensorType(DType::u64, {1})});
      return reshape(*run_index_, type.shape());
    }
    if (const auto* quantize = op.as<Quantize>()) return add_quantized_input(value, quantize->ties);
    if (type.size() == 0) return carried_constant(builder_, Tensor(type.dtype(), type.shape()));

    Site site{builder_, graph_, ranges_, value, {}};
    const bool takes_i48 = is_alias(op) || op.as<Rescale>() != nullptr || op.role() == Role::contraction;
    for (const Value operand : graph_[value].operands) {
      const std::optional<Carried>& carried = carried_[operand.index];
      if (!carried) fail("it reads floats, and {}", stays_float);
      site.operands.push_back(takes_i48 ? *carried : without_i48(*carried));
    }
    if (is_alias(op)) return reshape(site[0], type.shape());
    const Exporters::Exporter* exporter = exporters_.find(op);
    if (exporter == nullptr) fail("TOSA's integer profile has no operator for it");
    return (*exporter)(site);
  }

  static Carried without_i48(const Carried& x) {
    return x.low.dtype == DType::i48 && x.low.bounds.fits(DType::i32) ? cast(x.low, DType::i32) : x;
  }

  Carried tightened(Carried x, Value value) {
    const Interval range = ranges_.of(value);
    const Bounds room = Bounds::of(x.low.dtype);
    if (!Interval{static_cast<double>(room.min), static_cast<double>(room.max)}.contains(range)) return x;
    return x.low.within({static_cast<int64_t>(range.min), static_cast<int64_t>(range.max)});
  }

  Carried add_input(Edge edge) {
    const std::string name = edge.port.empty() ? "run_index" : edge.port;
    const auto add = [&](const std::string& wanted, Edge::Word word) {
      edge.term = builder_.input(wanted, carrier_of(edge.codes.dtype()), edge.codes.shape());
      edge.name = builder_.operators()[edge.term.index].name;
      edge.word = word;
      interface_.inputs.push_back(edge);
      return edge.term;
    };
    if (bit_width(edge.codes.dtype()) < 64) return add(name, Edge::Word::all);
    const Term low = add(name, Edge::Word::low);
    return {low, add(name + ".high", Edge::Word::high)};
  }

  /// Codes keep the shape of the program's port, unless their scales lie along an axis of their own shape.
  static TensorType at_port(const TensorType& codes, const TensorType& port) {
    return codes.affine() && codes.affine()->axis() ? codes : port.with_affine(codes.affine());
  }

  Carried add_quantized_input(Value value, Ties ties) {
    const Value source = behind_aliases(graph_.operand(value, 0));
    if (graph_.op_as<Input>(source) == nullptr) fail("it quantizes floats that are no input, and {}", stays_float);
    const TensorType& port = graph_.type(source);
    const TensorType& codes = graph_.type(value);
    return reshape(
        add_input(
            {.port = input_names_.at(source), .port_dtype = port.dtype(), .codes = at_port(codes, port), .ties = ties}),
        codes.shape());
  }

  void add_output(const Port& output) {
    const TensorType& port = graph_.type(output.value);
    Edge edge{.port = output.name, .port_dtype = port.dtype(), .codes = port};
    Value codes = output.value;
    if (is_float(port.dtype())) {
      const Value source = behind_aliases(output.value);
      if (graph_.op_as<Dequantize>(source) == nullptr)
        fail("the output '{}' has no codes, and {}", output.name, stays_float);
      codes = graph_.operand(source, 0);
      edge.codes = at_port(graph_.type(codes), port);
    }
    const Carried words = reshape(without_i48(carried_[codes.index].value_or(Carried())), edge.codes.shape());
    const auto add = [&](const std::string& wanted, const Term& term, Edge::Word word) {
      edge.name = builder_.output(wanted, term);
      edge.term = term;
      edge.word = word;
      interface_.outputs.push_back(edge);
    };
    add(output.name, words.low, words.high ? Edge::Word::low : Edge::Word::all);
    if (words.high) add(output.name + ".high", *words.high, Edge::Word::high);
  }

  const Graph& graph_;
  Builder& builder_;
  RangeAnalysis ranges_;
  const Exporters exporters_ = all_exporters();
  std::vector<std::optional<Carried>> carried_;  // Empty for floats.
  std::map<Value, std::string> input_names_;
  std::optional<Carried> run_index_;
  Interface interface_;
};

}  // namespace

Interface translate(const Graph& graph, Builder& builder) { return Translator(graph, builder).run(); }

}  // namespace tosa

Exported export_tosa(const Graph& graph, std::string_view target, const std::string& name) {
  tosa::Builder builder(target.starts_with("ethos-u55") || target.starts_with("ethos-u65"));
  const tosa::Interface interface = tosa::translate(graph, builder);
  return {.files = {{name, tosa::file_bytes(builder)}, {name + ".json", tosa::json_of(interface)}},
          .notes = tosa::notes_of(interface)};
}

}  // namespace quantiler
