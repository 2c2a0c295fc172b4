#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/onnx/integer/expand.h>
#include <quantiler/ir/formats/onnx/read.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/formats/onnx/write.h>
#include <quantiler/ir/formats/onnx/writer/encode.h>
#include <quantiler/ir/formats/onnx/writer/model_export.h>

namespace quantiler {
namespace onnx {
namespace {

namespace fs = std::filesystem;

/// Protobuf's own limit.
constexpr size_t most_message_bytes = INT32_MAX;
/// Runtimes infer shapes before they load external data, so the small tensors stay inside.
constexpr size_t least_external_bytes = 1024;
/// Lets a runtime map a tensor in place.
constexpr int64_t external_alignment = 4096;

/// The bytes of a file, among which the large tensors are not copied.
class Pieces {
 public:
  void append(std::string text) {
    size_ += text.size();
    if (pieces_.empty() || pieces_.back().tensor.size() > 0 || text.size() > least_external_bytes) {
      pieces_.push_back({.text = std::move(text)});
    } else {
      pieces_.back().text += text;
    }
  }
  void append(const Tensor& tensor) {
    if (tensor.bytes().size() < least_external_bytes) {
      append(std::string(bytes_of(tensor)));
      return;
    }
    size_ += tensor.bytes().size();
    pieces_.push_back({.tensor = tensor});
  }
  void prepend(std::string text) {
    size_ += text.size();
    pieces_.push_front({.text = std::move(text)});
  }

  size_t size() const { return size_; }
  template <typename Take>
  void for_each(const Take& take) const {
    for (const Piece& piece : pieces_)
      take(piece.tensor.size() > 0 ? bytes_of(piece.tensor) : std::string_view(piece.text));
  }

 private:
  struct Piece {
    std::string text;
    Tensor tensor;
  };

  std::deque<Piece> pieces_;
  size_t size_ = 0;
};

struct SideFile {
  std::string name;
  Pieces pieces;
};

void append_entry(std::string& tensor, std::string_view key, std::string_view value) {
  std::string entry;
  append_field(entry, EntryField::key, key);
  append_field(entry, EntryField::value, value);
  append_field(tensor, TensorField::external_data, entry);
}

void append_initializer(Pieces& graph, std::string_view name, const Tensor& tensor, SideFile* side) {
  std::string message = encode_tensor_header(name, tensor);
  const Tensor data = packed(tensor);
  const size_t size = data.bytes().size();
  const bool is_external = side != nullptr && size >= least_external_bytes;
  if (is_external) {
    const auto end = static_cast<int64_t>(side->pieces.size());
    side->pieces.append(std::string(round_up(end, external_alignment) - end, '\0'));
    append_entry(message, "location", side->name);
    append_entry(message, "offset", std::to_string(side->pieces.size()));
    append_entry(message, "length", std::to_string(size));
    append_field(message, TensorField::data_location, 1);
  } else {
    append_bytes_header(message, static_cast<uint32_t>(TensorField::raw_data), size);
  }
  std::string field;
  append_bytes_header(field, static_cast<uint32_t>(GraphField::initializer), message.size() + (is_external ? 0 : size));
  graph.append(field + message);
  (is_external ? side->pieces : graph).append(data);
}

Pieces encode_model(const ModelExport& model, SideFile* side) {
  Pieces pieces;
  pieces.append(model.graph_fields());
  for (const auto& [name, tensor] : model.initializers())
    append_initializer(pieces, model.spelling(name), tensor, side);
  std::string head = model.model_fields();
  append_bytes_header(head, static_cast<uint32_t>(ModelField::graph), pieces.size());
  pieces.prepend(std::move(head));
  return pieces;
}

void check_size(const Pieces& model, std::string_view remedy) {
  if (model.size() <= most_message_bytes) return;
  fail("the model takes {} bytes, which is over ONNX's limit of 2 GB; {}", model.size(), remedy);
}

/// The source may lie in the same folder, and must still work afterwards.
std::string side_file_name(const fs::path& path, const std::string& source_files) {
  const std::string stem = path.filename().string();
  std::string name = stem + ".data";
  std::error_code error;
  for (int number = 1; ('\n' + source_files).find('\n' + name + '\n') != std::string::npos &&
                       fs::exists(path.parent_path() / name, error);
       ++number) {
    name = fmt::format("{}.{}.data", stem, number);
  }
  return name;
}

void write_model(const Graph& graph, const fs::path& path) {
  AtomicFile file(path);
  const ModelExport model(graph);
  const auto source_files = graph.metadata().find(external_data_metadata_key);
  const bool had_side_files = source_files != graph.metadata().end();

  SideFile side{side_file_name(path, had_side_files ? source_files->second : "")};
  Pieces pieces = encode_model(model, had_side_files ? &side : nullptr);
  if (!had_side_files && pieces.size() > most_message_bytes) pieces = encode_model(model, &side);
  check_size(pieces, "that is without its weights, so write it as .qir");
  pieces.for_each([&](std::string_view bytes) { file.write(bytes); });

  if (side.pieces.size() > 0) {
    AtomicFile data(path.parent_path() / side.name);
    side.pieces.for_each([&](std::string_view bytes) { data.write(bytes); });
    data.commit();
  }
  file.commit();
}

std::string model_bytes(const Graph& graph) {
  const Pieces pieces = encode_model(ModelExport(graph), nullptr);
  check_size(pieces, "write it to a file, so that its weights can go beside it");
  std::string bytes;
  bytes.reserve(pieces.size());
  pieces.for_each([&](std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace
}  // namespace onnx

void write_onnx(const Graph& graph, const std::filesystem::path& path) {
  if (onnx::needs_integer_expansion(graph)) return onnx::write_model(onnx::expand_integer_ops(graph), path);
  onnx::write_model(graph, path);
}

std::string onnx_bytes(const Graph& graph) {
  return onnx::needs_integer_expansion(graph) ? onnx::model_bytes(onnx::expand_integer_ops(graph))
                                              : onnx::model_bytes(graph);
}

}  // namespace quantiler
