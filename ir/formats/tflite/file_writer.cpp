#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/tflite/file_writer.h>
#include <quantiler/ir/formats/tflite/schema.h>

#include <set>

#include <flatbuffers/flatbuffer_builder.h>

namespace quantiler::tflite {
namespace {

using flatbuffers::FlatBufferBuilder;
using Offset = flatbuffers::Offset<void>;
using Field = std::variant<int8_t, int32_t, float, Offset>;

constexpr size_t buffer_alignment = 16;

struct Builtin {
  std::string_view name;
  int32_t version;     // The one that takes int8.
  int8_t options = 0;  // Its member of the union BuiltinOptions, if it needs one.
};

// clang-format off
constexpr Builtin builtins[] = {
    {"ADD", 2, 11}, {"ASSIGN_VARIABLE", 1}, {"AVERAGE_POOL_2D", 2, 5}, {"BATCH_MATMUL", 2, 101}, {"CALL_ONCE", 1, 103},
    {"CAST", 1}, {"CONCATENATION", 2, 10}, {"CONV_2D", 3, 1}, {"DEPTHWISE_CONV_2D", 3, 2}, {"DEQUANTIZE", 2},
    {"FULLY_CONNECTED", 4, 8}, {"GATHER", 2, 23}, {"HARD_SWISH", 1}, {"LEAKY_RELU", 2, 75}, {"LOGISTIC", 2},
    {"LOG_SOFTMAX", 2}, {"MAXIMUM", 2}, {"MAX_POOL_2D", 2, 5}, {"MEAN", 2, 27}, {"MINIMUM", 2}, {"MUL", 2, 21},
    {"PAD", 2}, {"PADV2", 2}, {"PRELU", 1}, {"QUANTIZE", 1}, {"READ_VARIABLE", 1}, {"REDUCE_MAX", 2, 27},
    {"REDUCE_MIN", 2, 27}, {"RELU", 2}, {"RESHAPE", 1}, {"RESIZE_BILINEAR", 3, 15}, {"RESIZE_NEAREST_NEIGHBOR", 3, 74},
    {"SLICE", 2}, {"SOFTMAX", 2, 9}, {"STRIDED_SLICE", 2, 32}, {"SUB", 2, 28}, {"SUM", 2, 27}, {"TANH", 2},
    {"TRANSPOSE", 2}, {"TRANSPOSE_CONV", 3, 49}, {"VAR_HANDLE", 1, 111}};
// clang-format on

const Builtin& builtin_named(std::string_view name) {
  const auto* found = std::ranges::find(builtins, name, &Builtin::name);
  if (found == std::end(builtins)) fail("the TFLite op {} cannot be written", name);
  return *found;
}

Offset table(FlatBufferBuilder& builder, const std::map<int, Field>& fields) {
  const auto start = builder.StartTable();
  for (const auto& [slot, field] : fields) {
    const auto at = flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(slot));
    const auto add = [&]<typename T>(T value) {
      if constexpr (std::is_same_v<T, Offset>) {
        builder.AddOffset(at, value);
      } else {
        builder.AddElement(at, value);
      }
    };
    std::visit(add, field);
  }
  return {builder.EndTable(start)};
}

Offset int32s(FlatBufferBuilder& builder, const Ints& values) {
  return builder.CreateVector(std::vector<int32_t>(values.begin(), values.end())).Union();
}

Offset buffer_table(FlatBufferBuilder& builder, std::span<const std::byte> data) {
  builder.ForceVectorAlignment(data.size(), 1, buffer_alignment);
  const auto bytes = builder.CreateVector(reinterpret_cast<const uint8_t*>(data.data()), data.size());
  return table(builder, {{buffer_slot::data, bytes.Union()}});
}

Offset quantization_table(FlatBufferBuilder& builder, const TensorAffineType& affine) {
  return table(builder, {{quantization_slot::scales, builder.CreateVector(affine.scales()).Union()},
                         {quantization_slot::zero_points, builder.CreateVector(affine.zero_points()).Union()},
                         {quantization_slot::axis, affine.axis().value_or(0)}});
}

Offset options_table(FlatBufferBuilder& builder, const OptionValues& options) {
  const auto as_field = [&]<typename T>(const T& value) -> Field {
    if constexpr (std::is_same_v<T, std::string>) {
      return builder.CreateString(value).Union();
    } else {
      return value;
    }
  };
  std::map<int, Field> fields;
  for (int slot = 0; slot < std::ssize(options); ++slot) {
    fields[slot] = std::visit(as_field, options[slot]);
  }
  return table(builder, fields);
}

Offset code_table(FlatBufferBuilder& builder, const Builtin& builtin) {
  const int32_t code = builtin_code(builtin.name);
  return table(builder, {{code_slot::small_builtin, static_cast<int8_t>(std::min(code, INT8_MAX))},
                         {code_slot::version, builtin.version},
                         {code_slot::builtin, code}});
}

}  // namespace

