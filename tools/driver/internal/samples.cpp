#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/ops/quantization.h>
#include <quantiler/rewrite/quantization/edges.h>
#include <quantiler/tools/driver/internal/convert.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/sample_shapes.h>
#include <quantiler/tools/driver/internal/samples.h>

#include <algorithm>

namespace quantiler::driver {
namespace {

int64_t rows_for(const TensorSpec& input, const NpyReader& array, const std::string& file) {
  const std::optional<int64_t> rows = rows_in(array.shape(), input.shape);
  if (!rows) fail("{}: '{}' {}", file, input.name, explain_mismatch(array.shape(), input.shape));
  return *rows;
}

/// An input that takes codes in place of floats still takes the source's float data, which is quantized here.
Tensor convert_for(const Graph& graph, const TensorSpec& input, const Tensor& saved) {
  if (!is_float(saved.dtype()) || !input.affine || !was_float_input(graph, input.name))
    return convert_saved(saved, input.dtype);
  return quantize(convert_saved(saved, DType::f32), *input.affine);
}

std::string labels_key(const DataFile& file) {
  if (file.keys && file.keys->size() == 1) return file.keys->front();
  if (file.keys && std::ranges::count(*file.keys, "labels") == 0) {
    fail("{}: holds {}; labels must be the only array, or be named 'labels'", file.name, quoted_list(*file.keys));
  }
  return "labels";
}

}  // namespace

Samples::Samples(const Graph& graph, std::optional<Data> data, Remainder remainder)
    : graph_(graph), data_(std::move(data)), state_(graph) {
  const std::vector<Port> inputs = given_inputs(graph);
  if (has_state()) remainder = Remainder::refuse;  // A batch must not join two streams.
  if (inputs.empty()) {
    if (data_) fail("{}: the model has no inputs, so it takes no data", data_->impl().name);
    return;
  }
  if (!data_) fail("the model needs data for {}; give it with --input", quoted_list(inputs, &Port::name));
  for (TensorSpec& input : specs_of(graph, inputs)) feeds_.push_back({std::move(input)});

  const Data::Impl& files = data_->impl();
  int64_t rows = 0;
  for (size_t index = 0; index < files.file_count; ++index) rows += check_file(files.open(index), remainder);
  const int64_t batch = batch_of(feeds_[0].input.shape);
  if (rows == 0) fail("{}: holds no samples", files.name);
  if (rows < batch) fail("{}: holds {} rows, fewer than one batch of {}", files.name, rows, batch);
  size_ = rows / batch;
}

/// Gives the file's rows of the first input.
int64_t Samples::check_file(const DataFile& file, Remainder remainder) const {
  int64_t first_rows = 0;
  double first_samples = 0;
  for (const Feed& feed : feeds_) {
    const TensorSpec& input = feed.input;
    const int64_t rows = rows_for(input, open_input(file, graph_, input.name), file.name);
    const int64_t batch = batch_of(input.shape);
    if (remainder == Remainder::refuse && rows % batch != 0) {
      fail("{}: '{}' has {} rows, but the input {} takes {} at a time", file.name, input.name, rows,
           to_string(input.shape), batch);
    }
    const double samples = static_cast<double>(rows) / static_cast<double>(batch);
    if (&feed == &feeds_.front()) {
      first_rows = rows;
      first_samples = samples;
    } else if (samples != first_samples) {
      fail("{}: '{}' holds {:g} samples and '{}' holds {:g}; every input needs the same number", file.name,
           feeds_[0].input.name, first_samples, input.name, samples);
    }
  }
  return first_rows;
}

/// Moves on to the next file that has any.
void Samples::find_rows(Feed& feed) const {
  while (feed.rows_left == 0) {
    const Data::Impl& files = data_->impl();
    if (feed.next_file == files.file_count) fail("{}: has fewer samples than when it was opened", files.name);
    const DataFile file = files.open(feed.next_file++);
    feed.file = file.name;
    feed.reader = open_input(file, graph_, feed.input.name);
    feed.rows_left = rows_for(feed.input, *feed.reader, file.name);
  }
}

Tensor Samples::read_sample(Feed& feed) const {
  const TensorSpec& input = feed.input;
  const int64_t batch = batch_of(input.shape);
  const int64_t row_size = element_count(input.shape) / batch;
  std::optional<Tensor> gathered;
  for (int64_t filled = 0; filled < batch;) {
    find_rows(feed);
    const int64_t rows = std::min(batch - filled, feed.rows_left);
    const Tensor saved = feed.reader->read({rows * row_size});
    const Tensor piece = in_context([&] { return fmt::format("{}: '{}'", feed.file, input.name); },
                                    [&] { return convert_for(graph_, input, saved); });
    feed.rows_left -= rows;
    if (rows == batch) return piece.reshaped(input.shape);
    if (!gathered) gathered.emplace(input.dtype, input.shape);
    std::ranges::copy(piece.bytes(), gathered->mutable_bytes().begin() + filled * row_size * byte_size(input.dtype));
    filled += rows;
  }
  return *gathered;
}

Tensors Samples::next() {
  starts_stream_ = feeds_.empty() ? position_ == 0 : feeds_[0].rows_left == 0;
  if (starts_stream_) state_.reset();
  Tensors sample;
  for (Feed& feed : feeds_) sample.push_back(read_sample(feed));
  ++position_;
  return state_.completed(sample);
}

std::string Samples::where() const {
  if (feeds_.empty()) return fmt::format("run {}", position_ - 1);
  return fmt::format("{}: sample {}", feeds_[0].file, position_ - 1);
}

int64_t feed_calibration(const Graph& graph, const Data& data, const ProgressCallback& progress,
                         const std::function<void(std::span<const Tensor>)>& sink) {
  Samples samples(graph, data, Remainder::regroup);
  for (int64_t done = 0; done < samples.size(); ++done) {
    report_progress(progress, {"calibrating", done, samples.size()});
    const Tensors sample = samples.next();
    in_context([&] { return samples.where(); }, [&] { sink(sample); });
    if (samples.has_state()) samples.keep_state(evaluate(graph, sample, {.run = static_cast<uint64_t>(done)}));
  }
  return samples.size();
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

}  // namespace quantiler::driver
