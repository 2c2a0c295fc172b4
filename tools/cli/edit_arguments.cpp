#include "edit_arguments.h"

#include <quantiler/ir/error.h>

namespace quantiler::cli {

Options edit_options(EditArguments& arguments) {
  Options options{
      {"--cut-at", &arguments.cut_at, "TENSOR", "Give this tensor in place of the outputs; repeat it for several"},
      {"--sensor", &arguments.sensor, "INPUT", "Take this input as uint8 (default: the only one)"},
      {"--mean", &arguments.mean, "M[,M...]", "Take uint8, of which the model reads (byte - mean) * scale",
       Form::commas},
      {"--scale", &arguments.scale, "S[,S...]", "That scale, for all channels or for each", Form::commas},
      {"--channel-order", &arguments.channel_order, "2,1,0", "The sensor's channel for each of the model's",
       Form::commas},
      {"--interleaved", &arguments.interleaved, "", "Take uint8 as NHWC where the model has NCHW"},
      {"--state", &arguments.state, "OUT=IN", "Feed a tensor to an input of the next run; repeat it for several"},
      {"--keep-variables", &arguments.keep_variables, "", "Keep TFLite's LSTM and SVDF state between runs"},
  };
  for (Option& option : options) option.group = "Inputs, outputs and state";
  return options;
}

driver::Edits parse_edits(const EditArguments& arguments) {
  driver::Edits edits{.outputs = arguments.cut_at, .keep_variables = arguments.keep_variables};
  if (!arguments.sensor.empty() || !arguments.mean.empty() || !arguments.scale.empty() ||
      !arguments.channel_order.empty() || arguments.interleaved) {
    edits.sensor = driver::SensorInput{arguments.sensor, arguments.mean, arguments.scale, arguments.channel_order,
                                       arguments.interleaved};
  }
  for (const std::string& pair : arguments.state) {
    const size_t sign = pair.rfind('=');
    if (sign == std::string::npos || sign == 0 || sign + 1 == pair.size()) {
      fail("--state takes a tensor and the input that it feeds, such as h_out=h_in, not '{}'", pair);
    }
    edits.state.push_back({pair.substr(0, sign), pair.substr(sign + 1)});
  }
  return edits;
}

}  // namespace quantiler::cli
