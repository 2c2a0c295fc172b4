#include <quantiler/ir/error.h>
#include <quantiler/ir/formats/onnx/wire.h>
#include <quantiler/ir/formats/onnx/writer/opset_raise.h>

#include <algorithm>
#include <array>

namespace quantiler::onnx {
namespace {

/// From opset 7 to this one, every change that is not listed below only lets an op accept more.
constexpr int64_t newest_listed_opset = 24;

// The opsets in which an op was withdrawn, or its attributes, operands or results took another form or meaning.
// clang-format off
constexpr auto breaking_changes = std::to_array<std::pair<std::string_view, int64_t>>({
    {"BatchNormalization", 9}, {"Scan", 9}, {"Upsample", 9},
    {"Dropout", 10}, {"Slice", 10}, {"TopK", 10}, {"Upsample", 10},
    {"Clip", 11}, {"Pad", 11}, {"Resize", 11}, {"Scatter", 11},
    {"Dropout", 12},
    {"Hardmax", 13}, {"LogSoftmax", 13}, {"ReduceSum", 13}, {"Softmax", 13}, {"Split", 13}, {"Squeeze", 13},
    {"Unsqueeze", 13},
    {"BatchNormalization", 14},
    {"RoiAlign", 16},
    {"ReduceL1", 18}, {"ReduceL2", 18}, {"ReduceLogSum", 18}, {"ReduceLogSumExp", 18}, {"ReduceMax", 18},
    {"ReduceMean", 18}, {"ReduceMin", 18}, {"ReduceProd", 18}, {"ReduceSumSquare", 18}, {"Split", 18},
    {"DFT", 20}, {"GridSample", 20},
    {"GroupNormalization", 21},
});
// clang-format on

bool uses_dropped_resize_mode(const NodeMessage& node) {
  return node.op_type == "Resize" &&
         std::ranges::count(node.attributes, std::string_view("tf_half_pixel_for_nn"), &AttributeMessage::bytes) > 0;
}

std::optional<std::string> own_obstacle(const NodeMessage& node, int64_t from, int64_t to) {
  if (!node.domain.empty() || from >= to) return std::nullopt;
  if (from < oldest_opset || to > newest_listed_opset) {
    return fmt::format("{} of opset {} may mean something else there", node.op_type, from);
  }
  const auto changes = [&](int64_t version) { return fmt::format("{} changes in opset {}", node.op_type, version); };
  const auto is_crossed = [&](int64_t version) { return from < version && version <= to; };
  for (const auto& [op_type, version] : breaking_changes) {
    if (op_type == node.op_type && is_crossed(version)) return changes(version);
  }
  if (is_crossed(13) && uses_dropped_resize_mode(node)) return changes(13);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> obstacle_to_raise(const NodeMessage& node, int64_t from, int64_t to) {
  if (auto obstacle = own_obstacle(node, from, to)) return obstacle;
  for (const std::string_view inner : subgraph_contents(node).nodes) {
    if (auto obstacle = own_obstacle(decode_node(inner), from, to)) return obstacle;
  }
  return std::nullopt;
}

std::string raised_function(std::string_view function, int64_t from, int64_t to) {
  std::string copy;
  for (FieldReader reader(function); reader.next();) {
    const auto field = reader.field<FunctionField>();
    if (field == FunctionField::node) {
      const std::optional<std::string> obstacle = obstacle_to_raise(decode_node(reader.bytes()), from, to);
      if (obstacle) fail("one of the model's functions cannot be raised to it: {}", *obstacle);
    }
    if (field == FunctionField::opset_import && is_standard_opset(reader.bytes())) {
      append_field(copy, field, encode_opset("", to));
    } else {
      copy += reader.serialized();
    }
  }
  return copy;
}

std::string encode_opset(std::string_view domain, int64_t version) {
  std::string bytes;
  append_field(bytes, OpsetField::domain, domain);
  append_field(bytes, OpsetField::version, version);
  return bytes;
}

bool is_standard_opset(std::string_view opset) {
  std::string model;
  append_field(model, ModelField::opset_import, opset);
  return decode_model(model).opsets.contains("");
}

int64_t ir_version_for(int64_t opset) {
  constexpr std::array first_opsets{9, 10, 11, 12, 15, 19, 21, 23, 24, 25, 28};  // Of IR version 4, 5, and so on.
  return 3 + std::ranges::count_if(first_opsets, [&](int first) { return first <= opset; });
}

}  // namespace quantiler::onnx
