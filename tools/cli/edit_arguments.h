#pragma once

#include <quantiler/tools/driver/edits.h>

#include "command.h"

namespace quantiler::cli {

struct EditArguments {
  std::vector<std::string> cut_at;
  std::string sensor;
  std::vector<double> mean;
  std::vector<double> scale;
  std::vector<int64_t> channel_order;
  bool interleaved = false;
  std::vector<std::string> state;
  bool keep_variables = false;
};

Options edit_options(EditArguments& arguments);
driver::Edits parse_edits(const EditArguments& arguments);

}  // namespace quantiler::cli
