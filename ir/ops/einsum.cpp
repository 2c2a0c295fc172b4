#include <quantiler/ir/ops/contraction.h>
#include <quantiler/ir/ops/detail/checks.h>
#include <quantiler/ir/ops/einsum.h>
#include <quantiler/ir/ops/reduce.h>

#include <algorithm>

namespace quantiler {
using namespace detail;
namespace {

/// One for each axis: a letter, or for an axis under the ellipsis its negative position from the end of it.
using Labels = Ints;

struct Equation {
  std::vector<Labels> operands;
  Labels result;
};

constexpr std::string_view ellipsis = "...";

Labels parse_term(std::string_view term, int64_t hidden_axes) {
  Labels labels;
  const size_t dots = term.find(ellipsis);
  for (size_t at = 0; at < term.size(); ++at) {
    const char letter = term[at];
    if (at == dots) {
      for (int64_t label = -hidden_axes; label < 0; ++label) labels.push_back(label);
      at += ellipsis.size() - 1;
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
    } else {
      fail("the term '{}' may hold only letters and one ellipsis", term);
    }
  }
  return labels;
}

Equation parse_equation(std::string text, const Operands& operands) {
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string_view terms = std::string_view(text).substr(0, arrow);
  if (std::cmp_not_equal(std::ranges::count(terms, ',') + 1, operands.size())) {
    fail("the equation '{}' must have a term for each of {} operands", text, operands.size());
  }
  Equation equation;
  std::map<int64_t, int> uses;
  int64_t most_hidden = 0;
  for (size_t index = 0; index < operands.size(); ++index) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const int64_t hidden = operands[index].rank() - std::ssize(parse_term(term, 0));
    const Labels& labels = equation.operands.emplace_back(parse_term(term, hidden));
    if (std::ssize(labels) != operands[index].rank()) {
      fail("the term '{}' does not fit {}", term, to_string(operands[index]));
    }
    most_hidden = std::max(most_hidden, hidden);
    for (const int64_t label : labels) ++uses[label];
  }
  if (arrow != std::string::npos) equation.result = parse_term(std::string_view(text).substr(arrow + 2), most_hidden);
  for (const auto& [label, count] : uses) {
    if (arrow == std::string::npos && (label < 0 || count == 1)) equation.result.push_back(label);
  }
  for (const int64_t label : equation.result) {
    if (!uses.contains(label) || std::ranges::count(equation.result, label) > 1) {
      fail("each letter in the result of '{}' must be there once, and in some operand", text);
    }
  }
  return equation;
}

struct Factor {
  Value value;
  Labels labels;

