#include <quantiler/analysis/statistics_file.h>
#include <quantiler/ir/formats/sealed.h>
#include <quantiler/ir/hasher.h>
#include <quantiler/ir/ops/random/stream.h>
#include <quantiler/ir/ops/structure.h>
#include <quantiler/ir/size_limits.h>
#include <quantiler/ir/structural/hash.h>

#include <algorithm>

namespace quantiler {
namespace {

constexpr SealedFormat qstats{.magic = "\x89QST\r\n\x1a\n",
                              .version = 1,
                              .foreign = "it holds no calibration statistics; `quantiler calibrate` makes them",
                              .remedy = "calibrate again"};

// The structural hash is blind to the order of the nodes, and the file goes by their numbers.
Digest order_digest(const Graph& graph) {
  Hasher hasher;
  for (const Value value : graph.values()) {
    hasher.add(structural_hash(graph.op(value))).add(uint64_t{graph[value].operands.size()});
    for (const Value operand : graph[value].operands) hasher.add(uint64_t{operand.index});
  }
  for (const Port& input : graph.inputs()) hasher.add(uint64_t{input.value.index});
  return hasher.finish();
}

bool draws_anew(const Graph& graph) {
  return std::ranges::any_of(graph.values(), [&](Value value) {
    const Stream* stream = stream_of(graph, value);
    return graph.op_as<RunIndex>(value) != nullptr || (stream != nullptr && !stream->fixed);
  });
}

void expect_same_graph(const StoredStatistics& stored, const Digest& graph_hash, const Digest& node_order) {
  if (stored.graph_hash != graph_hash) {
    fail(
        "it was gathered on another graph (hash {}, and this one has {}); use the same model, release, edits, shapes, "
        "random options and arithmetic, or calibrate again",
        to_string(stored.graph_hash), to_string(graph_hash));
  }
  if (stored.node_order != node_order) {
    fail("it was gathered on a copy of the model with its nodes in another order; use that copy, or calibrate again");
  }
}

/// Sorts them and joins neighbours, so that no trace is left of how the samples were split.
std::vector<StoredStatistics::Runs> joined_runs(std::vector<StoredStatistics::Runs> all) {
  std::ranges::sort(all, {}, &StoredStatistics::Runs::first);
  std::vector<StoredStatistics::Runs> joined;
  for (const StoredStatistics::Runs& runs : all) {
    if (joined.empty() || joined.back().end < runs.first) {
      joined.push_back(runs);
    } else if (joined.back().end == runs.first) {
      joined.back().end = runs.end;
    } else {
      fail(
          "the model draws anew for each sample, and two parts both took the draws of sample {}; give each part the "
          "number of its first sample (--first-sample)",
          runs.first);
    }
  }
  return joined;
}

Digest read_digest(ByteReader& in) { return {.high = in.u64(), .low = in.u64()}; }

int64_t read_count(ByteReader& in) { return add_counts(0, in.natural()); }

}  // namespace

StoredStatistics stored_statistics(const Graph& graph, GatheredStatistics gathered, int64_t first_run) {
  StoredStatistics stored{structural_hash(graph), order_digest(graph), std::move(gathered)};
  if (draws_anew(graph)) stored.runs = {{first_run, add_counts(first_run, stored.gathered.samples)}};
  return stored;
}

void expect_gathered_on(const Graph& graph, const StoredStatistics& stored) {
  expect_same_graph(stored, structural_hash(graph), order_digest(graph));
  for (const auto& [value, statistics] : stored.gathered.tensors) {
    if (value.index >= graph.size()) fail("it has statistics of node {}, which the graph lacks", value.index);
    statistics.expect_shape(graph.type(value).shape());
  }
}

void expect_mergeable(const StoredStatistics& part) {
  if (const GatheredStatistics& gathered = part.gathered; gathered.dropped_rows > 0) {
    fail(
        "its data ended with {} of the {} rows of a batch, so a merge would differ from one calibration; parts with a "
        "multiple of {} rows would work",
        gathered.dropped_rows, gathered.batch, gathered.batch);
  }
}

void merge(StoredStatistics& into, const StoredStatistics& part) {
  expect_same_graph(part, into.graph_hash, into.node_order);
  into.runs.insert(into.runs.end(), part.runs.begin(), part.runs.end());
  into.runs = joined_runs(std::move(into.runs));
  into.gathered.samples = add_counts(into.gathered.samples, part.gathered.samples);
  merge(into.gathered.tensors, part.gathered.tensors);
}

std::vector<std::byte> statistics_bytes(const StoredStatistics& stored) {
  const GatheredStatistics& gathered = stored.gathered;
  ByteWriter out = qstats.start();
  for (const Digest& digest : {stored.graph_hash, stored.node_order}) {
    out.u64(digest.high);
    out.u64(digest.low);
  }
  out.natural(gathered.samples);
  out.natural(gathered.tensors.size());
  for (const auto& [value, statistics] : gathered.tensors) {
    out.natural(value.index);
    statistics.write(out);
  }
  if (gathered.dropped_rows > 0 || !stored.runs.empty()) {
    out.natural(gathered.dropped_rows);
    if (gathered.dropped_rows > 0) out.natural(gathered.batch);
    out.natural(stored.runs.size());
    for (const StoredStatistics::Runs& runs : stored.runs) {
      out.natural(runs.first);
      out.natural(runs.end - runs.first);
    }
  }
  return SealedFormat::finish(std::move(out));
}

StoredStatistics read_statistics(const MappedFile& file) {
  ByteReader in = qstats.open(file);
  StoredStatistics stored{read_digest(in), read_digest(in), {.samples = read_count(in)}};
  GatheredStatistics& gathered = stored.gathered;
  for (size_t left = in.count(); left > 0; --left) {
    const Value value{static_cast<uint32_t>(in.below(limits::nodes, "the number of a node"))};
    gathered.tensors.emplace(value, TensorStatistics::read(in));
  }
  if (in.remaining() > 0) {
    gathered.dropped_rows = read_count(in);
    if (gathered.dropped_rows > 0) gathered.batch = read_count(in);
    stored.runs.resize(in.count());
    for (StoredStatistics::Runs& runs : stored.runs) {
      runs.first = read_count(in);
      runs.end = add_counts(runs.first, in.natural());
    }
  }
  if (in.remaining() != 0) fail("{} bytes follow the statistics", in.remaining());
  return stored;
}

}  // namespace quantiler
