#include <quantiler/ir/formats/onnx/reader/input_shapes.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

std::optional<std::string> lone_symbol(const Dim& dim) {
  const std::vector<Dim::Term> terms = dim.terms();
  if (terms.size() != 1 || terms[0].coefficient != 1 || terms[0].symbols.size() != 1) return std::nullopt;
  return terms[0].symbols[0];
}

void check_names(const Graph& graph, const std::map<std::string, Shape>& given) {
  for (const auto& [name, shape] : given) {
    if (std::ranges::find(graph.inputs(), name, &Port::name) != graph.inputs().end()) continue;
    std::string names;
    for (const Port& input : graph.inputs()) names += fmt::format("{}'{}'", names.empty() ? "" : ", ", input.name);
    fail("a shape is given for '{}', but the model has no such input; it has {}", name, names.empty() ? "none" : names);
  }
}

/// How the user would give this shape: "1x3x?x?".
std::string shape_pattern(const Dims& dims) {
  std::string pattern;
  for (const Dim& dim : dims) {
    if (!pattern.empty()) pattern += 'x';
    pattern += dim.is_static() ? to_string(dim) : "?";
  }
  return pattern;
}

}  // namespace

InputShapes::InputShapes(const Graph& graph, const std::map<std::string, Shape>& given) {
  check_names(graph, given);
  const auto for_each_input = [&](const auto& work) {
    for (const Port& input : graph.inputs()) {
      const auto shape = given.find(input.name);
      in_context([&] { return describe(graph, input.value); },
                 [&] { work(input.name, graph[input.value].type, shape == given.end() ? nullptr : &shape->second); });
    }
  };
  for_each_input([&](const std::string&, const Type& declared, const Shape* shape) {
    if (shape) bind_symbols(declared.tensor(), *shape);
  });
  for_each_input([&](const std::string&, const Type& declared, const Shape*) {
    for (const TensorType& type : declared.elements()) {
      if (!type.is_ranked() || type.rank() == 0) continue;
      if (const auto batch = lone_symbol(type.dim(0))) symbols_.emplace(*batch, 1);
    }
  });
  for_each_input([&](const std::string& name, const Type& declared, const Shape* shape) {
    std::vector<TensorType> types;
    for (const TensorType& type : declared.elements()) {
      types.push_back(shape ? checked(type, *shape) : completed(name, type));
    }
    types_.emplace(name, declared.is_tuple() ? Type::tuple(std::move(types)) : Type(types.front()));
  });
}

void InputShapes::bind_symbols(const TensorType& declared, const Shape& shape) {
  if (!declared.is_ranked()) return;
  if (declared.rank() != std::ssize(shape)) {
    fail("the given shape {} has {} axes, but the model declares {}", to_string(shape), shape.size(),
         to_string(declared));
  }
  for (int axis = 0; axis < declared.rank(); ++axis) {
    const std::optional<std::string> symbol = lone_symbol(declared.dim(axis));
    if (!symbol) continue;
    const int64_t bound = symbols_.emplace(*symbol, shape[axis]).first->second;
    if (bound != shape[axis]) {
      fail("the given shape {} makes {} {}, but it is {} elsewhere", to_string(shape), *symbol, shape[axis], bound);
    }
  }
}

TensorType InputShapes::checked(const TensorType& declared, const Shape& shape) const {
  for (int axis = 0; declared.is_ranked() && axis < declared.rank(); ++axis) {
    if (!may_equal(substitute(declared.dim(axis)), shape[axis])) {
      fail("the given shape {} differs on axis {} from the model's {}", to_string(shape), axis, to_string(declared));
    }
  }
  return TensorType(declared.dtype(), shape).with_affine(declared.affine());
}

TensorType InputShapes::completed(const std::string& input, const TensorType& declared) const {
  if (declared.dtype() == DType::unknown) fail("it is not a tensor of a supported element type");
  if (!declared.is_ranked()) fail("the model declares no shape; give one (--shape {}=1x3x224x224)", input);
  Dims dims = substitute(declared).dims();
  if (!dims.empty() && dims[0].is_unknown()) dims[0] = 1;
  if (!std::ranges::all_of(dims, &Dim::is_static)) {
    fail("{} has open extents; give its shape (--shape {}={})", to_string(declared), input, shape_pattern(dims));
  }
  return declared.with_dims(std::move(dims)).with_affine(declared.affine());
}

Dim InputShapes::substitute(const Dim& dim) const {
  return dim.substitute([&](const std::string& symbol) {
    const auto bound = symbols_.find(symbol);
    return bound == symbols_.end() ? Dim::symbol(symbol) : Dim(bound->second);
  });
}

TensorType InputShapes::substitute(const TensorType& type) const {
  if (!type.is_ranked() || type.is_static()) return type;
  Dims dims = type.dims();
  for (Dim& dim : dims) dim = substitute(dim);
  return type.with_dims(std::move(dims)).with_affine(type.affine());
}

}  // namespace quantiler::onnx
