// The options of compile and opt that choose the quantization.
#pragma once

#include <quantiler/tools/driver/accuracy.h>

#include "command.h"

namespace quantiler::cli {

inline constexpr const char* accuracy_group = "Quantization";

struct AccuracyArguments {
  std::string method = "minmax";
  std::optional<double> percentile;
  std::string activations = "int8";
  std::optional<double> target_sqnr;
  std::string overrides;
  bool no_equalize = false;
  bool no_bias_correction = false;
  std::string input_type;
  std::string output_type;
};

Options accuracy_options(AccuracyArguments& arguments);
driver::AccuracyOptions parse_accuracy(const AccuracyArguments& arguments);

}  // namespace quantiler::cli
