#include <quantiler/analysis/compare.h>
#include <quantiler/tools/driver/internal/convert.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/scoreboard.h>

#include <algorithm>

namespace quantiler::driver {
namespace {

std::string labels_key(const DataFile& file) {
  if (file.keys && file.keys->size() == 1) return file.keys->front();
  if (file.keys && std::ranges::count(*file.keys, "labels") == 0) {
    fail("{}: holds {}; labels must be the only array, or be named 'labels'", file.name, quoted_list(*file.keys));
  }
  return "labels";
}

Ints read_labels(const Data& data) {
  Ints labels;
  for (size_t index = 0; index < data.impl().file_count; ++index) {
    const DataFile file = data.impl().open(index);
    const std::string key = labels_key(file);
    NpyReader array = file.open(key);
    const Tensor saved = array.read(array.shape());
    const Ints some = in_context([&] { return fmt::format("{}: '{}' must hold class numbers", file.name, key); },
                                 [&] { return convert_saved(saved, DType::i64).integers(); });
    labels.insert(labels.end(), some.begin(), some.end());
  }
  return labels;
}

}  // namespace

Scoreboard::Scoreboard(const Data& labels, const TensorSpec& output)
    : file_(labels.impl().name), output_(output.name), labels_(read_labels(labels)) {
  // Trailing axes of 1 are what a global pool leaves.
  const auto last = std::find_if(output.shape.rbegin(), output.shape.rend(), [](int64_t n) { return n != 1; });
  if (last == output.shape.rend() || element_count(output.shape) == 0) {
    fail("{}: top-1 needs a score for each class, but '{}' is {}", file_, output_, to_string(output.shape));
  }
  classes_ = *last;
  rows_ = element_count(output.shape) / classes_;
}

void Scoreboard::expect_samples(int64_t samples) const {
  if (std::ssize(labels_) != samples * rows_) {
    fail("{}: holds {} labels for {} rows of '{}'; one class number for each would work", file_, labels_.size(),
         samples * rows_, output_);
  }
  for (const int64_t label : labels_) {
    if (label < 0 || label >= classes_) {
      fail("{}: holds the label {}, but '{}' has the classes 0 to {}", file_, label, output_, classes_ - 1);
    }
  }
}

void Scoreboard::add(const Tensor& source, const Tensor& program) {
  const int64_t first = samples_++ * rows_;
  if (first + rows_ > std::ssize(labels_)) return;  // top1() will fail, and by then knows how many are missing.
  const auto labels = std::span(labels_).subspan(first, rows_);
  source_hits_ += count_top1(source, labels);
  program_hits_ += count_top1(program, labels);
}

Scores Scoreboard::top1() const {
  expect_samples(samples_);
  const auto rows = static_cast<double>(labels_.size());
  return {static_cast<double>(source_hits_) / rows, static_cast<double>(program_hits_) / rows};
}

}  // namespace quantiler::driver
