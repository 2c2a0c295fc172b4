// Convolutions, matrix products and sums over windows.
#include <quantiler/backends/tosa/products.h>
#include <quantiler/ir/ops/accumulate.h>

namespace quantiler::tosa {
namespace {

/// Narrows the sums of the channels from `first` on, if the op has the form that does.
template <typename T>
Term finish_sums(const T& op, const Site& site, const Term& sums, int64_t first = 0) {
  if (site.operands.size() == T::summing_operands) {
    return site.result().dtype() == DType::i32 ? cast(sums, DType::i32) : sums;
  }
  Multipliers multipliers = multipliers_of(site, T::summing_operands);
  if (multipliers.size() > 1) {
    multipliers = Multipliers(multipliers.begin() + first, multipliers.begin() + first + sums.shape.back());
  }
  return narrow({sums}, std::move(multipliers), op.output);
}

Shape places_of(const Site& site) { return {site.result().shape()[1], site.result().shape()[2]}; }

/// Weights over all channels, which are zero outside each output's group.
Term dense_weights(const Codes& weights, int64_t groups) {
  Builder& builder = *weights.term.builder;
  const Tensor* grouped = builder.value_of(weights.term);
  if (grouped == nullptr) fail("TOSA cannot join 48-bit sums of groups with computed weights; 8-bit data would work");
  const Shape& shape = weights.term.shape;
  const Shape dense = with_extent(shape, 3, shape[3] * groups);
  Ints values(element_count(dense), weights.zero_point);
  for (int64_t i = 0; i < grouped->size(); ++i) {
    const int64_t group = i / (grouped->size() / groups);
    values[(i / shape[3] * groups + group) * shape[3] + i % shape[3]] = grouped->integer(i);
  }
  return builder.constant(Tensor::from_integers(grouped->dtype(), dense, values));
}

Term convolve_groups(const QConv& op, const Site& site, const Slide& slide) {
  const Shape& filter = site.type(1).shape();
  Convolution conv{codes_of(site, 0), codes_of(site, 1), site[2].low, slide};
  if (op.groups == 1 || (filter[3] == 1 && is_direct(conv))) return finish_sums(op, site, convolve(conv));

  const int64_t outputs = filter[0] / op.groups;
  Terms parts;
  for (int64_t group = 0; group < op.groups; ++group) {
    Convolution part = conv;
    part.x.term = slice_axis(conv.x.term, 3, group * filter[3], filter[3]);
    part.weights.term = slice_axis(conv.weights.term, 0, group * outputs, outputs);
    part.bias = slice_axis(conv.bias, 0, group * outputs, outputs);
    const Term result = finish_sums(op, site, convolve(part), group * outputs);
    if (result.dtype == DType::i48 && !result.bounds.fits(DType::i32)) {
      // No operator joins tensors of i48.
      conv.weights.term = dense_weights(conv.weights, op.groups);
      return convolve(conv);
    }
    parts.push_back(result.dtype == DType::i48 ? cast(result, DType::i32) : result);
  }
  return concat(parts, 3);
}

Carried export_qconv(const QConv& op, const Site& site) {
  const Shape& filter = site.type(1).shape();
  const Slide slide{{filter[1], filter[2]}, op.window, places_of(site)};
  // Vela itself unrolls a long stride of a dense kernel with no dilation, as in a patch embedding.
  const bool is_plain = op.groups == 1 && op.window.dilation(0) == 1 && op.window.dilation(1) == 1;
  return thinned(convolve_groups(op, site, is_plain ? slide : with_short_strides(site.builder, slide)), slide.places);
}

Carried export_qmatmul(const QMatMul& op, const Site& site) {
  const Codes a = codes_of(site, 0);
  const Codes b = codes_of(site, 1);
  const Shape& shape = site.result().shape();
  if (site.constant(1) == nullptr || b.term.shape[0] != 1) return finish_sums(op, site, multiply(a, b));
  // A constant matrix is better off as weights, which an NPU compresses and multiplies by 16 bits too.
  const int64_t terms = b.term.shape[1];
  const Convolution conv{{reshape(a.term, {1, shape[0], shape[1], terms}), a.zero_point},
                         {reshape(transpose(b.term, {0, 2, 1}), {shape[2], 1, 1, terms}), b.zero_point},
                         site.builder.constant(Tensor(DType::i32, {shape[2]})),
                         {{1, 1}, {}, {shape[0], shape[1]}}};
  return reshape(finish_sums(op, site, convolve(conv)), shape);
}

Carried export_sum_pool(const SumPool& op, const Site& site) {
  constexpr int64_t longest_npu_kernel = 64;
  const Codes x = codes_of(site, 0);
  const Slide slide{op.kernel, op.window, places_of(site)};
  const int64_t channels = x.term.shape[3];
  const int64_t area = op.kernel[0] * op.kernel[1];
  const FittedWindow fitted = fit_window(x.term, slide, x.zero_point);
  const bool is_global = slide.places == Shape{1, 1} && fitted.dilations == Ints{1, 1};
  if (is_global && std::ranges::max(op.kernel) > longest_npu_kernel) {
    const Term values = Codes{fitted.x, x.zero_point}.centered();
    return finish_sums(op, site, sum_along(sum_along(values, 1), 2));
  }
  const Tensor ones =
      Tensor::from_integers(DType::i8, {channels, op.kernel[0], op.kernel[1], 1}, Ints(channels * area, 1));
  const Term bias = site.builder.constant(Tensor(DType::i32, {channels}));
  const Term sums = convolve({x, {site.builder.constant(ones)}, bias, with_short_strides(site.builder, slide)});
  return thinned(finish_sums(op, site, sums.within(Bounds::of(DType::i32))), slide.places);
}

}  // namespace

void add_summing_exporters(Exporters& exporters) {
  exporters.add(export_qconv);
  exporters.add(export_qmatmul);
  exporters.add(export_sum_pool);
}

}  // namespace quantiler::tosa
