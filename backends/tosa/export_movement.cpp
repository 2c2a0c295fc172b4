// The ops that copy elements. Each acts on both words of a 64-bit value.
#include <quantiler/backends/tosa/exporters.h>
#include <quantiler/ir/ops/detail/copy.h>
#include <quantiler/ir/ops/movement.h>

namespace quantiler::tosa {
namespace {

using detail::Run;

/// Stretches of positions that rise by one, or that repeat one.
std::vector<Run> runs_of(const Ints& positions) {
  std::vector<Run> runs;
  for (const int64_t position : positions) {
    if (!runs.empty() && runs.back().count == 1 && runs.back().start == position) runs.back().step = 0;
    if (runs.empty() || runs.back().start + runs.back().count * runs.back().step != position) {
      runs.push_back({position, 0});
    }
    ++runs.back().count;
  }
  return runs;
}

/// The step between all the positions, if there is one.
std::optional<int64_t> common_step(const Ints& positions) {
  const int64_t step = positions.size() > 1 ? positions[1] - positions[0] : 1;
  const auto differs = [&](int64_t a, int64_t b) { return b - a != step; };
  if (step == 0 || std::ranges::adjacent_find(positions, differs) != positions.end()) return std::nullopt;
  return step;
}

/// Picks constant positions along an axis. Slices serve where they are few, or where there is no GATHER.
Term take(const Term& x, int axis, const Ints& positions) {
  constexpr size_t most_slices = 4;
  const Shape shape = with_extent(x.shape, axis, std::ssize(positions));
  if (const auto step = common_step(positions)) return slice_strided(x, axis, positions[0], shape[axis], *step);

  // Upsampling repeats each position, but those at the ends perhaps more or less often than the others.
  const std::vector<Run> runs = runs_of(positions);
  const Term rows = around(x, axis);
  Terms parts;
  for (size_t first = 0, end = 0; first < runs.size(); first = end) {
    const Run& run = runs[first];
    const auto continues = [&](const Run& next) {
      return next.step == 0 && next.count == run.count && next.start == run.start + static_cast<int64_t>(end - first);
    };
    for (end = first + 1; run.step == 0 && end < runs.size() && continues(runs[end]);) ++end;
    const int64_t length = run.step == 0 ? static_cast<int64_t>(end - first) : run.count;
    const int64_t repeats = run.step == 0 ? run.count : 1;
    const Term part = slice_axis(rows, 1, run.start, length);
    if (length == 1) {
      parts.insert(parts.end(), repeats, part);
    } else {
      const Term column = reshape(part, {rows.shape[0], length, 1, rows.shape[2]});
      parts.push_back(reshape(broadcast_to(column, with_extent(column.shape, 2, repeats)),
                              with_extent(rows.shape, 1, length * repeats)));
    }
    if (parts.size() > most_slices && !x.builder->is_for_ethos_u55()) {
      return gather(x, x.builder->vector(positions), axis);
    }
  }
  return reshape(concat(parts, 1), shape);
}

Carried export_transpose(const Transpose& op, const Site& site) {
  return each_word(site[0], [&](const Term& word) { return transpose(word, op.perm); });
}

Carried export_slice(const Slice& op, const Site& site) {
  const Shape& shape = site.result().shape();
  const Footprint footprint = op.footprint(site.graph.operands(site.value), site.result()).value_or(Footprint{});
  const std::vector<AxisAccess>& access = footprint.operands.at(0);
  return each_word(site[0], [&](const Term& word) {
    Ints starts(shape.size());
    Shape sizes = word.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (access[axis].stride != 1) continue;
      starts[axis] = access[axis].offset;
      sizes[axis] = shape[axis];
    }
    Term part = slice(word, starts, sizes);
    for (int axis = 0; axis < part.rank(); ++axis) {
      if (access[axis].stride == 1) continue;
      part = slice_strided(part, axis, access[axis].offset, shape[axis], access[axis].stride);
    }
    return part;
  });
}

Carried export_concat(const Concat& op, const Site& site) {
  const int axis = normalize_axis(op.axis, site.result().rank());
  const bool is_wide = std::ranges::any_of(site.operands, [](const Carried& part) { return part.high.has_value(); });
  Terms lows;
  Terms highs;
  for (const Carried& part : site.operands) {
    lows.push_back(part.low);
    if (is_wide) highs.push_back(part.high_word());
  }
  return {concat(lows, axis), is_wide ? std::optional(concat(highs, axis)) : std::nullopt};
}

Carried export_pad(const Pad& op, const Site& site) {
  if (op.mode != PadMode::constant) fail("TOSA pads only with a constant; a gather would work");
  const int rank = site.result().rank();
  Ints starts;
  Ints before;
  Ints after;
  Shape kept = site.type(0).shape();
  for (int axis = 0; axis < rank; ++axis) {
    starts.push_back(std::max<int64_t>(-op.pads[axis], 0));
    before.push_back(std::max<int64_t>(op.pads[axis], 0));
    after.push_back(std::max<int64_t>(op.pads[rank + axis], 0));
    kept[axis] += std::min<int64_t>(op.pads[rank + axis], 0) - starts[axis];
  }
  const Carried fill = carried_constant(site.builder, Tensor::from_reals(site.result().dtype(), {}, {op.value}));
  const auto padded = [&](const Term& word, int64_t value) {
    return pad(slice(word, starts, kept), before, after, value);
  };
  const Term low = padded(site[0].low, fill.low.bounds.min);
  if (!site[0].high && !fill.high) return low;
  return {low, padded(site[0].high_word(), fill.high ? fill.high->bounds.min : fill.low.bounds.min >> 31)};
}

Carried export_gather(const Gather& op, const Site& site) {
  const int axis = normalize_axis(op.axis, site.type(0).rank());
  const int64_t extent = site.type(0).shape()[axis];
  if (const Tensor* constant = site.constant(1)) {
    Ints positions = constant->integers();
    for (int64_t& position : positions) position += position < 0 ? extent : 0;
    return reshape(each_word(site[0], [&](const Term& word) { return take(word, axis, positions); }),
                   site.result().shape());
  }
  // The program refuses an index out of range when it runs. TOSA cannot, so the nearest one is taken.
  Term indices = clamp(widened(site[1].low, site.type(1).dtype()), -extent, extent - 1);
  if (indices.bounds.min < 0) {
    indices = binary(Opcode::sub, indices, binary(Opcode::mul, clamp(indices, -1, 0), extent));
  }
  return each_word(site[0], [&](const Term& word) { return gather(word, indices, axis); });
}

Carried export_broadcast(const Broadcast& /*op*/, const Site& site) {
  return each_word(site[0], [&](const Term& word) { return broadcast_to(word, site.result().shape()); });
}

}  // namespace

void add_movement_exporters(Exporters& exporters) {
  exporters.add(export_transpose);
  exporters.add(export_slice);
  exporters.add(export_concat);
  exporters.add(export_pad);
  exporters.add(export_gather);
  exporters.add(export_broadcast);
}

}  // namespace quantiler::tosa
