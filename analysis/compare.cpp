#include <quantiler/analysis/compare.h>
#include <quantiler/ir/evaluate_internal.h>
#include <quantiler/ir/ops/quantization.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <unordered_map>

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>

namespace quantiler {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

constexpr uint64_t isolated_samples = 32;
/// Of the layers of all samples in a batch. One takes some 16 bytes while its sample runs.
constexpr int64_t most_batch_elements = int64_t{1} << 25;

bool has_static_affine(const TensorType& type) { return type.affine() && !type.affine()->is_dynamic(); }
bool stands_for_reals(const TensorType& type) { return is_float(type.dtype()) || has_static_affine(type); }

std::vector<double> reals_of(const Tensor& tensor, const TensorType& type) {
  return (has_static_affine(type) ? dequantize(tensor, *type.affine()) : tensor).reals();
}

/// The permutation that gives a value the layout of the source tensor that it stands for.
Ints source_order(const Graph& graph, Value value) {
  const Ints& perm = graph[value].label.perm;
  return perm.empty() ? identity_permutation(graph.type(value).rank()) : perm;
}

/// The elements of transpose(values, perm).
std::vector<double> transposed(std::vector<double> values, const Shape& shape, const Ints& perm) {
  if (std::ranges::is_sorted(perm)) return values;
  const Shape result_shape = permute(shape, perm);
  const Ints strides = permute(strides_of(shape), perm);
  std::vector<double> result(values.size());
  Ints index(shape.size(), 0);
  for (double& element : result) {
    int64_t from = 0;
    for (size_t axis = 0; axis < index.size(); ++axis) from += index[axis] * strides[axis];
    element = values[from];
    advance_index(index, result_shape);
  }
  return result;
}

bool is_labelled_tensor(const Graph& graph, Value value) {
  const Node& node = graph[value];
  if (node.label.name.empty() || node.type.is_tuple() || node.op->role() == Role::leaf) return false;
  const TensorType& type = node.type.tensor();
  const bool perm_fits = node.label.perm.empty() || (type.is_ranked() && std::ssize(node.label.perm) == type.rank());
  return type.is_static() && type.dtype() != DType::unknown && perm_fits;
}

bool is_comparable(const Graph& source, Value wanted, const Graph& candidate, Value got) {
  const TensorType& a = source.type(wanted);
  const TensorType& b = candidate.type(got);
  const auto extents = [](const Graph& graph, Value value) {
    Shape shape = permute(graph.type(value).shape(), source_order(graph, value));
    // A dense layer's result has more leading axes of 1 in the program.
    shape.erase(shape.begin(), std::ranges::find_if(shape, [](int64_t extent) { return extent != 1; }));
    return shape;
  };
  if (extents(source, wanted) != extents(candidate, got)) return false;
  return stands_for_reals(a) ? stands_for_reals(b) : a.dtype() == b.dtype();
}

/// Of several values with one label the last is taken: it has been through all that was put in the tensor's place.
std::vector<Compared> match_layers(const Graph& source, const Graph& candidate) {
  std::unordered_map<std::string_view, Values> by_label;
  for (const Value value : candidate.values()) {
    if (is_labelled_tensor(candidate, value)) by_label[candidate[value].label.name].push_back(value);
  }
  std::vector<Compared> layers;
  const Values values = source.values();
  for (auto value = values.rbegin(); value != values.rend(); ++value) {
    if (!is_labelled_tensor(source, *value)) continue;
    Values& same = by_label[source[*value].label.name];
    const auto match = std::find_if(same.rbegin(), same.rend(),
                                    [&](Value got) { return is_comparable(source, *value, candidate, got); });
    if (match == same.rend()) continue;
    layers.push_back({source[*value].label.name, *value, *match});
    same.clear();
  }
  std::ranges::reverse(layers);
  return layers;
}

/// The tensors of the values on one side of the comparisons.
class Recording {
 public:
  Recording(const Graph& graph, Value Compared::* side, const std::vector<Compared>& outputs,
            const std::vector<Compared>& layers) {
    for (const auto* list : {&outputs, &layers}) {
      for (const Compared& compared : *list) {
        const Tensor* constant = graph.constant(compared.*side);
        tensors_[compared.*side] = constant != nullptr ? *constant : Tensor();
      }
    }
  }