/// Holds the buffers and the operator codes, which subgraphs share.
class FileWriter::Serializer {
 public:
  void add(const Subgraph& subgraph, const std::vector<std::string>& names, const std::string& title) {
    std::vector<Offset> tensors;
    tensors.reserve(names.size());
    for (const Entry& entry : subgraph.tensors) tensors.push_back(tensor_table(entry, names[tensors.size()]));
    std::vector<Offset> operators;
    operators.reserve(subgraph.operators.size());
    for (const Call& op : subgraph.operators) operators.push_back(operator_table(op));
    expect_room((tensors.size() + buffers_.size() + operators.size()) * sizeof(Offset));
    subgraphs_.push_back(table(builder_, {{subgraph_slot::tensors, builder_.CreateVector(tensors).Union()},
                                          {subgraph_slot::inputs, int32s(builder_, subgraph.inputs)},
                                          {subgraph_slot::outputs, int32s(builder_, subgraph.outputs)},
                                          {subgraph_slot::operators, builder_.CreateVector(operators).Union()},
                                          {subgraph_slot::name, builder_.CreateString(title).Union()}}));
  }

  std::string finish() {
    builder_.Finish(table(builder_, {{model_slot::version, static_cast<int32_t>(schema_version)},
                                     {model_slot::operator_codes, builder_.CreateVector(codes_).Union()},
                                     {model_slot::subgraphs, builder_.CreateVector(subgraphs_).Union()},
                                     {model_slot::buffers, builder_.CreateVector(buffers_).Union()}}),
                    std::string(file_identifier).c_str());
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  void expect_room(size_t bytes) const {
    constexpr size_t for_tables = 1 << 20;
    if (builder_.GetSize() + bytes + for_tables > largest_file) fail("takes over the 2 GB that a TFLite file holds");
  }

  Offset tensor_table(const Entry& entry, const std::string& name) {
    const auto& affine = entry.type.affine();
    const size_t scales = affine ? affine->scales().size() : 0;
    expect_room(entry.data.bytes().size() + name.size() + scales * (sizeof(float) + sizeof(int64_t)));
    const int8_t type = entry.is_handle ? resource_type : static_cast<int8_t>(element_type_code(entry.type.dtype()));
    std::map<int, Field> fields{{tensor_slot::shape, int32s(builder_, entry.type.shape())},
                                {tensor_slot::type, type},
                                {tensor_slot::buffer, 0},
                                {tensor_slot::name, builder_.CreateString(name).Union()}};
    if (affine) fields[tensor_slot::quantization] = quantization_table(builder_, *affine);
    if (entry.data.size() > 0) fields[tensor_slot::buffer] = buffer_index(entry.data.bytes());
    return table(builder_, fields);
  }

  /// Equal data is stored once, such as the weights of an unrolled layer.
  int32_t buffer_index(std::span<const std::byte> data) {
    const auto [entry, is_new] = buffer_indices_.try_emplace(MappedFile{data}.text(), buffers_.size());
    if (is_new) buffers_.push_back(buffer_table(builder_, data));
    return static_cast<int32_t>(entry->second);
  }

  Offset operator_table(const Call& op) {
    expect_room(0);
    const Builtin& builtin = builtin_named(op.builtin);
    const auto [code, is_new] = code_indices_.try_emplace(op.builtin, static_cast<int32_t>(codes_.size()));
    if (is_new) codes_.push_back(code_table(builder_, builtin));
    std::map<int, Field> fields{{operator_slot::code, code->second},
                                {operator_slot::inputs, int32s(builder_, op.inputs)},
                                {operator_slot::outputs, int32s(builder_, op.outputs)}};
    if (builtin.options != 0) {
      fields[operator_slot::options_type] = builtin.options;
      fields[operator_slot::options] = options_table(builder_, op.options);
    }
    return table(builder_, fields);
  }

  FlatBufferBuilder builder_;
  std::vector<Offset> buffers_{table(builder_, {})};  // Buffer 0 stands for no data.
  std::map<std::string_view, size_t> buffer_indices_;
  std::map<std::string, int32_t> code_indices_;
  std::vector<Offset> codes_;
  std::vector<Offset> subgraphs_;
};

int64_t FileWriter::Subgraph::add(Entry entry) {
  if (entry.type.bytes() > largest_file) {
    fail("{} is larger than the 2 GB that a TFLite tensor holds", to_string(entry.type));
  }
  tensors.push_back(std::move(entry));
  return std::ssize(tensors) - 1;
}

int64_t FileWriter::Subgraph::add_handle(const std::string& variable) {
  const int64_t handle = add({.type = {DType::i32, Shape()}, .is_handle = true});
  operators.push_back({"VAR_HANDLE", {}, {handle}, {std::string(), variable}});
  return handle;
}

std::vector<std::string> FileWriter::Subgraph::unique_names() const {
  std::set<std::string> taken{""};
  for (const Entry& entry : tensors) taken.insert(entry.port.value_or(""));
  std::vector<std::string> names;
  for (const Entry& entry : tensors) {
    std::string name = entry.port.value_or(entry.label.name);
    while (!entry.port && !taken.insert(name).second) {
      name += fmt::format("{}_{}", name.empty() ? "tensor" : "", names.size());
    }
    names.push_back(std::move(name));
  }
  return names;
}

int64_t FileWriter::add_tensor(TensorType type, Tensor data) {
  return main_.add({.type = std::move(type), .data = std::move(data)});
}

int64_t FileWriter::add_op(std::string_view builtin, Ints inputs, TensorType result, OptionValues options) {
  const int64_t output = add_tensor(std::move(result));
  main_.operators.push_back({std::string(builtin), std::move(inputs), {output}, std::move(options)});
  return output;
}

int64_t FileWriter::add_input(std::string name, TensorType type) {
  return main_.inputs.emplace_back(main_.add({.type = std::move(type), .port = std::move(name)}));
}

void FileWriter::add_output(std::string name, int64_t tensor) {
  if (std::ranges::any_of(main_.inputs, [&](int64_t input) { return main_.tensors[input].port == name; })) {
    fail("'{}' is both an input and an output; two names would work", name);
  }
  main_.tensors[tensor].port = std::move(name);
  main_.outputs.push_back(tensor);
}

int64_t FileWriter::add_variable(const std::string& name, const TensorType& type, Tensor start) {
  constexpr int32_t initializer_index = 1;
  if (initializer_.operators.empty()) {
    main_.operators.insert(main_.operators.begin(), {"CALL_ONCE", {}, {}, {initializer_index}});
  }
  const Ints operands{initializer_.add_handle(name), initializer_.add({.type = type, .data = std::move(start)})};
  initializer_.operators.push_back({"ASSIGN_VARIABLE", operands, {}, {}});
  return main_.add_handle(name);
}

void FileWriter::assign_variable(int64_t handle, int64_t tensor) {
  main_.operators.push_back({"ASSIGN_VARIABLE", {handle, tensor}, {}, {}});
}

WrittenFile FileWriter::finish() const {
  const std::vector<std::string> names = main_.unique_names();
  Serializer serializer;
  serializer.add(main_, names, "main");
  if (!initializer_.operators.empty()) serializer.add(initializer_, initializer_.unique_names(), "initialize");
  WrittenFile file{.bytes = serializer.finish()};
  for (size_t tensor = 0; tensor < names.size(); ++tensor) file.labels[names[tensor]] = main_.tensors[tensor].label;
  return file;
}

}  // namespace quantiler::tflite
