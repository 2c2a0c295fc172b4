#pragma once

#include <quantiler/tools/driver/metric.h>
#include <quantiler/tools/driver/program.h>

namespace quantiler::driver {

/// Holds the rows of scores in an output against their labels.
class Scoreboard {
 public:
  /// The labels are the one array of each file, or the one named "labels".
  Scoreboard(const Data& labels, const TensorSpec& output);

  /// Fails unless there is a class for each row of this many samples.
  void expect_samples(int64_t samples) const;
  /// The output for the next sample.
  void add(const Tensor& source, const Tensor& program);
  Scores top1() const;

 private:
  std::string file_;
  std::string output_;
  Ints labels_;
  int64_t classes_ = 0;
  int64_t rows_ = 0;  // Of one sample.
  int64_t samples_ = 0;
  int64_t source_hits_ = 0;
  int64_t program_hits_ = 0;
};

}  // namespace quantiler::driver
