// The state of a streaming model: a struct that the caller owns, with two banks of each tensor.
#pragma once

#include <quantiler/backends/c/interface.h>

namespace quantiler::c {

/// The struct and the declaration of the function that resets it. Empty for a model without state.
std::string state_text(const Graph& graph, const Interface& interface);

struct ResetCode {
  std::string text;  ///< That function. Empty for a model without state.
  int64_t constant_bytes = 0;
};

ResetCode write_reset(const Graph& graph, const Interface& interface);

/// The struct's size with any compiler. Zero for a model without state.
int64_t state_bytes(const Graph& graph, const Interface& interface);

/// A C expression for one bank of a tensor, where `state` points to the struct.
std::string state_tensor(size_t number, std::string_view bank);

}  // namespace quantiler::c
