#include <quantiler/ir/ops/quantization.h>
#include <quantiler/rewrite/quantization/edges.h>
#include <quantiler/tools/driver/internal/convert.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/sample_shapes.h>
#include <quantiler/tools/driver/internal/samples.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace quantiler::driver {
namespace {

int64_t rows_for(const TensorSpec& input, const NpyReader& array, const std::string& file) {
  const std::optional<int64_t> rows = rows_in(array.shape(), input.shape);
  if (!rows) fail("{}: '{}' {}", file, input.name, explain_mismatch(array.shape(), input.shape));
  return *rows;
}

}  // namespace

Tensor convert_for(const Graph& graph, const TensorSpec& input, const Tensor& saved) {
  if (!is_float(saved.dtype()) || !input.affine || !was_float_input(graph, input.name))
    return convert_saved(saved, input.dtype);
  return quantize(convert_saved(saved, DType::f32), *input.affine);
}

Samples::Samples(const Graph& graph, std::optional<Data> data, Remainder remainder, ProgressCallback progress)
    : graph_(graph),
      data_(std::move(data)),
      inputs_(specs_of(graph, given_inputs(graph))),
      state_(graph),
      remainder_(has_state() ? Remainder::refuse : remainder),  // A batch must not join two streams.
      progress_(std::move(progress)) {
  if (inputs_.empty()) {
    if (data_) fail("{}: the model has no inputs, so it takes no data", data_->impl().name);
    rows_ = 1;
    return;
  }
  if (!data_) fail("the model needs input data for {} (--input)", quoted_list(inputs_, &TensorSpec::name));
  if (!data_->impl().is_made_on_demand) size();
}

int64_t Samples::batch() const { return inputs_.empty() ? 1 : batch_of(inputs_[0].shape); }

int64_t Samples::size() {
  if (!rows_) {
    const size_t files = data_.value().impl().file_count;
    int64_t rows = 0;
    for (size_t index = 0; index < files; ++index) {
      report_progress(progress_, {"checking", static_cast<int64_t>(index), static_cast<int64_t>(files)});
      rows += open(index).rows;
    }
    set_rows(rows);
  }
  return rows_.value() / batch();
}

int64_t Samples::expected_size() const {
  if (rows_) return *rows_ / batch();
  const auto files = static_cast<double>(data_.value().impl().file_count);
  const double rows_per_file =
      opened_files_ == 0 ? 1 : static_cast<double>(opened_rows_) / static_cast<double>(opened_files_);
  return std::max<int64_t>(taken_ + 1, std::llround(std::min(files * rows_per_file, 0x1p62)) / batch());
}

int64_t Samples::dropped_rows() {
  const int64_t used = size() * batch();
  return rows_.value() - used;
}

void Samples::set_rows(int64_t rows) {
  const std::string& name = data_.value().impl().name;
  if (rows == 0) fail("{}: holds no samples", name);
  if (rows < batch()) fail("{}: holds {} rows, fewer than one batch of {}", name, rows, batch());
  if (rows_ && rows != *rows_) fail("{}: had {} rows when it was opened, and now has {}", name, *rows_, rows);
  rows_ = rows;
}

Samples::OpenFile Samples::open(size_t index) const {
  const DataFile file = data_.value().impl().open(index);
  OpenFile opened{file.name};
  double first_samples = 0;
  for (const TensorSpec& input : inputs_) {
    opened.arrays.push_back(open_input(file, graph_, input.name));
    const int64_t rows = rows_for(input, opened.arrays.back(), file.name);
    const int64_t batch = batch_of(input.shape);
    if (remainder_ == Remainder::refuse && rows % batch != 0) {
      fail("{}: '{}' has {} rows, but the input {} takes {} at a time", file.name, input.name, rows,
           to_string(input.shape), batch);
    }
    const double samples = static_cast<double>(rows) / static_cast<double>(batch);
    if (&input == &inputs_.front()) {
      opened.rows = rows;
      first_samples = samples;
    } else if (samples != first_samples) {
      fail("{}: '{}' holds {:g} samples and '{}' holds {:g}; every input needs the same number", file.name,
           inputs_[0].name, first_samples, input.name, samples);
    }
  }
  return opened;
}

/// Moves on to the next file that has any. False at the end of the data.
bool Samples::find_rows() {
  while (file_.rows == 0) {
    file_ = {};
    if (opened_files_ == data_.value().impl().file_count) {
      set_rows(opened_rows_);
      return false;
    }
    file_ = open(opened_files_++);
    opened_rows_ += file_.rows;
  }
  return true;
}

/// The numbers are rows of the first input. Every other input gives the same share of its own batch.
void Samples::read_rows(int64_t first, int64_t count, Tensors& sample) {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const TensorSpec& input = inputs_[index];
    const int64_t own_batch = batch_of(input.shape);
    const auto elements = [&](int64_t rows) {
      return rows * own_batch / batch() * (element_count(input.shape) / own_batch);
    };
    const Tensor saved = file_.arrays[index].read({elements(count)});
    const Tensor piece = in_context([&] { return fmt::format("{}: '{}'", file_.name, input.name); },
                                    [&] { return convert_for(graph_, input, saved); });
    if (count == batch()) {
      sample[index] = piece.reshaped(input.shape);
      continue;
    }
    if (first == 0) sample[index] = Tensor(input.dtype, input.shape);
    std::ranges::copy(piece.bytes(), sample[index].mutable_bytes().begin() + elements(first) * byte_size(input.dtype));
  }
  file_.rows -= count;
}

std::optional<Samples::Sample> Samples::read_sample() {
  if (inputs_.empty()) return Sample{.starts_stream = taken_ == 0};
  Sample sample{.tensors = Tensors(inputs_.size()), .starts_stream = file_.rows == 0};
  for (int64_t filled = 0; filled < batch();) {
    if (!find_rows()) return std::nullopt;
    const int64_t rows = std::min(batch() - filled, file_.rows);
    read_rows(filled, rows, sample.tensors);
    filled += rows;
  }
  sample.file = file_.name;
  return sample;
}

bool Samples::has_next() {
  if (inputs_.empty()) return taken_ == 0;
  if (!ahead_) ahead_ = read_sample();
  return ahead_.has_value();
}

Tensors Samples::next() {
  if (!ahead_) ahead_ = read_sample();
  if (!ahead_) fail("{}: has fewer samples than when it was opened", data_.value().impl().name);
  last_ = *std::exchange(ahead_, std::nullopt);
  if (last_.starts_stream) state_.reset();
  ++taken_;
  return state_.completed(last_.tensors);
}

std::string Samples::where() const {
  if (inputs_.empty()) return fmt::format("run {}", taken_ - 1);
  return fmt::format("{}: sample {}", last_.file, taken_ - 1);
}

}  // namespace quantiler::driver
