#pragma once

#include <string_view>

namespace quantiler::onnx {

/// Fails, saying what they are, on the files that people mistake for ONNX models.
void refuse_foreign_file(std::string_view bytes);

}  // namespace quantiler::onnx
