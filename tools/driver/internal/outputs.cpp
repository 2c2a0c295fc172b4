#include <quantiler/ir/ops/quantization.h>
#include <quantiler/ir/state.h>
#include <quantiler/tools/driver/internal/callbacks.h>
#include <quantiler/tools/driver/internal/outputs.h>

#include <algorithm>

namespace quantiler::driver {
namespace {

Shape concatenated_shape(Shape one_run, int64_t runs) {
  if (runs == 1) return one_run;
  if (one_run.empty()) return {runs};
  one_run[0] *= runs;
  return one_run;
}

/// `piece_of` gives the output in one run.
template <typename Piece>
Tensor joined(const std::string& name, std::span<const Tensors> runs, const Piece& piece_of) {
  const Tensor first = piece_of(runs.front());
  Tensor all(first.dtype(), concatenated_shape(first.shape(), std::ssize(runs)));
  auto end = all.mutable_bytes().begin();
  for (const Tensors& run : runs) {
    const Tensor piece = piece_of(run);
    if (piece.dtype() != first.dtype() || piece.shape() != first.shape()) {
      fail("'{}' is {}{} for one sample and {}{} for another; run them separately", name, to_string(first.dtype()),
           to_string(first.shape()), to_string(piece.dtype()), to_string(piece.shape()));
    }
    end = std::ranges::copy(piece.bytes(), end).out;
  }
  return all;
}

enum class Codes { kept, dequantized };

NamedTensors joined_outputs(const Graph& graph, std::span<const Tensors> runs, Codes codes) {
  NamedTensors outputs;
  for (size_t index = 0; const Port& port : shown_outputs(graph)) {
    const std::optional<TensorAffineType>& affine = graph.type(port.value).affine();
    const bool is_converted = codes == Codes::dequantized && affine && !affine->is_dynamic();
    outputs[port.name] = joined(port.name, runs, [&](const Tensors& run) {
      return is_converted ? dequantize(run[index], *affine) : run[index];
    });
    ++index;
  }
  return outputs;
}

}  // namespace

Tensors copies_of(const Tensors& outputs) {
  Tensors copies;
  for (const Tensor& output : outputs)
    copies.push_back(Tensor::from_bytes(output.dtype(), output.shape(), output.bytes()));
  return copies;
}

NamedTensors concatenated(const Graph& graph, std::span<const Tensors> runs) {
  return joined_outputs(graph, runs, Codes::kept);
}

double score_of(const Metric& metric, const Graph& graph, std::span<const Tensors> runs) {
  return call_back(metric, joined_outputs(graph, runs, Codes::dequantized));
}

}  // namespace quantiler::driver
