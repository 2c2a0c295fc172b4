// Reductions and pools.
#include <quantiler/ir/formats/onnx/expansions.h>
#include <quantiler/ir/formats/onnx/import/windows.h>
#include <quantiler/ir/ops/reduce.h>
#include <quantiler/ir/ops/scans.h>
#include <quantiler/ir/ops/top_k.h>

#include <algorithm>

namespace quantiler::onnx {
namespace {

Value add_reduce(NodeImport& node, ReduceKind kind, Value x) {
  const int rank = node.type(x).rank();
  Reduce reduce(kind, normalize_axes(node.integers_or_input("axes", 1), rank));
  reduce.keep_dims = node.flag("keepdims", true);
  if (!node.flag("noop_with_empty_axes") && reduce.axes.empty()) reduce.axes = axis_range(0, rank);
  std::ranges::sort(reduce.axes);
  reduce.axes.erase(std::unique(reduce.axes.begin(), reduce.axes.end()), reduce.axes.end());
  if (!reduce.axes.empty()) return node.add(reduce, {x});
  return kind == ReduceKind::l2 ? add_unary(node, UnaryKind::abs, x) : x;
}

auto reduction(ReduceKind kind) {
  return [kind](NodeImport& node) { node.set_output(0, add_reduce(node, kind, node.input(0))); };
}

void import_reduce_l1(NodeImport& node) {
  node.set_output(0, add_reduce(node, ReduceKind::sum, add_unary(node, UnaryKind::abs, node.input(0))));
}

void import_reduce_sum_square(NodeImport& node) {
  const Value x = node.input(0);
  node.set_output(0, add_reduce(node, ReduceKind::sum, add_binary(node, BinaryKind::mul, x, x)));
}

void import_reduce_log_sum(NodeImport& node) {
  node.emit(Unary(UnaryKind::log), {add_reduce(node, ReduceKind::sum, node.input(0))});
}

void emit_arg_extreme(NodeImport& node, bool smallest) {
  ArgMax op;
  op.axis = normalize_axis(node.integer("axis", 0), node.input_type(0).rank());
  op.keep_dims = node.flag("keepdims", true);
  op.last = node.flag("select_last_index");
  op.smallest = smallest;
  node.emit(op, node.inputs());
}

void import_top_k(NodeImport& node) {
  const Ints count = node.opset() < 10 ? Ints{node.integer("k")} : node.integers_input(1);
  if (count.size() != 1) fail("K has {} elements, but must have one", count.size());
  TopK op;
  op.k = count[0];
  op.axis = normalize_axis(node.integer("axis", -1), node.input_type(0).rank());
  op.smallest = !node.flag("largest", true);
  node.ignore("sorted");  // Without it any order will do.
  node.emit(op, {node.input(0)});
}

// Runtimes and PyTorch leave out of an average what ceil_mode lets a window reach past the padding. PyTorch has no
// dilated average, and for that one ONNX's tests count the whole window, so there the padding is made to cover it.
void pad_last_windows(Pool& pool, const Dims& image, const Dims& places) {
  Window& window = pool.window;
  window.pads.resize(2 * image.size());
  for (size_t axis = 0; axis < image.size(); ++axis) {
    const int64_t last_start = (static_extent(places[axis]) - 1) * window.stride(axis) - window.pad_before(axis);
    const int64_t end = last_start + (pool.kernel[axis] - 1) * window.dilation(axis) + 1;
    window.pads[image.size() + axis] = std::max<int64_t>(end - static_extent(image[axis]), 0);
  }
  pool.ceil_mode = false;
}

Pool read_pool(NodeImport& node, PoolKind kind, Layout layout, Value x) {
  Pool pool(kind);
  pool.layout = layout;
  pool.kernel = node.integers("kernel_shape");
  pool.window = read_window(node, spatial_dims(node.type(x), layout), Dims(pool.kernel.begin(), pool.kernel.end()));
  // SAME padding fixes the result's size by itself.
  pool.ceil_mode = node.flag("ceil_mode") && !node.text("auto_pad", "").starts_with("SAME");
  pool.count_padding = kind == PoolKind::average && node.flag("count_include_pad");
  if (pool.ceil_mode && pool.count_padding && !pool.window.dilations.empty()) {
    pad_last_windows(pool, spatial_dims(node.type(x), layout), spatial_dims(node.type(node.add(pool, {x})), layout));
  }
  return pool;
}

void import_average_pool(NodeImport& node) {
  node.set_output(0, add_pool(node, PoolKind::average, Layout::channels_first, node.input(0)));
}

void import_max_pool(NodeImport& node) {
  const Pool pool = read_pool(node, PoolKind::max, Layout::channels_first, node.input(0));
  node.emit(pool, {node.input(0)});
  MaxPoolIndices indices;
  indices.column_major = node.flag("storage_order");
  if (!node.wants_output(1)) return;
  indices.kernel = pool.kernel;
  indices.window = pool.window;
  indices.ceil_mode = pool.ceil_mode;
  node.set_output(1, node.add(indices, {node.input(0)}));
}

auto global_pool(PoolKind kind) {
  return [kind](NodeImport& node) {
    node.set_output(0, add_global_pool(node, kind, Layout::channels_first, node.input(0)));
  };
}

}  // namespace

Value add_pool(NodeImport& node, PoolKind kind, Layout layout, Value x) {
  return node.add(read_pool(node, kind, layout, x), {x});
}

Value add_global_pool(NodeImport& node, PoolKind kind, Layout layout, Value x) {
  const int64_t count = std::ssize(spatial_dims(node.type(x), layout));
  const int64_t first = layout == Layout::channels_first ? 2 : 1;
  return node.add(Reduce(kind == PoolKind::max ? ReduceKind::max : ReduceKind::mean, axis_range(first, first + count)),
                  {x});
}

void add_reduce_importers(Importers& table) {
  table.add("ArgMax", [](NodeImport& node) { emit_arg_extreme(node, false); });
  table.add("ArgMin", [](NodeImport& node) { emit_arg_extreme(node, true); });
  table.add("AveragePool", import_average_pool);
  table.add("GlobalAveragePool", global_pool(PoolKind::average), 1);
  table.add("GlobalMaxPool", global_pool(PoolKind::max), 1);
  table.add("MaxPool", import_max_pool);
  table.add("ReduceL1", import_reduce_l1);
  table.add("ReduceL2", reduction(ReduceKind::l2));
  table.add("ReduceLogSum", import_reduce_log_sum);
  table.add("ReduceMax", reduction(ReduceKind::max));
  table.add("ReduceMean", reduction(ReduceKind::mean));
  table.add("ReduceMin", reduction(ReduceKind::min));
  table.add("ReduceProd", reduction(ReduceKind::prod));
  table.add("ReduceSum", reduction(ReduceKind::sum));
  table.add("ReduceSumSquare", import_reduce_sum_square);
  table.add("TopK", import_top_k, 1);
}

}  // namespace quantiler::onnx
