#include <quantiler/ir/error.h>
#include <quantiler/ir/formats/onnx/reader/foreign_files.h>

#include <algorithm>
#include <array>

namespace quantiler::onnx {
namespace {

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view meaning;
};

constexpr std::array<Signature, 10> signatures{{
    {0, "version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the model that it stands for"},
    {4, "TFL3", "a TFLite model"},
    {4, "ORTM", "a model in ONNX Runtime's own format; use the .onnx file that it was made from"},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint or a .npz; unpack it, or export the model to ONNX"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; export the model to ONNX"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint; export the model to ONNX"},
    {0, "GGUF", "a GGUF file"},
    {0, "<", "HTML or XML; a download may have saved the page about the model"},
}};

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes.substr(0, 256), [](unsigned char byte) {
    return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t';
  });
}

}  // namespace

void refuse_foreign_file(std::string_view bytes) {
  if (bytes.empty()) fail("the file is empty");
  // Nearly every model starts with the tag of its IR version, and nothing above does.
  if (bytes.front() == '\x08') return;
  for (const Signature& signature : signatures) {
    if (bytes.substr(std::min(signature.offset, bytes.size())).starts_with(signature.bytes)) {
      fail("this is not an ONNX model: it is {}", signature.meaning);
    }
  }
  if (is_text(bytes)) fail("this is not an ONNX model: it is text, and ONNX is read in its binary form");
}

}  // namespace quantiler::onnx
