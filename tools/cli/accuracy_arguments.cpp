#include "accuracy_arguments.h"

#include <quantiler/ir/error.h>
#include <quantiler/rewrite/quantization/overrides.h>

namespace quantiler::cli {
namespace {

std::optional<DType> parse_edge(const char* option, const std::string& type) {
  if (type.empty()) return std::nullopt;
  return in_context([&] { return option; }, [&] { return parse_storage(type, {DType::i8, DType::u8, DType::i16}); });
}

}  // namespace

Options accuracy_options(AccuracyArguments& arguments) {
  Options options{
      {"--calibration-method", &arguments.method, "NAME", "minmax (default), percentile, mse or entropy"},
      {"--percentile", &arguments.percentile, "P", "For the method percentile (default: 99.99)"},
      {"--activations", &arguments.activations, "TYPE", "int8 (default) or int16"},
      {"--target-sqnr", &arguments.target_sqnr, "DB", "Widen few tensors to 16 bits to reach this, or exit 1"},
      {"--overrides", &arguments.overrides, "F.json", "Types, scales, zero points and ranges by tensor"},
      {"--no-equalize", &arguments.no_equalize, "", "Keep one scale for all channels of an activation"},
      {"--no-bias-correction", &arguments.no_bias_correction, "", "Keep the biases as they are"},
      {"--input-type", &arguments.input_type, "TYPE", "Take codes of int8, uint8 or int16 instead of floats"},
      {"--output-type", &arguments.output_type, "TYPE", "Give codes of int8, uint8 or int16 instead of floats"},
  };
  for (Option& option : options) option.group = accuracy_group;
  return options;
}

driver::AccuracyOptions parse_accuracy(const AccuracyArguments& arguments) {
  driver::AccuracyOptions options{
      .ranges = {parse_range_method(arguments.method)},
      .activations = in_context([] { return "--activations"; },
                                [&] { return parse_storage(arguments.activations, {DType::i8, DType::i16}); }),
      .equalize = !arguments.no_equalize,
      .correct_bias = !arguments.no_bias_correction,
      .overrides = arguments.overrides,
      .integer_inputs = parse_edge("--input-type", arguments.input_type),
      .integer_outputs = parse_edge("--output-type", arguments.output_type),
      .target_sqnr_db = arguments.target_sqnr};
  if (arguments.percentile) {
    if (options.ranges.method != RangeMethod::percentile) fail("--percentile needs --calibration-method percentile");
    options.ranges.percentile = *arguments.percentile;
  }
  return options;
}

}  // namespace quantiler::cli
