#pragma once

#include <quantiler/backends/sim/narrator.h>
#include <quantiler/backends/sim/timeline.h>

namespace quantiler::sim {

/// A load or a store that is in flight. Its bytes move only when it is waited for, and until then nothing may touch
/// what it writes or change what it reads. So whether a schedule passes does not depend on the target's rates.
class Transfer {
 public:
  /// Issues it. Fails if the source is not ready, or if another transfer is using the room.
  Transfer(StepKind kind, Value value, const Room& from, const Room& to, const Box& box, Timeline& timeline,
           Narrator* narrator);

  const Room& destination() const { return to_; }
  /// Call it once.
  void wait(Timeline& timeline) const;

 private:
  const Room& in_scratchpad() const { return kind_ == StepKind::load ? to_ : from_; }

  StepKind kind_;
  Room from_;
  Room to_;
  Box box_;
  Memory::Claim claim_;
  int64_t end_cycle_ = 0;
  Narrator* narrator_;  // May be null.
  int64_t narrated_id_ = 0;
};

}  // namespace quantiler::sim
