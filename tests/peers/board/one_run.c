/* Runs a model once, with nothing in RAM but its whole arena, its state and the stack. ARGUMENTS lists its tensors with
 * AT. */
#include "net.h"

#define AT(port) (void*)&arena.bytes[NET_##port##_OFFSET]

int main(void) {
  static net_whole_arena arena;
#ifdef NET_STATE_BYTES
  static net_state state;
  net_reset(&state);
  return net_run(&arena, &state, ARGUMENTS);
#else
  return net_run(&arena, ARGUMENTS);
#endif
}
