// Files that arrive in memory, with no extension to go by.
#pragma once

#include <quantiler/ir/files.h>

namespace quantiler::driver {

MappedFile copy_of(std::span<const std::byte> bytes);

/// The extension that a file with these bytes would have: .tflite, .qtp, .json, .qir, or else .onnx.
std::string_view sniffed_extension(std::span<const std::byte> bytes);

/// Whether an option that takes a path or JSON text holds the text.
bool is_json_text(std::string_view option);

}  // namespace quantiler::driver
