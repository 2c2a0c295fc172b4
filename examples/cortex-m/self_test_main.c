/* Runs the self-test of a model that was exported as net.c. */
#include "net.h"
#include "startup.h"

#define SYSTICK ((volatile uint32_t*)0xE000E010)
enum { CONTROL, RELOAD, CURRENT };
enum { INTERRUPT_ON_CORE_CLOCK = 7, SYSTICK_BITS = 24, LONGEST = (1 << SYSTICK_BITS) - 1 };

static volatile uint32_t laps;

void on_systick(void) { ++laps; }

/* SysTick counts the core's cycles down in 24 bits, which an inference may well outlast. */
static uint32_t now(void) {
  uint32_t lap, left;
  do {
    lap = laps;
    left = SYSTICK[CURRENT];
  } while (lap != laps);
  return (lap << SYSTICK_BITS) + (-left & LONGEST);
}

int main(void) {
  static net_whole_arena arena;
  SYSTICK[RELOAD] = LONGEST;
  SYSTICK[CURRENT] = 0;
  SYSTICK[CONTROL] = INTERRUPT_ON_CORE_CLOCK;
#ifdef NET_STATE_BYTES
  static net_state state;
  return net_self_test(&arena, &state, print_text, now) == 0 ? 0 : 1;
#else
  return net_self_test(&arena, print_text, now) == 0 ? 0 : 1;
#endif
}
