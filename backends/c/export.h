// A program as C99 source.
#pragma once

#include <quantiler/backends/exported.h>
#include <quantiler/ir/checkpoint.h>
#include <quantiler/ir/program/program.h>

namespace quantiler {

struct COptions {
  std::string prefix;  ///< What every symbol starts with. Empty to make one from the file's name.
  bool main = false;   ///< Whether to add a host program.
  /// Samples to embed, with a tensor for each of the graph's inputs. They are one stream: that of a state is ignored.
  std::vector<Tensors> self_test;
  Checkpoint checkpoint;
};

/// STEM.c, STEM.h and maybe STEM_main.c. Fails, naming the node, if the program needs the host for more than its edges.
Exported export_c(const Program& program, const std::string& stem, const COptions& options = {});

}  // namespace quantiler
