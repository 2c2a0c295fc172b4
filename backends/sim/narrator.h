#pragma once

#include <quantiler/backends/sim/external_layout.h>
#include <quantiler/backends/sim/memory.h>

namespace quantiler::sim {

/// Tells a visitor the steps that the simulator takes. With a narrator, the simulator checks each access as ever, but
/// computes nothing.
class Narrator {
 public:
  Narrator(const Program& program, const ExternalLayout& layout, tiles::Visitor& visitor)
      : program_(program), layout_(layout), visitor_(visitor) {}

  tiles::Visitor& visitor() const { return visitor_; }
  /// A box in a room of the scratchpad.
  tiles::Region region(Value value, const Room& room, const Box& box) const;

  void begin_stage(int64_t index) const;
  /// Gives the transfer's id.
  int64_t start_transfer(StepKind kind, Value value, const Room& from, const Room& to, const Box& box);
  void copy(Value value, const Room& from, const Room& to, const Box& box) const;
  void gather(Value node, int axis, const Room& indices, const Room& result, const Box& box) const;
  void host_call(Value node) const;

 private:
  tiles::Region external_region(Value value, const Room& room, const Box& box) const;

  const Program& program_;
  const ExternalLayout& layout_;
  tiles::Visitor& visitor_;
  int64_t transfers_ = 0;
};

/// Shows the visitor one run of a verified program.
void narrate(const Program& program, const ExternalLayout& layout, tiles::Visitor& visitor);

}  // namespace quantiler::sim
