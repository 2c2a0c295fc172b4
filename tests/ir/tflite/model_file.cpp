#include "model_file.h"

#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/formats/tflite/read.h>
#include <quantiler/ir/formats/tflite/schema.h>

#include <flatbuffers/flatbuffer_builder.h>

namespace quantiler::test {
namespace {

using flatbuffers::FlatBufferBuilder;
using Offset = flatbuffers::Offset<void>;
using Field = std::variant<int8_t, int32_t, uint64_t, float, Offset>;

constexpr size_t weights_position = 1 << 12;

// The slots are written as numbers, so that the tests do not rest on the reader's own list of them.
Offset table(FlatBufferBuilder& builder, const std::map<int, Field>& fields) {
  const auto start = builder.StartTable();
  for (const auto& [slot, field] : fields) {
    const auto at = static_cast<flatbuffers::voffset_t>(4 + 2 * slot);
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

Offset tensor_table(FlatBufferBuilder& builder, const TensorType& type, size_t index, size_t buffer) {
  std::map<int, Field> fields{{0, int32s(builder, type.shape())},
                              {1, static_cast<int8_t>(tflite::element_type_code(type.dtype()))},
                              {2, static_cast<int32_t>(buffer)},
                              {3, builder.CreateString(fmt::format("t{}", index)).Union()}};
  if (const auto& affine = type.affine()) {
    fields[4] = table(builder, {{2, builder.CreateVector(affine->scales()).Union()},
                                {3, builder.CreateVector(affine->zero_points()).Union()},
                                {6, affine->axis().value_or(0)}});
  }
  return table(builder, fields);
}

Offset options_table(FlatBufferBuilder& builder, const Options& options) {
  std::map<int, Field> fields;
  for (const auto& [slot, option] : options) {
    const auto convert = [&]<typename T>(const T& value) -> Field {
      if constexpr (std::is_same_v<T, Ints>) {
        return int32s(builder, value);
      } else if constexpr (std::is_same_v<T, std::string>) {
        return builder.CreateString(value).Union();
      } else {
        return value;
      }
    };
    fields[slot] = std::visit(convert, option);
  }
  return table(builder, fields);
}

Offset code_table(FlatBufferBuilder& builder, const std::string& name) {
  const bool is_custom = name.find_first_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos;
  return table(builder, {{1, builder.CreateString(is_custom ? name : "").Union()},
                         {3, tflite::builtin_code(is_custom ? "CUSTOM" : name)}});
}

}  // namespace

TensorType floats(Shape shape) { return {DType::f32, std::move(shape)}; }

TensorType codes(DType storage, Shape shape, float scale, int64_t zero_point) {
  return TensorType(storage, std::move(shape)).with_affine(TensorAffineType::per_tensor(storage, scale, zero_point));
}

int64_t ModelFile::add(TensorType type, Tensor data) {
  types_.push_back(std::move(type));
  data_.push_back(std::move(data));
  return std::ssize(types_) - 1;
}

int64_t ModelFile::input(TensorType type) { return inputs_.emplace_back(add(std::move(type))); }

int64_t ModelFile::constant(const TensorType& type, Reals values) {
  if (values.size() == 1) values = Reals(type.size(), values[0]);
  return add(type, Tensor::from_reals(type.dtype(), type.shape(), values));
}

int64_t ModelFile::integers(const Ints& values) {
  return constant({DType::i32, {std::ssize(values)}}, {values.begin(), values.end()});
}

int64_t ModelFile::op(const std::string& name, Ints inputs, TensorType result, Options options) {
  return op_with_results(name, std::move(inputs), {std::move(result)}, std::move(options));
}

int64_t ModelFile::op_with_results(const std::string& name, Ints inputs, const std::vector<TensorType>& results,
                                   Options options) {
  const int64_t first = std::ssize(types_);
  Ints outputs;
  for (const TensorType& result : results) outputs.push_back(add(result));
  operators_.push_back({name, std::move(inputs), outputs, std::move(options)});
  return first;
}

int64_t ModelFile::variable(const std::string& name) {
  return op("VAR_HANDLE", {}, {DType::i32, Shape()}, {{1, name}});
}

void ModelFile::call_once(const ModelFile& setup) {
  setup_ = std::make_shared<const ModelFile>(setup);
  op_with_results("CALL_ONCE", {}, {}, {{0, 1}});
}

std::vector<std::byte> ModelFile::bytes(bool by_offset) const {
  FlatBufferBuilder builder;
  std::vector<std::byte> weights;
  std::vector<Offset> buffers;
  const auto add_buffer = [&](std::span<const std::byte> data) {
    if (by_offset) {
      buffers.push_back(table(builder, {{1, uint64_t{weights_position + weights.size()}}, {2, uint64_t{data.size()}}}));
      weights.insert(weights.end(), data.begin(), data.end());
    } else {
      buffers.push_back(table(
          builder, {{0, builder.CreateVector(reinterpret_cast<const uint8_t*>(data.data()), data.size()).Union()}}));
    }
    return buffers.size() - 1;
  };
  std::vector<Offset> op_codes;
  std::vector<Offset> subgraphs;
  for (const ModelFile* part = this; part != nullptr; part = part->setup_.get()) {
    std::vector<Offset> tensors(part->types_.size());
    for (size_t index = 0; index < tensors.size(); ++index) {
      tensors[index] = tensor_table(builder, part->types_[index], index, add_buffer(part->data_[index].bytes()));
    }
    std::vector<Offset> operators;
    for (const Operator& op : part->operators_) {
      operators.push_back(table(builder, {{0, static_cast<int32_t>(op_codes.size())},
                                          {1, int32s(builder, op.inputs)},
                                          {2, int32s(builder, op.outputs)},
                                          {4, options_table(builder, op.options)}}));
      op_codes.push_back(code_table(builder, op.name));
    }
    subgraphs.push_back(table(builder, {{0, builder.CreateVector(tensors).Union()},
                                        {1, int32s(builder, part->inputs_)},
                                        {2, int32s(builder, part == this ? Ints{std::ssize(types_) - 1} : Ints())},
                                        {3, builder.CreateVector(operators).Union()}}));
  }
  builder.Finish(table(builder, {{0, 3},
                                 {1, builder.CreateVector(op_codes).Union()},
                                 {2, builder.CreateVector(subgraphs).Union()},
                                 {4, builder.CreateVector(buffers).Union()}}),
                 "TFL3");
  const auto flat = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
  std::vector<std::byte> file(flat.begin(), flat.end());
  if (by_offset) file.resize(weights_position);
  file.insert(file.end(), weights.begin(), weights.end());
  return file;
}

Graph ModelFile::read() const { return read_bytes(bytes()); }

Reals ModelFile::run(const std::vector<Reals>& inputs) const {
  Tensors tensors;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const TensorType& type = types_[inputs_[index]];
    tensors.push_back(Tensor::from_reals(type.dtype(), type.shape(), inputs[index]));
  }
  const Tensor output = evaluate(read(), tensors)[0];
  const TensorType& declared = types_.back();
  if (output.dtype() != declared.dtype() || output.shape() != declared.shape()) {
    fail("the output is {}, not {}", to_string(TensorType(output.dtype(), output.shape())), to_string(declared));
  }
  return output.reals();
}

Graph read_bytes(std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return read_tflite({*owner, owner}, "m.tflite");
}

}  // namespace quantiler::test
