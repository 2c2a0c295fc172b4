#include <quantiler/backends/sim/transfer.h>

namespace quantiler::sim {

Transfer::Transfer(StepKind kind, Value value, const Room& from, const Room& to, const Box& box, Timeline& timeline,
                   Narrator* narrator)
    : kind_(kind), from_(from), to_(to), box_(box), narrator_(narrator) {
  from.expect_valid(box);
  claim_ = {.bytes = in_scratchpad().addresses_of(box), .is_load = kind == StepKind::load, .value = value};
  in_scratchpad().memory().claim(claim_);
  // Boxes interleave in external memory, so no range of addresses could stand for one there.
  if (kind == StepKind::store) to.mark_undelivered(box);
  end_cycle_ = timeline.start_transfer(kind, value, box.volume() * to.element_bytes());
  if (narrator != nullptr) narrated_id_ = narrator->start_transfer(kind, value, from, to, box);
}

void Transfer::wait(Timeline& timeline) const {
  in_scratchpad().memory().release(claim_);
  copy_box(from_, to_, box_);
  timeline.wait_until(end_cycle_);
  if (narrator_ != nullptr) narrator_->visitor().wait(narrated_id_);
}

}  // namespace quantiler::sim
