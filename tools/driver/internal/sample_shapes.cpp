#include <quantiler/ir/state.h>
#include <quantiler/tools/driver/internal/messages.h>
#include <quantiler/tools/driver/internal/sample_shapes.h>

#include <algorithm>
#include <set>

namespace quantiler::driver {
namespace {

Shape without_first(const Shape& shape) { return {shape.begin() + 1, shape.end()}; }

/// Whether the array fits once the last three axes are turned, which moves the channels to the other end.
bool fits_rotated(Shape saved, const Shape& input, int by) {
  if (saved.size() < 3 || input.size() != 4) return false;
  std::rotate(saved.end() - 3, saved.end() - by, saved.end());
  return rows_in(saved, input).has_value();
}

/// Whether axis 0 is symbolic and no other axis of any input is tied to it.
bool has_free_batch(const Graph& graph, const TensorType& type) {
  if (!type.is_ranked() || type.rank() == 0 || type.dim(0).is_static()) return false;
  if (type.dim(0).is_unknown()) return true;
  return std::ranges::none_of(graph.inputs(), [&](const Port& port) {
    const TensorType& other = graph.type(port.value);
    const Dims dims = other.is_ranked() ? other.dims() : Dims();
    return !dims.empty() && std::find(dims.begin() + 1, dims.end(), type.dim(0)) != dims.end();
  });
}

/// The type's own numbers, and for its symbolic axes the extents of the array, counted from the last axis.
Shape fill_from(const TensorType& type, const Shape& saved) {
  if (!type.is_ranked()) return saved;
  Shape shape;
  for (int axis = 0; axis < type.rank(); ++axis) {
    const int64_t at = std::ssize(saved) - type.rank() + axis;
    const int64_t from_data = at < 0 ? 1 : saved[at];
    shape.push_back(type.dim(axis).is_static() ? type.dim(axis).value() : from_data);
  }
  return shape;
}

}  // namespace

int64_t batch_of(const Shape& input) { return input.empty() ? 1 : std::max<int64_t>(input[0], 1); }

std::optional<int64_t> rows_in(const Shape& saved, const Shape& input) {
  if (saved == input) return batch_of(input);
  if (!saved.empty() && without_first(saved) == input) return saved[0] * batch_of(input);
  if (input.empty() || input[0] == 0) return std::nullopt;

  const Shape row = without_first(input);
  if (saved == row) return 1;
  if (!saved.empty() && without_first(saved) == row) return saved[0];
  const bool stacks_single_rows = saved.size() >= 2 && saved[1] == 1 && Shape(saved.begin() + 2, saved.end()) == row;
  return stacks_single_rows ? std::optional(saved[0]) : std::nullopt;
}

std::string explain_mismatch(const Shape& saved, const Shape& input) {
  const std::string found = fmt::format("has the shape {}, but the input is {}", to_string(saved), to_string(input));
  if (fits_rotated(saved, input, 1)) {
    return found + "; the data looks like NHWC and the model takes NCHW, so try np.moveaxis(data, -1, -3)";
  }
  if (fits_rotated(saved, input, 2)) {
    return found + "; the data looks like NCHW and the model takes NHWC, so try np.moveaxis(data, -3, -1)";
  }
  return found + "; samples of that shape would work, concatenated along axis 0 or stacked on a new first axis";
}

NpyReader open_input(const DataFile& file, const Graph& graph, const std::string& input) {
  if (!file.keys && given_inputs(graph).size() > 1) {
    fail("{}: an array with no name, such as an .npy file, feeds one input; name the arrays {}, as an .npz does",
         file.name, quoted_list(given_inputs(graph), &Port::name));
  }
  if (file.keys && std::ranges::count(*file.keys, input) == 0) {
    fail("{}: has no array '{}': it holds {}, and the model takes {}", file.name, input, quoted_list(*file.keys),
         quoted_list(given_inputs(graph), &Port::name));
  }
  return file.open(input);
}

InputShapes shapes_from_data(const Graph& graph, const Data& data, InputShapes given) {
  const DataFile file = data.impl().open(0);
  InputShapes whole = given;
  InputShapes by_row = std::move(given);
  std::set<int64_t> sample_counts;
  for (const Port& port : given_inputs(graph)) {
    const TensorType& type = graph.type(port.value);
    const Shape saved = open_input(file, graph, port.name).shape();
    Shape shape = fill_from(type, saved);
    whole.emplace(port.name, shape);
    if (has_free_batch(graph, type) && std::ssize(saved) == type.rank() && shape[0] > 0) shape[0] = 1;
    const Shape& input = by_row.emplace(port.name, shape).first->second;
    sample_counts.insert(rows_in(saved, input).value_or(0) / batch_of(input));
  }
  return sample_counts.size() > 1 ? whole : by_row;
}

}  // namespace quantiler::driver