  Observer observer() {
    return [this](Value value, const Tensor& tensor) {
      if (const auto wanted = tensors_.find(value); wanted != tensors_.end()) wanted->second = tensor;
    };
  }
  const Tensor& operator[](Value value) const { return tensors_.at(value); }

 private:
  std::map<Value, Tensor> tensors_;
};

void measure(Compared& compared, ErrorMeter Compared::* meter, const std::vector<double>& wanted,
             const std::vector<double>& got) {
  if (wanted.size() != got.size()) fail("'{}' has {} elements against {}", compared.name, got.size(), wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) (compared.*meter).add(wanted[i], got[i]);
}

std::vector<Compared> unmeasured(std::vector<Compared> tensors) {
  for (Compared& tensor : tensors) tensor.error = tensor.added = {};
  return tensors;
}

void add_errors(std::vector<Compared>& totals, const std::vector<Compared>& parts) {
  for (size_t i = 0; i < totals.size(); ++i) {
    totals[i].error.add(parts[i].error);
    totals[i].added.add(parts[i].added);
  }
}

}  // namespace

void ErrorMeter::add(double wanted, double got) {
  if (std::isfinite(wanted)) signal_ += wanted * wanted;
  if (wanted == got || (std::isnan(wanted) && std::isnan(got))) return;
  const double error = std::isnan(wanted - got) ? infinity : std::abs(wanted - got);
  noise_ += error * error;
  largest_ = std::max(largest_, error);
}

void ErrorMeter::add(const ErrorMeter& other) {
  signal_ += other.signal_;
  noise_ += other.noise_;
  largest_ = std::max(largest_, other.largest_);
}

double ErrorMeter::sqnr_db() const { return noise_ == 0 ? infinity : 10 * std::log10(signal_ / noise_); }

Comparison::Comparison(const Graph& source, const Graph& candidate, Executor executor, Checkpoint checkpoint)
    : source_(source),
      candidate_(candidate),
      executor_(std::move(executor)),
      checkpoint_(std::move(checkpoint)),
      layers_(match_layers(source, candidate)) {
  if (source.outputs().size() != candidate.outputs().size()) {
    fail("cannot compare {} outputs with {}", source.outputs().size(), candidate.outputs().size());
  }
  for (size_t i = 0; i < source.outputs().size(); ++i) {
    outputs_.push_back({source.outputs()[i].name, source.outputs()[i].value, candidate.outputs()[i].value});
  }
}

/// Each sample has meters of its own, which are summed in order, so no figure depends on the number of threads.
struct Comparison::Sample {
  std::vector<Compared> outputs;
  std::vector<Compared> layers;
  Outputs results;
};

Comparison::Outputs Comparison::add(std::span<const Tensor> inputs) { return merge(measure_sample(inputs, draw_)); }

std::vector<Comparison::Outputs> Comparison::add_all(std::span<const Tensors> samples) {
  std::vector<Sample> measured(samples.size());
  std::vector<std::exception_ptr> failures(samples.size());
  tbb::parallel_for(size_t{0}, samples.size(), [&](size_t i) {
    Draw draw = draw_;
    draw.run += i;
    try {
      measured[i] = measure_sample(samples[i], draw);
    } catch (...) {
      failures[i] = std::current_exception();
    }
  });
  std::vector<Outputs> results;
  for (size_t i = 0; i < samples.size(); ++i) {
    if (failures[i]) std::rethrow_exception(failures[i]);
    results.push_back(merge(std::move(measured[i])));
  }
  return results;
}

