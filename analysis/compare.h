// How far one graph's results are from another's.
#pragma once

#include <quantiler/analysis/calibration.h>

namespace quantiler {

/// Sums up the error of many values. NaN matches only NaN, and an infinity only itself.
class ErrorMeter {
 public:
  void add(double wanted, double got);
  void add(const ErrorMeter& other);

  double largest() const { return largest_; }
  /// The power of the wanted values over that of the errors. Infinite if there is no error.
  double sqnr_db() const;

 private:
  double signal_ = 0;
  double noise_ = 0;
  double largest_ = 0;
};

/// A tensor that both graphs compute.
struct Compared {
  std::string name;
  Value source;
  Value candidate;
  ErrorMeter error;  ///< In real units if the source's tensor is float or quantized, and in codes otherwise.
  /// Of a layer, against the source's ops on the candidate's own values of the layers before it.
  ErrorMeter added;
};

/// Runs two graphs with the same inputs and outputs, sample by sample. Both must outlive it.
class Comparison {
 public:
  Comparison(const Graph& source, const Graph& candidate, Executor executor = reference_executor(),
             Checkpoint checkpoint = {});

  struct Outputs {
    Tensors source;
    Tensors candidate;
  };
  /// Sample k is run k of the random nodes. Only the first 32 count towards Compared::added, which costs a third run.
  Outputs add(std::span<const Tensor> inputs);
  /// Gives what adding them in turn would, but runs several at once, so the executor must allow that.
  std::vector<Outputs> add_all(std::span<const Tensors> samples);
  /// A number of samples for add_all that keeps the cores busy, as far as there is memory for that.
  int64_t batch_size() const;

  const std::vector<Compared>& outputs() const { return outputs_; }
  /// Each computed value of the source whose label the candidate has on a value of the same shape.
  const std::vector<Compared>& layers() const { return layers_; }

 private:
  struct Sample;

  Sample measure_sample(std::span<const Tensor> inputs, Draw draw) const;
  void isolate_layers(std::span<const Tensor> inputs, Draw draw, const std::vector<std::vector<double>>& candidates,
                      std::vector<Compared>& layers) const;
  Outputs merge(Sample sample);

  const Graph& source_;
  const Graph& candidate_;
  Executor executor_;
  Checkpoint checkpoint_;
  Draw draw_;
  std::vector<Compared> outputs_;
  std::vector<Compared> layers_;
};

/// Splits the scores into one row for each label, and counts the rows whose first largest score is at that label.
int64_t count_top1(const Tensor& scores, std::span<const int64_t> labels);

}  // namespace quantiler
