// DynamicQuantizeLinear, from the arithmetic that gives its three outputs.
#include <quantiler/ir/formats/onnx/restore/restore.h>
#include <quantiler/ir/ops/elementwise.h>

namespace quantiler::onnx {
namespace {

constexpr size_t codes_output = 0;
constexpr size_t zero_point_output = 2;

/// x, if the node is the smaller or the larger of zero and all of x.
Probe match_bounded(const Probe& node, std::string_view with_zero, std::string_view reduction) {
  const Probe extreme = node.as(with_zero)[0].as(reduction);
  return node[1].scalar() == 0 && extreme.has_rank(0, 0) ? extreme[0] : Probe();
}

/// x, if the node is the scale that DynamicQuantizeLinear picks for it.
Probe scaled_by(const Probe& scale) {
  const Probe width = scale.as("select")[2].as("div")[0].as("sub");
  const Probe x = match_bounded(width[0], "maximum", "reduce_max");
  const bool matches = x.is_same(match_bounded(width[1], "minimum", "reduce_min")) && x.type().dtype() == DType::f32 &&
                       scale[0].as("equal")[0].is_same(width) && scale[0][1].scalar() == 0 && scale[1].scalar() == 1 &&
                       scale[2][1].scalar() == 255;
  return matches ? x : Probe();
}

bool is_restored_scale(const NodeExport& node, const Probe& scale) {
  return scaled_by(scale) && node.graph()[scale.value()].location.place().op == "DynamicQuantizeLinear";
}

/// The scale, if the node is the zero point that goes with one.
Probe scale_beside(const NodeExport& node, const Probe& zero_point) {
  const Probe clip = zero_point.as("cast")[0].as("clip");
  const Probe steps = clip[0].as("round")[0].as("div");
  const bool matches = is_restored_scale(node, steps[1]) && steps[0].as("neg")[0].is_same(steps[1][2][0][1]) &&
                       clip.op<Clip>()->bounds == Interval{0, 255} && zero_point.type().dtype() == DType::u8;
  return matches ? steps[1] : Probe();
}

// The scale comes before the other two outputs, so the node is written there.
bool restore_scale(NodeExport& node, const Probe& root) {
  const Probe x = scaled_by(root);
  if (!x) return false;
  const Name scale = node.fresh_name();
  node.add("", "DynamicQuantizeLinear", {node.name_of(x.value())},
           {node.side_output(root.value(), codes_output), scale, node.side_output(root.value(), zero_point_output)});
  node.set_output(scale);
  return true;
}

bool restore_zero_point(NodeExport& node, const Probe& root) {
  const Probe scale = scale_beside(node, root);
  if (scale) node.set_output(node.side_output(scale.value(), zero_point_output));
  return static_cast<bool>(scale);
}

bool restore_codes(NodeExport& node, const Probe& root) {
  if (!scale_beside(node, root[2]).is_same(root[1]) || !scaled_by(root[1]).is_same(root[0])) return false;
  node.set_output(node.side_output(root[1].value(), codes_output));
  return true;
}

}  // namespace

void add_dynamic_restorers(Exporters& table) {
  add_restorer(table, "DynamicQuantizeLinear", "cast", 11, restore_zero_point);
  add_restorer(table, "DynamicQuantizeLinear", "quantize_dynamic", 11, restore_codes);
  add_restorer(table, "DynamicQuantizeLinear", "select", 11, restore_scale);
}

}  // namespace quantiler::onnx
