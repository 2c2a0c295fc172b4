#include <quantiler/backends/kernels/bind.h>

#include <algorithm>
#include <cmath>

namespace quantiler::kernels {

namespace {

static_assert(QT_MAX_RANK == limits::rank);

/// An axis that a tile reads whole is taken at position 0.
qt_access c_access(const TensorType& type, const std::vector<AxisAccess>& axes) {
  qt_access access{.type = c_type(type.dtype()), .rank = type.rank()};
  for (int axis = 0; axis < type.rank(); ++axis) {
    const AxisAccess& along = axes.at(axis);
    if (along.loop != AxisAccess::whole_axis) access.axes[axis] = {along.loop, along.stride, along.offset};
  }
  return access;
}

}  // namespace

qt_type c_type(DType dtype) {
  switch (dtype) {
    case DType::boolean: return QT_BOOL;
    case DType::i4: return QT_I4;
    case DType::u4: return QT_U4;
    case DType::i8: return QT_I8;
    case DType::u8: return QT_U8;
    case DType::i16: return QT_I16;
    case DType::u16:
    case DType::f16:
    case DType::bf16: return QT_U16;
    case DType::i32: return QT_I32;
    case DType::u32:
    case DType::f32: return QT_U32;
    case DType::i48: return QT_I48;
    case DType::i64: return QT_I64;
    case DType::u64:
    case DType::f64: return QT_U64;
    case DType::unknown: break;
  }
  fail("no kernel works on elements of unknown type");
}

qt_format c_format(DType dtype) {
  switch (dtype) {
    case DType::f16: return QT_F16;
    case DType::bf16: return QT_BF16;
    case DType::f32: return QT_F32;
    default: return QT_F64;
  }
}

qt_multiplier c_multiplier(const Multiplier& multiplier) {
  return {static_cast<int32_t>(multiplier.mantissa), static_cast<int>(multiplier.shift)};
}

qt_narrowing c_narrowing(const Narrowing& narrowing) {
  return {.zero_point = narrowing.to.zero_point(),
          .min = narrowing.lowest_code(),
          .max = narrowing.highest_code(),
          .rounds_twice = narrowing.rounding == Rounding::twice};
}

qt_view c_view(const TileView& view) {
  qt_view converted;
  converted.data = view.data;
  std::ranges::copy(view.origin, converted.origin);
  std::ranges::copy(view.extent, converted.extent);
  std::ranges::copy(view.stride, converted.stride);
  return converted;
}

int64_t saturate(double value, DType dtype) {
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(lowest(dtype))) return lowest(dtype);
  if (dtype == DType::u64) return static_cast<int64_t>(value >= 0x1p64 ? UINT64_MAX : static_cast<uint64_t>(value));
  return value >= static_cast<double>(highest(dtype)) ? highest(dtype) : static_cast<int64_t>(value);
}

Footprint footprint_of(const Site& site) {
  auto footprint = site.graph.op(site.value).footprint(site.graph.operands(site.value), site.result());
  if (!footprint) fail("{} cannot be computed tile by tile", describe(site.graph, site.value));
  return std::move(*footprint);
}

qt_map c_map(const Site& site, size_t operand_count) {
  const Footprint footprint = footprint_of(site);
  qt_map map{.type = c_type(site.result().dtype()),
             .rank = site.result().rank(),
             .operand_count = static_cast<int>(operand_count)};
  for (size_t i = 0; i < operand_count; ++i) map.operands[i] = c_access(site.operand(i), footprint.operands[i]);
  return map;
}

CViews::CViews(const TileCall& call) : result(c_view(call.result)) {
  for (size_t i = 0; i < call.operands.size(); ++i) operands.at(i) = c_view(call.operands[i]);
}

}  // namespace quantiler::kernels
