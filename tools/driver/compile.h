#pragma once

#include <quantiler/backends/board_use.h>
#include <quantiler/rewrite/apply_rules.h>
#include <quantiler/tools/driver/accuracy.h>
#include <quantiler/tools/driver/calibrate.h>
#include <quantiler/tools/driver/data.h>
#include <quantiler/tools/driver/histogram.h>
#include <quantiler/tools/driver/model.h>
#include <quantiler/tools/driver/program.h>
#include <quantiler/tools/driver/progress.h>
#include <quantiler/tools/driver/random.h>

#include <optional>

namespace quantiler::driver {

struct CompileOptions {
  std::optional<Data> calibration;          ///< Needed unless the model's float inputs are quantized in the model.
  std::string target = "host";              ///< The name of a built-in one, the path of a JSON file, or JSON text.
  std::optional<int64_t> scratchpad_bytes;  ///< Replaces the target's own.
  std::optional<int64_t> draw_tile;         ///< The length of the tiles of every draw, in elements.
  InputShapes shapes;                       ///< A symbolic batch that is left out is 1.
  RandomOptions random;
  ProgressCallback progress;
  RuleTrace trace;
  /// From calibrate(). They replace `calibration`, which then serves only a search for precision.
  std::optional<Statistics> statistics;
  AccuracyOptions accuracy;
  /// Searches for the smallest scratchpad with which nothing is spilled, in place of `scratchpad_bytes`.
  bool smallest_scratchpad = false;
  bool histograms = false;  ///< Fills in those of the report, which makes calibration slower.
  /// Bounds on all that the C export takes. Unless the scratchpad is set too, it shrinks until the program fits.
  std::optional<int64_t> ram_bytes;
  std::optional<int64_t> flash_bytes;
};

/// A node that stays in float.
struct FloatNode {
  std::string node;
  std::string op;
  std::string reason;
};

/// A node whose operands were converted to another scale because their own did not suit it.
struct RescaledNode {
  std::string node;
  std::string op;
  std::string reason;
};

/// How far the integer form of a node can be from its meaning in real numbers.
struct ProvedNode {
  std::string node;
  std::string op;
  std::string status;  ///< "exact", "bounded" or "unproved".
  int64_t max_steps = 0;
};

struct CompileReport {
  std::string target;
  int64_t calibration_samples = 0;
  std::vector<FloatNode> float_ops;  ///< Conversions at the edges aside. Empty for an integer-only program.
  Cost cost;
  std::vector<RescaledNode> rescales;
  std::vector<ProvedNode> proofs;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::optional<PrecisionReport> precision;  ///< Set if there was a target SQNR or metric.
  std::vector<ValueHistogram> histograms;    ///< Of the calibration, with an estimate of the clipped share.
  std::optional<BoardUse> board;             ///< Set if RAM or flash was bounded.
};

struct Compiled {
  Program program;
  CompileReport report;
};

Compiled compile(const Model& model, const CompileOptions& options = {});

std::vector<std::string> target_names();
/// The description of a built-in target, or of the one in a file, with every key.
std::string target_json(const std::string& name_or_path);
std::string to_json(const CompileReport& report);

}  // namespace quantiler::driver
