// The .qstats format, and what lets two such files be merged exactly. docs/formats.md gives the layout.
#pragma once

#include <quantiler/analysis/statistics.h>
#include <quantiler/ir/digest.h>
#include <quantiler/ir/files.h>
#include <quantiler/ir/graph.h>

namespace quantiler {

struct GatheredStatistics {
  int64_t samples = 0;
  Statistics tensors;
  int64_t batch = 1;         ///< The rows in a sample. Stored only if some were dropped.
  int64_t dropped_rows = 0;  ///< At the end of the data, as they did not fill a batch.
};

/// Statistics that are apart from their graph.
struct StoredStatistics {
  struct Runs {
    int64_t first = 0;
    int64_t end = 0;
  };

  Digest graph_hash;
  Digest node_order;
  GatheredStatistics gathered;
  std::vector<Runs> runs;  ///< Those that the samples took, in order. Empty unless the graph draws anew in each run.
};

StoredStatistics stored_statistics(const Graph& graph, GatheredStatistics gathered, int64_t first_run);
void expect_gathered_on(const Graph& graph, const StoredStatistics& stored);

/// Fails if rows were dropped, since one calibration would have filled their batch from the next part.
void expect_mergeable(const StoredStatistics& part);
/// Fails if the part is of another graph, or took a run that `into` has.
void merge(StoredStatistics& into, const StoredStatistics& part);

std::vector<std::byte> statistics_bytes(const StoredStatistics& stored);
/// Fails if the file is damaged. The result does not refer to it.
StoredStatistics read_statistics(const MappedFile& file);

}  // namespace quantiler