  int64_t axis_of(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
};

Labels joined_labels(std::initializer_list<Labels> parts) {
  Labels all;
  for (const Labels& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Shape extents_of(const Expander& to, const Factor& x, const Labels& labels) {
  Shape extents;
  for (const int64_t label : labels) extents.push_back(to.shape(x.value)[x.axis_of(label)]);
  return extents;
}

Value in_order(const Expander& to, const Factor& x, const Labels& order) {
  Ints perm;
  for (const int64_t label : order) perm.push_back(x.axis_of(label));
  return to.transposed(x.value, perm);
}

/// Once two axes of extent n are merged, their diagonal is every (n + 1)th element.
Factor without_repeats(const Expander& to, Factor x) {
  for (int64_t axis = 0; axis < std::ssize(x.labels); ++axis) {
    const int64_t first = x.axis_of(x.labels[axis]);
    if (first == axis) continue;
    Ints perm = identity_permutation(static_cast<int>(x.labels.size()));
    std::rotate(perm.begin() + first + 1, perm.begin() + axis, perm.begin() + axis + 1);
    Shape merged = to.shape(x.value);
    const int64_t extent = merged[axis];
    if (merged[first] != extent) fail("a repeated letter has the extents {} and {}", merged[first], extent);
    merged.erase(merged.begin() + axis);
    merged[first] = extent * extent;
    x.value = to.sliced(to.reshaped(to.transposed(x.value, perm), merged), first, 0, merged[first], extent + 1);
    x.labels.erase(x.labels.begin() + axis--);
  }
  return x;
}

Factor summed_down_to(const Expander& to, Factor x, const Labels& kept) {
  Reduce sum(ReduceKind::sum);
  sum.keep_dims = false;
  for (const int64_t label : x.labels) {
    if (!contains(kept, label)) sum.axes.push_back(x.axis_of(label));
  }
  std::erase_if(x.labels, [&](int64_t label) { return !contains(kept, label); });
  if (!sum.axes.empty()) x.value = to.add(sum, {x.value});
  return x;
}

/// The product, summed over the labels that are not `needed` later.
Factor contracted(const Expander& to, Factor a, Factor b, const Labels& needed) {
  Labels batch;
  Labels depth;
  for (const int64_t label : a.labels) {
    if (!contains(b.labels, label)) continue;
    // An extent of 1 broadcasts, so such a label factors out of the sum.
    const bool same_extent = extents_of(to, a, {label}) == extents_of(to, b, {label});
    if (contains(needed, label)) {
      batch.push_back(label);
    } else if (same_extent) {
      depth.push_back(label);
    }
  }
  a = summed_down_to(to, std::move(a), joined_labels({needed, depth}));
  b = summed_down_to(to, std::move(b), joined_labels({needed, depth}));
  const auto own_labels = [&](Labels labels) {
    std::erase_if(labels, [&](int64_t label) { return contains(batch, label) || contains(depth, label); });
    return labels;
  };
  const Labels rows = own_labels(a.labels);
  const Labels columns = own_labels(b.labels);
  const auto as_matrices = [&](const Factor& x, const Labels& first, const Labels& second) {
    const Shape matrix{element_count(extents_of(to, x, first)), element_count(extents_of(to, x, second))};
    return to.reshaped(in_order(to, x, joined_labels({batch, first, second})),
                       joined_labels({extents_of(to, x, batch), matrix}));
  };
  MatMul matmul;
  const DType dtype = to.dtype(a.value);
  if (!is_float(dtype)) matmul.types.output = dtype;
  const Value product = to.add(matmul, {as_matrices(a, rows, depth), as_matrices(b, depth, columns)});
  const Shape batch_shape(to.shape(product).begin(), to.shape(product).end() - 2);
  const Shape shape = joined_labels({batch_shape, extents_of(to, a, rows), extents_of(to, b, columns)});
  return {to.reshaped(product, shape), joined_labels({batch, rows, columns})};
}

}  // namespace

Type Einsum::type(const Operands& operands) const {
  constexpr size_t most_operands = 64;
  operands.expect(1, most_operands);
  expect_number(operands, 0);
  const DType dtype = common_dtype(operands);
  if (!all_ranked(operands)) return TensorType::unranked(dtype);
  const Equation parsed = parse_equation(equation, operands);
  std::map<int64_t, Dims> extents;
  for (size_t index = 0; index < operands.size(); ++index) {
    for (int axis = 0; axis < operands[index].rank(); ++axis) {
      Dims& extent = extents[parsed.operands[index][axis]];
      extent = broadcast(extent, {operands[index].dim(axis)});
    }
  }
  Dims dims;
  for (const int64_t label : parsed.result) dims.push_back(extents.at(label).front());
  return TensorType::symbolic(dtype, std::move(dims));
}

Value Einsum::expand(const Expander& to, const Values& operands) const {
  const Equation parsed = parse_equation(equation, Operands(to.graph(), operands));
  Factor product = without_repeats(to, {operands[0], parsed.operands[0]});
  for (size_t index = 1; index < operands.size(); ++index) {
    Labels needed = parsed.result;
    for (size_t later = index + 1; later < operands.size(); ++later)
      needed = joined_labels({needed, parsed.operands[later]});
    product =
        contracted(to, std::move(product), without_repeats(to, {operands[index], parsed.operands[index]}), needed);
  }
  return in_order(to, summed_down_to(to, std::move(product), parsed.result), parsed.result);
}

}  // namespace quantiler
