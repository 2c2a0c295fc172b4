#include <quantiler/ir/formats/tflite/schema.h>
#include <quantiler/ir/formats/tflite/tensors.h>
#include <quantiler/ir/ops/integer.h>
#include <quantiler/ir/state.h>

#include <set>

namespace quantiler::tflite {
namespace {

constexpr int64_t unsigned_offset = 128;
// Tensors may share a name or a list of scales, so a small file could ask for any amount of memory.
constexpr size_t most_growth = 64;
constexpr int64_t largest_state = 1 << 24;

std::optional<TensorAffineType> read_affine(const FlatTable& parameters, const TensorType& plain) {
  const DType dtype = plain.dtype();
  if (!is_integer(dtype) || bit_width(dtype) > 32) return std::nullopt;
  if (parameters.scalar<uint8_t>(quantization_slot::details_type) != 0) {
    fail("has custom or blockwise quantization; one scale, or one for each channel, would work");
  }
  std::vector<float> scales = parameters.vector<float>(quantization_slot::scales);
  Ints zero_points = parameters.vector<int64_t>(quantization_slot::zero_points);
  if (scales.empty() || scales == std::vector{0.0F}) return std::nullopt;
  if (zero_points.empty()) zero_points = {0};
  if (!std::ranges::all_of(scales, [](float scale) { return scale > 0; })) {
    // No kernel reads the scales of a bias, and those of dead channels underflow.
    if (dtype == DType::i32) return std::nullopt;
    fail("has a scale that is not positive");
  }
  if (scales.size() == 1) return TensorAffineType::per_tensor(dtype, scales[0], zero_points[0]);
  // Some converters give a bias the channel axis of its weights.
  const int axis =
      plain.rank() == 1 ? 0 : normalize_axis(parameters.scalar<int32_t>(quantization_slot::axis), plain.rank());
  return TensorAffineType::per_axis(dtype, std::move(scales), std::move(zero_points), axis);
}

TensorType read_type(const FlatTable& tensor) {
  if (tensor.has(tensor_slot::sparsity)) fail("is sparse; convert the model without the sparsity optimization");
  if (tensor.scalar<uint32_t>(tensor_slot::external_buffer) != 0) {
    fail("has its data in another file; convert the model with its weights inside");
  }
  const TensorType plain(dtype_of(tensor.scalar<int8_t>(tensor_slot::type)), tensor.integers(tensor_slot::shape));
  return plain.with_affine(read_affine(tensor.table(tensor_slot::quantization), plain));
}

/// Two to a byte, the low half first.
Tensor unpack_nibbles(const Shape& shape, std::span<const std::byte> bytes) {
  Tensor codes(DType::i4, shape);
  for (int64_t index = 0; index < codes.size(); ++index) {
    const int nibble = (std::to_integer<int>(bytes[index / 2]) >> (4 * (index % 2))) & 15;
    codes.set_integer(index, (nibble ^ 8) - 8);
  }
  return codes;
}

Tensor to_signed(const Tensor& codes) {
  Tensor result(DType::i8, codes.shape());
  const auto lower = [](uint8_t code) { return static_cast<int8_t>(code - unsigned_offset); };
  std::ranges::transform(codes.data<uint8_t>(), result.mutable_data<int8_t>().begin(), lower);
  return result;
}

}  // namespace

void check_state_size(int64_t elements) {
  if (elements > largest_state) fail("has variables of {} elements; {} at most would work", elements, largest_state);
}

Tensor zeroed_variable(const TensorType& type) {
  check_state_size(type.size());
  return state_standing_for({0}, type);
}

std::span<const std::byte> buffer_contents(const MappedFile& file, const FlatTable& buffer) {
  const auto offset = buffer.scalar<uint64_t>(buffer_slot::offset);
  const auto size = buffer.scalar<uint64_t>(buffer_slot::size);
  if (offset <= 1) return buffer.bytes(buffer_slot::data);
  if (offset > file.bytes.size() || size > file.bytes.size() - offset) {
    fail("is cut short: a buffer has {} bytes at byte {}, but the file has {}", size, offset, file.bytes.size());
  }
  return file.bytes.subspan(offset, size);
}

TensorType inner_type(const TensorType& stored) {
  const auto& affine = stored.affine();
  if (!affine || (stored.dtype() != DType::u8 && stored.dtype() != DType::i4)) return stored;
  Ints zero_points = affine->zero_points();
  for (int64_t& zero_point : zero_points) zero_point -= stored.dtype() == DType::u8 ? unsigned_offset : 0;
  return stored.with_affine(affine->with_parameters(DType::i8, affine->scales(), std::move(zero_points)));
}

TensorTable::TensorTable(Graph& graph, MappedFile file, const FlatTable& model, const FlatTable& subgraph,
                         Location location)
    : graph_(graph),
      file_(std::move(file)),
      location_(std::move(location)),
      buffers_(model.tables(model_slot::buffers)) {
  for (const FlatTable& table : subgraph.tables(subgraph_slot::tensors)) entries_.push_back({.table = table});
  // The interface keeps its names where they are repeated inside.
  Ints order = subgraph.integers(subgraph_slot::inputs);
  for (const int64_t index : subgraph.integers(subgraph_slot::outputs)) order.push_back(index);
  for (int64_t index = 0; index < std::ssize(entries_); ++index) order.push_back(index);
  std::set<std::string> taken{""};
  for (const int64_t index : order) {
    if (!entry(index).name.empty()) continue;
    std::string name(entry(index).table.string(tensor_slot::name));
    count_copied(name.size());
    while (!taken.insert(name).second) name += fmt::format("{}_{}", name.empty() ? "tensor" : "", index);
    entries_[index].name = std::move(name);
  }
}

void TensorTable::count_copied(size_t bytes) {
  copied_ += bytes;
  if (copied_ > most_growth * file_.bytes.size())
    fail("its tensors' names and scales take over {} times its size", most_growth);
}

const TensorTable::Entry& TensorTable::entry(int64_t index) const {
  if (index < 0 || index >= std::ssize(entries_)) fail("refers to tensor {}, but there are {}", index, entries_.size());
  return entries_[index];
}

const TensorType& TensorTable::stored_type(int64_t index) {
  const Entry& tensor = entry(index);
  if (!tensor.stored_type) {
    const auto context = [&] { return fmt::format("tensor '{}'", tensor.name); };
    entries_[index].stored_type = in_context(context, [&] { return read_type(tensor.table); });
    if (const auto& affine = tensor.stored_type->affine()) count_copied(affine->scales().size() * sizeof(float));
  }
  return *tensor.stored_type;
}

std::vector<float> TensorTable::scales(int64_t index) const {
  return entry(index).table.table(tensor_slot::quantization).vector<float>(quantization_slot::scales);
}

bool TensorTable::is_variable(int64_t index) const { return entry(index).table.flag(tensor_slot::is_variable); }

std::span<const std::byte> TensorTable::contents(const FlatTable& tensor) const {
  const auto index = tensor.scalar<uint32_t>(tensor_slot::buffer);
  if (index == 0 && buffers_.empty()) return {};
  if (index >= buffers_.size()) fail("refers to buffer {}, but there are {}", index, buffers_.size());
  return buffer_contents(file_, buffers_[index]);
}

Tensor TensorTable::stored_constant(int64_t index) {
  const TensorType& type = stored_type(index);
  const std::span<const std::byte> bytes = contents(entry(index).table);
  if (bytes.empty() && type.size() > 0) fail("tensor '{}' is read, but nothing before has written it", name(index));
  const int64_t needed = type.dtype() == DType::i4 ? ceil_div(type.size(), 2) : type.bytes();
  if (std::ssize(bytes) < needed) {
    fail("tensor '{}' is {}, which takes {} bytes, but has {}", name(index), to_string(type), needed, bytes.size());
  }
  if (type.dtype() == DType::i4) return unpack_nibbles(type.shape(), bytes);
  Tensor stored = Tensor::from_bytes(type.dtype(), type.shape(), bytes.first(needed), file_.owner);
  if (type.dtype() != DType::boolean) return stored;
  Tensor truths(DType::boolean, type.shape());
  for (int64_t at = 0; at < needed; ++at) truths.set_integer(at, bytes[at] != std::byte{0} ? 1 : 0);
  return truths;
}

Value TensorTable::value(int64_t index) {
  if (const std::optional<Value>& known = entry(index).value) return *known;
  const TensorType type = inner_type(stored_type(index));
  Tensor data = is_variable(index) ? zeroed_variable(type) : stored_constant(index);
  if (data.dtype() != type.dtype()) {
    data = data.dtype() == DType::u8 ? to_signed(data)
                                     : Tensor::from_integers(type.dtype(), type.shape(), data.integers());
  }
  const Value constant = graph_.add_constant(std::move(data), type.affine(), location_);
  define(index, constant);
  return constant;
}

void TensorTable::define(int64_t index, Value value) {
  if (entry(index).value) fail("tensor '{}' is written twice", name(index));
  entries_[index].value = value;
  if (graph_[value].label.name.empty()) graph_.set_label(value, {.name = name(index)});
}

Value TensorTable::with_storage(Value codes, const TensorType& type, const std::string& label) {
  if (graph_.type(codes).dtype() == type.dtype()) return codes;
  const Multiplier one;
  const Value mantissa = graph_.add_constant(Tensor::from_integers(DType::i32, {1}, {one.mantissa}), {}, location_);
  const Value shift = graph_.add_constant(Tensor::from_integers(DType::i8, {1}, {one.shift}), {}, location_);
  return graph_.add(Rescale({.to = *type.affine()}), {codes, mantissa, shift}, location_, label);
}

void TensorTable::keep(int64_t index) {
  const TensorType type = inner_type(stored_type(index));
  check_state_size(type.size());
  define(index, graph_.add_input(name(index), type, location_));
  entries_[index].is_kept = true;
}

void TensorTable::add_input(int64_t index) {
  const TensorType& stored = stored_type(index);
  if (stored.dtype() == DType::i4) fail("input '{}' is int4, which only weights may be", name(index));
  define(index, with_storage(graph_.add_input(name(index), stored, location_), inner_type(stored), name(index)));
}

void TensorTable::add_output(int64_t index) {
  graph_.add_output(name(index), with_storage(value(index), stored_type(index), name(index)));
}

}  // namespace quantiler::tflite
