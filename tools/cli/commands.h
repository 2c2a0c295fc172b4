// The commands, each with its arguments as they were typed. An empty path was not given.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace quantiler::cli {

enum class Status { done = 0, check_failed = 1, bad_input = 2 };

/// An empty one was not given.
struct RandomArguments {
  std::string seed;
  std::string mode;
  std::string initializer;
};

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

struct AccuracyArguments {
  std::string calibration = "minmax";
  std::optional<double> percentile;
  std::string activations = "int8";
  std::string arithmetic = "native";
  bool no_equalize = false;
  bool no_bias_correction = false;
  std::string overrides;
  bool integer_inputs = false;
  bool integer_outputs = false;
  std::string input_type;
  std::string output_type;
  std::optional<double> target_sqnr;
};

struct CompileArguments {
  std::string model;
  std::string output;
  std::string calibrate;
  std::vector<std::string> statistics;
  AccuracyArguments accuracy;
  EditArguments edits;
  std::string target = "host";
  std::string scratchpad;
  std::string ram;
  std::string flash;
  std::optional<int64_t> tile;
  std::vector<std::string> shapes;
  RandomArguments random;
  bool require_integer = false;
  bool trace = false;
  std::string report;
};

struct CalibrateArguments {
  std::string model;
  std::string input;
  std::vector<std::string> statistics;
  std::optional<int64_t> first_sample;
  std::string arithmetic = "native";
  std::string output;
  std::vector<std::string> shapes;
  RandomArguments random;
  EditArguments edits;
};

struct RunArguments {
  std::string file;
  std::string input;
  std::string output;
  std::string engine;
  int threads = 0;
  std::string isa;
  std::optional<int64_t> runs;
  RandomArguments random;
  std::vector<std::string> shapes;
  EditArguments edits;
  std::string trace;
  std::string report;
};

struct VerifyArguments {
  std::string model;
  std::string program;
  std::string input;
  std::string labels;
  std::string log;
  std::optional<double> tolerance;
  std::string seed;
  std::string report;
};

struct BenchArguments {
  std::string program;
  int threads = 0;
  std::string isa;
  double seconds = 0.5;
  std::string report;
};

struct InspectArguments {
  std::string file;
  bool graph = false;
  bool schedule = false;
  std::string target;
  std::string value;
  bool dot = false;
  std::string output;
  std::string report;
};

struct OptArguments {
  std::string model;
  std::string output;
  std::string passes = "clean-up";
  std::string initializer;
  std::string calibrate;
  AccuracyArguments accuracy;
  std::vector<std::string> shapes;
  bool trace = false;
  std::string report;
};

struct ExportArguments {
  std::string program;
  std::string output;
  std::string form;
  bool main = false;
  std::string prefix;
  std::string self_test;
  std::optional<int64_t> samples;
};

struct GenArguments {
  std::string config;
  std::string tensor;
  std::string output;
  std::string dialect;
};

struct TestArguments {
  std::string output = "quantiler-suite";
  std::vector<std::string> ops;
  std::vector<std::string> types;
  std::vector<std::string> roundings;
  std::vector<std::string> graphs;
  std::string seed;
  int64_t repeats = 3;
  std::vector<std::string> replay;
  std::string backend;
  std::vector<std::string> command;
  double timeout = 30;
  int64_t batch = 256;
  int64_t tolerance = 0;
  int64_t shrink = 8;
  std::string junit;
  std::string report;
};

struct HashArguments {
  std::string file;
};

struct DiffArguments {
  std::string left;
  std::string right;
};

Status execute(const CompileArguments& arguments);
Status execute(const CalibrateArguments& arguments);
Status execute(const RunArguments& arguments);
Status execute(const VerifyArguments& arguments);
Status execute(const BenchArguments& arguments);
Status execute(const InspectArguments& arguments);
Status execute(const OptArguments& arguments);
Status execute(const ExportArguments& arguments);
Status execute(const GenArguments& arguments);
Status execute(const TestArguments& arguments);
Status execute(const HashArguments& arguments);
Status execute(const DiffArguments& arguments);

/// Parses the command line and executes its command.
Status run_command_line(int argc, const char* const* argv);

}  // namespace quantiler::cli
