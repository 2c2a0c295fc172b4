#pragma once

#include <quantiler/ir/graph.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/kept_state.h>
#include <quantiler/tools/driver/progress.h>

namespace quantiler::driver {

/// What to do with rows that do not fill a batch.
enum class Remainder {
  refuse,
  regroup,  ///< Fill the batch from the next file, and drop what is left at the end.
};

/// The samples of a data set, in the types of a graph's inputs. Only one sample is in memory at a time.
/// State is not read from the data. It comes from the run before, and each file starts a new stream.
class Samples {
 public:
  /// Checks the names and shapes in every file, so that a slip shows before any work. Batches that the caller makes
  /// are checked only as they come. Shapes must be static. A graph without inputs takes no data, and has one sample.
  Samples(const Graph& graph, std::optional<Data> data, Remainder remainder = Remainder::refuse,
          ProgressCallback progress = {});

  /// True at least once, or else it fails.
  bool has_next();
  /// One tensor for each input. A graph without inputs can be given any number of samples.
  Tensors next();
  /// How often next() has been called.
  int64_t taken() const { return taken_; }

  /// Makes a pass of its own over batches that have not all come yet.
  int64_t size();
  bool is_size_known() const { return rows_.has_value(); }
  /// The size, or a guess at it from the batches so far.
  int64_t expected_size() const;
  /// The rows of the first input in one sample, and those at the end that made none.
  int64_t batch() const;
  int64_t dropped_rows();

  /// Takes all the outputs of the run on the last sample, and gives those that are no state.
  Tensors keep_state(Tensors outputs) { return state_.keep(std::move(outputs)); }
  /// If so, each sample's outputs must go to keep_state before the next sample is taken.
  bool has_state() const { return !state_.empty(); }
  /// Whether the sample that next() gave last is the first of its file.
  bool starts_stream() const { return last_.starts_stream; }
  /// Names the sample that next() gave last: "data.npz: sample 3".
  std::string where() const;

 private:
  struct OpenFile {
    std::string name;
    std::vector<NpyReader> arrays;  ///< One for each input.
    int64_t rows = 0;               ///< Still to be read, of the first input.
  };
  struct Sample {
    Tensors tensors;
    std::string file;
    bool starts_stream = false;
  };

  OpenFile open(size_t index) const;
  void set_rows(int64_t rows);
  bool find_rows();
  void read_rows(int64_t first, int64_t count, Tensors& sample);
  std::optional<Sample> read_sample();

  const Graph& graph_;
  std::optional<Data> data_;
  std::vector<TensorSpec> inputs_;
  KeptState state_;
  Remainder remainder_;
  ProgressCallback progress_;
  std::optional<int64_t> rows_;  // In all the files.
  OpenFile file_;
  size_t opened_files_ = 0;
  int64_t opened_rows_ = 0;
  std::optional<Sample> ahead_;
  Sample last_;
  int64_t taken_ = 0;
};

/// Data in the type of an input. One that takes codes in place of floats still takes floats, which are quantized here.
Tensor convert_for(const Graph& graph, const TensorSpec& input, const Tensor& saved);

}  // namespace quantiler::driver
