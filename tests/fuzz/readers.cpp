#include "readers.h"

#include <quantiler/ir/formats/bytes.h>
#include <quantiler/ir/formats/json_graph.h>
#include <quantiler/ir/formats/npy.h>
#include <quantiler/ir/formats/onnx/bind_shapes.h>
#include <quantiler/ir/formats/onnx/read.h>
#include <quantiler/ir/formats/qtp.h>
#include <quantiler/ir/formats/target_json.h>
#include <quantiler/ir/formats/text.h>
#include <quantiler/ir/formats/tflite/read.h>
#include <quantiler/ir/hasher.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace quantiler::test {
namespace {

/// On the heap and of the exact size, since the address sanitizer does not guard a mapping.
MappedFile as_file(std::span<const std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(bytes.begin(), bytes.end());
  return {*owner, owner};
}

/// What every command does first with a model. It imports the nodes that waited for shapes, and inlines functions.
void bind(const Graph& graph) { require_known_ops(bind_shapes(graph)); }

void onnx_model(std::string_view bytes) { bind(parse_onnx(std::string(bytes))); }

void tflite_model(std::string_view bytes) { bind(read_tflite(as_file(std::as_bytes(std::span(bytes))), "a.tflite")); }

void text_graph(std::string_view bytes) { bind(parse_text(bytes)); }

void json_graph(std::string_view bytes) { bind(parse_json_graph(bytes)); }

void target(std::string_view bytes) { parse_target(bytes); }

/// Replaces the checksum with the right one, or no mutation would get past it.
void program(std::string_view bytes) {
  bytes.remove_suffix(std::min(bytes.size(), sizeof(Digest)));
  ByteWriter out;
  out.raw(std::as_bytes(std::span(bytes)));
  const Digest digest = digest_of(out.bytes());
  out.u64(digest.high);
  out.u64(digest.low);
  print_schedule(read_qtp(as_file(out.bytes()), "a.qtp"));
}

void npy_array(std::string_view bytes) {
  const auto read = [&](std::span<std::byte> into) {
    if (into.size() > bytes.size()) throw std::logic_error("the reader went past the size of its stream");
    std::ranges::copy(std::as_bytes(std::span(bytes).first(into.size())), into.begin());
    bytes.remove_prefix(into.size());
  };
  NpyReader reader({bytes.size(), read}, "a.npy");
  reader.read(reader.shape());
}

struct NamedReader {
  std::string_view name;
  Reader read;
};

constexpr std::array<NamedReader, 7> readers{{{"onnx", onnx_model},
                                              {"tflite", tflite_model},
                                              {"qir", text_graph},
                                              {"json", json_graph},
                                              {"target", target},
                                              {"qtp", program},
                                              {"npy", npy_array}}};

}  // namespace

Reader find_reader(std::string_view name) {
  const auto found = std::ranges::find(readers, name, &NamedReader::name);
  if (found == readers.end()) fail("there is no reader '{}'", name);
  return found->read;
}

}  // namespace quantiler::test