int64_t Comparison::batch_size() const {
  int64_t elements = 1;
  const auto count = [&](Value value) { elements += source_.type(value).is_static() ? source_.type(value).size() : 0; };
  for (const Port& input : source_.inputs()) count(input.value);
  for (const Compared& layer : layers_) count(layer.source);
  for (const Compared& output : outputs_) count(output.source);
  return std::clamp<int64_t>(most_batch_elements / elements, 1, int64_t{2} * tbb::info::default_concurrency());
}

Comparison::Outputs Comparison::merge(Sample sample) {
  add_errors(outputs_, sample.outputs);
  add_errors(layers_, sample.layers);
  ++draw_.run;
  return std::move(sample.results);
}

Comparison::Sample Comparison::measure_sample(std::span<const Tensor> inputs, Draw draw) const {
  Sample sample{unmeasured(outputs_), unmeasured(layers_)};
  Recording wanted(source_, &Compared::source, outputs_, layers_);
  Recording got(candidate_, &Compared::candidate, outputs_, layers_);
  const auto record = [&](const Graph& graph, const Observer& observer) {
    executor_(graph, inputs, draw, [&](Value value, const Tensor& tensor) {
      reach(checkpoint_);
      observer(value, tensor);
    });
  };
  record(source_, wanted.observer());
  record(candidate_, got.observer());

  std::vector<std::vector<double>> candidates;
  for (Compared& layer : sample.layers) {
    reach(checkpoint_);
    const bool in_reals = stands_for_reals(source_.type(layer.source));
    const auto in_source_layout = [&](const Graph& graph, Value value, const Tensor& tensor) {
      return transposed(in_reals ? reals_of(tensor, graph.type(value)) : tensor.reals(), tensor.shape(),
                        source_order(graph, value));
    };
    candidates.push_back(in_source_layout(candidate_, layer.candidate, got[layer.candidate]));
    measure(layer, &Compared::error, in_source_layout(source_, layer.source, wanted[layer.source]), candidates.back());
  }
  if (draw.run < isolated_samples) isolate_layers(inputs, draw, candidates, sample.layers);

  Outputs& results = sample.results;
  for (Compared& output : sample.outputs) {
    results.source.push_back(wanted[output.source]);
    results.candidate.push_back(got[output.candidate]);
    // Whoever reads an output goes by the source's type, whatever the candidate says of it.
    const TensorType& type = source_.type(output.source);
    measure(output, &Compared::error, reals_of(results.source.back(), type), reals_of(results.candidate.back(), type));
  }
  return sample;
}

// Evaluates the source, but goes on from each layer with the candidate's value of it.
void Comparison::isolate_layers(std::span<const Tensor> inputs, Draw draw,
                                const std::vector<std::vector<double>>& candidates,
                                std::vector<Compared>& layers) const {
  size_t next = 0;
  evaluate_substituting(source_, inputs, draw, [&](Value value, Tensor& tensor) {
    reach(checkpoint_);
    while (next < layers.size() && layers[next].source < value) ++next;
    if (next == layers.size() || layers[next].source != value || !source_[value].label.perm.empty()) return;
    const TensorType& type = source_.type(value);
    measure(layers[next], &Compared::added, reals_of(tensor, type), candidates[next]);
    if (!stands_for_reals(type)) return;
    tensor = Tensor::from_reals(has_static_affine(type) ? DType::f32 : type.dtype(), type.shape(), candidates[next]);
    if (has_static_affine(type)) tensor = quantize(tensor, *type.affine());
  });
}

int64_t count_top1(const Tensor& scores, std::span<const int64_t> labels) {
  const std::vector<double> values = scores.reals();
  int64_t hits = 0;
  for (size_t row = 0; row < labels.size(); ++row) {
    const size_t classes = values.size() / labels.size();
    const auto row_scores = std::span(values).subspan(row * classes, classes);
    if (std::ranges::max_element(row_scores) - row_scores.begin() == labels[row]) ++hits;
  }
  return hits;
}

}  // namespace quantiler
