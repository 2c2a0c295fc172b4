// The record: a version, a count of references, and the bytes of the file between them. Each reference follows the
// bytes that precede it, and is the number of a constant and its form. Those bytes are stored with their runs of zeros
// counted.
#include <quantiler/ir/formats/bytes.h>
#include <quantiler/ir/formats/tflite/kept_file.h>
#include <quantiler/ir/formats/tflite/schema.h>
#include <quantiler/ir/formats/tflite/tensors.h>

#include <set>
#include <unordered_map>

namespace quantiler::tflite {
namespace {

constexpr const char* kept_file_key = "tflite.file";
constexpr uint64_t kept_file_version = 1;
constexpr size_t smallest_reference = 16;

// The bits of a form, which say how the file's bytes differ from the constant's.
constexpr size_t first_axis_last = 1;  // The weights of a depthwise convolution.
constexpr size_t unsigned_codes = 2;
constexpr size_t form_count = 4;

struct Reference {
  Value constant;
  size_t form = 0;
  size_t size = 0;
};

std::string_view as_text(std::span<const std::byte> bytes) { return MappedFile{bytes}.text(); }

size_t forms_of(const Tensor& constant) {
  return constant.dtype() == DType::i8 && constant.rank() > 0 ? form_count : 1;
}

std::string in_form(const Tensor& constant, size_t form) {
  const std::string_view bytes = as_text(constant.bytes());
  std::string result(bytes);
  if ((form & first_axis_last) != 0 && !bytes.empty()) {
    const auto rows = static_cast<size_t>(constant.shape()[0]);
    const size_t columns = bytes.size() / rows;
    for (size_t at = 0; at < bytes.size(); ++at) result[at % columns * rows + at / columns] = bytes[at];
  }
  if ((form & unsigned_codes) != 0) {
    for (char& code : result) code = static_cast<char>(code ^ INT8_MIN);
  }
  return result;
}

/// By where they start in the file.
std::map<size_t, Reference> find_references(const Graph& graph, const MappedFile& file) {
  std::unordered_map<std::string_view, std::set<size_t>> positions;
  std::set<size_t> sizes;
  size_t total = 0;
  for (const FlatTable& buffer : FlatTable::root(file.bytes).tables(model_slot::buffers)) {
    const std::span<const std::byte> bytes = buffer_contents(file, buffer);
    if (bytes.size() < smallest_reference) continue;
    total += bytes.size();
    // Only buffers that overlap can add up to more than the file.
    if (total > file.bytes.size()) break;
    positions[as_text(bytes)].insert(bytes.data() - file.bytes.data());
    sizes.insert(bytes.size());
  }
  std::map<size_t, Reference> references;
  for (const Value value : graph.values()) {
    const Tensor* constant = graph.constant(value);
    if (constant == nullptr || !sizes.contains(constant->bytes().size())) continue;
    for (size_t form = 0; form < forms_of(*constant); ++form) {
      const auto found = positions.extract(in_form(*constant, form));
      if (found.empty()) continue;
      for (const size_t position : found.mapped()) references[position] = {value, form, found.key().size()};
      break;
    }
  }
  return references;
}

/// Much of what remains is zero points, at eight bytes for each channel. Ends with a run of length 0.
void write_sparse(ByteWriter& out, std::string_view bytes) {
  const std::string shortest_run(smallest_reference, '\0');
  for (size_t zeros = 1; zeros > 0;) {
    const size_t start = std::min(bytes.find(shortest_run), bytes.size());
    zeros = std::min(bytes.find_first_not_of('\0', start), bytes.size()) - start;
    out.string(bytes.substr(0, start));
    out.natural(zeros);
    bytes.remove_prefix(start + zeros);
  }
}

void append_sparse(ByteReader& in, std::string& file) {
  for (size_t zeros = 1; zeros > 0;) {
    file += in.string();
    zeros = in.below(largest_file, "a run of zeros");
    if (file.size() + zeros > largest_file) fail("the program's TFLite file takes over the 2 GB that can be exported");
    file.append(zeros, '\0');
  }
}

}  // namespace

void keep_file(Graph& graph, const std::optional<MappedFile>& file) {
  graph.metadata().erase(kept_file_key);
  if (!file || std::ssize(file->bytes) > largest_file) return;
  ByteWriter pieces;
  size_t count = 0;
  size_t done = 0;
  for (const auto& [position, reference] : find_references(graph, *file)) {
    if (position < done) continue;
    write_sparse(pieces, file->text().substr(done, position - done));
    pieces.natural(reference.constant.index);
    pieces.natural(reference.form);
    done = position + reference.size;
    ++count;
  }
  ByteWriter record;
  record.natural(kept_file_version);
  record.natural(count);
  record.raw(pieces.bytes());
  write_sparse(record, file->text().substr(done));
  graph.metadata()[kept_file_key] = as_text(record.bytes());
}

std::optional<std::string> kept_file(const Graph& graph) {
  const auto record = graph.metadata().find(kept_file_key);
  if (record == graph.metadata().end()) return std::nullopt;
  ByteReader in(std::as_bytes(std::span(record->second)));
  if (const uint64_t version = in.natural(); version != kept_file_version) {
    fail("the program's TFLite file has version {}; use a newer release or compile the model again", version);
  }
  std::string file;
  for (size_t left = in.count(); left > 0; --left) {
    append_sparse(in, file);
    const Tensor* constant = graph.constant({static_cast<uint32_t>(in.below(graph.size(), "a value"))});
    if (constant == nullptr) fail("the program's TFLite file refers to weights that it does not have");
    file += in_form(*constant, in.below(forms_of(*constant), "a form of weights"));
  }
  append_sparse(in, file);
  return file;
}

}  // namespace quantiler::tflite
