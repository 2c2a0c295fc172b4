#include <quantiler/ir/formats/tflite/operators.h>
#include <quantiler/ir/size_limits.h>

namespace quantiler::tflite {

std::string Operator::name() const {
  return is("CUSTOM") && !custom_name.empty() ? std::string(custom_name) : builtin_name(code);
}

std::vector<Operator> read_operators(const FlatTable& model, const FlatTable& subgraph) {
  const std::vector<FlatTable> codes = model.tables(model_slot::operator_codes);
  const std::vector<FlatTable> tables = subgraph.tables(subgraph_slot::operators);
  if (std::ssize(tables) > limits::nodes) fail("has {} operators; the limit is {}", tables.size(), limits::nodes);
  std::vector<Operator> operators;
  for (const FlatTable& table : tables) {
    const auto index = table.scalar<uint32_t>(operator_slot::code);
    if (index >= codes.size()) fail("refers to operator code {}, but there are {}", index, codes.size());
    // Codes outgrew their first field, which old files alone fill.
    const auto code = std::max<int32_t>(codes[index].scalar<int8_t>(code_slot::small_builtin),
                                        codes[index].scalar<int32_t>(code_slot::builtin));
    operators.push_back({table, code, codes[index].string(code_slot::custom)});
  }
  return operators;
}

std::map<int64_t, VariableName> variable_handles(const std::vector<Operator>& operators) {
  constexpr int container_slot = 0;
  constexpr int name_slot = 1;
  constexpr size_t longest_name = 4096;
  std::map<int64_t, VariableName> handles;
  for (const Operator& op : operators) {
    if (!op.is("VAR_HANDLE")) continue;
    const FlatTable options = op.table.table(operator_slot::options);
    const VariableName name{options.string(container_slot), options.string(name_slot)};
    if (name.first.size() + name.second.size() > longest_name) {
      fail("has a variable with a name of over {} bytes; a shorter one would work", longest_name);
    }
    for (const int64_t tensor : op.outputs()) handles[tensor] = name;
  }
  return handles;
}

std::vector<Operator> needed_for(Ints wanted, const std::vector<Operator>& operators, const TensorTable& tensors) {
  // One of a variable's handles stands for them all.
  const std::map<int64_t, VariableName> handles = variable_handles(operators);
  std::map<VariableName, int64_t> first_handles;
  for (const auto& [tensor, name] : handles) first_handles.emplace(name, tensor);
  const auto storage_of = [&](int64_t tensor) {
    return handles.contains(tensor) ? first_handles.at(handles.at(tensor)) : tensor;
  };

  std::map<int64_t, std::vector<size_t>> writers;
  for (size_t position = 0; position < operators.size(); ++position) {
    const Operator& op = operators[position];
    for (const int64_t tensor : op.outputs()) writers[storage_of(tensor)].push_back(position);
    if (op.is("READ_VARIABLE")) continue;
    for (const int64_t tensor : op.inputs()) {
      const bool may_change = handles.contains(tensor) || (tensor >= 0 && tensors.is_variable(tensor));
      if (may_change) writers[storage_of(tensor)].push_back(position);
    }
  }

  std::vector<bool> is_needed(operators.size());
  while (!wanted.empty()) {
    const auto entry = writers.extract(storage_of(wanted.back()));
    wanted.pop_back();
    if (entry.empty()) continue;
    for (const size_t position : entry.mapped()) {
      if (!is_needed[position]) std::ranges::copy(operators[position].inputs(), std::back_inserter(wanted));
      is_needed[position] = true;
    }
  }
  std::vector<Operator> needed;
  for (size_t position = 0; position < operators.size(); ++position) {
    if (is_needed[position] || operators[position].is("CALL_ONCE")) needed.push_back(operators[position]);
  }
  return needed;
}

}  // namespace quantiler::tflite
