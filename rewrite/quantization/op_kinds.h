// The classes of ops that the choice of types goes by.
#pragma once

#include <quantiler/ir/ops/elementwise.h>

namespace quantiler {

bool is_binary(const Op& op, std::initializer_list<BinaryKind> kinds);
/// A sum, a difference or a product.
bool is_ring_op(const Op& op);
bool is_relu(const Op& op);
/// A quantize or a dequantize.
bool is_conversion(const Op& op);

/// Whether integer lowering can compute the op once its operands are codes, even if it is no mere copy and no function
/// of one tensor. A test holds this to the patterns of the lowering rules.
bool has_integer_form(const Op& op);

}  // namespace quantiler
