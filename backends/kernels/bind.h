// What the binders share: each turns one node into the parameters of a C kernel.
#pragma once

#include <quantiler/backends/kernels/binding.h>
#include <quantiler/ir/ops/integer.h>

#include <map>
#include <string_view>

namespace quantiler::kernels {

/// A node that is to be given a kernel. Its types are static.
struct Site {
  const Graph& graph;
  Value value;

  template <typename T>
  const T& op() const {
    return dynamic_cast<const T&>(graph.op(value));
  }
  size_t operand_count() const { return graph[value].operands.size(); }
  const TensorType& operand(size_t index) const { return graph.type(graph.operand(value, index)); }
  const TensorType& result() const { return graph.type(value); }
};

/// Gives an empty binding for a form of the op that has no kernel.
using Binder = std::function<Binding(const Site&)>;
using Binders = std::map<std::string, Binder, std::less<>>;

void add_elementwise_binders(Binders& binders);
void add_movement_binders(Binders& binders);
void add_random_binders(Binders& binders);
void add_summing_binders(Binders& binders);

/// A float travels as its bit pattern.
qt_type c_type(DType dtype);
qt_format c_format(DType dtype);
qt_multiplier c_multiplier(const Multiplier& multiplier);
qt_narrowing c_narrowing(const Narrowing& narrowing);
qt_view c_view(const TileView& view);

/// The nearest value of an integer type, as a lane holds it.
int64_t saturate(double value, DType dtype);

/// The map of the first `operand_count` operands. Fails if the op has no footprint.
qt_map c_map(const Site& site, size_t operand_count);
inline qt_map c_map(const Site& site) { return c_map(site, site.operand_count()); }
Footprint footprint_of(const Site& site);

/// The views of one call, for a kernel with a fixed number of operands.
struct CViews {
  static constexpr size_t most_operands = 5;
  explicit CViews(const TileCall& call);

  std::array<qt_view, most_operands> operands;
  qt_view result;
};

/// A C kernel and its name. `Extra` is what it takes after the views.
template <typename P, typename Result = void, typename... Extra>
struct Kernel {
  std::string_view name;
  Result (*function)(const P*, const qt_view*, const qt_view*, Extra...);
};

template <typename P, typename Result, typename... Extra>
Kernel<P, Result, Extra...> named_kernel(std::string_view name,
                                         Result (*function)(const P*, const qt_view*, const qt_view*, Extra...)) {
  return {name, function};
}

#define QT_KERNEL(function) named_kernel(#function, function)

template <typename P>
Binding bound(Kernel<P> kernel, const P& params) {
  return {.function = kernel.name, .params = {params}, .run = [kernel, params](const TileCall& call) {
            const CViews views(call);
            kernel.function(&params, views.operands.data(), &views.result);
          }};
}

}  // namespace quantiler::kernels
