/* Starts a Cortex-M, calls main, and prints how much stack was used. It has no static RAM of its own, unless HOST_FILES
 * is defined: then main gets arguments and the C library's files from the host. */
#include "startup.h"

#include <stdint.h>
#include <string.h>

/* From board.ld. */
extern char data_start[], data_end[], data_in_flash[], bss_start[], bss_end[];
extern uint32_t stack_bottom[], stack_top[];

void reset(void);

enum { WRITE_TEXT = 0x04, GET_COMMAND_LINE = 0x15, EXIT_WITH_STATUS = 0x20, APPLICATION_EXIT = 0x20026 };
enum { FAULT_STATUS = 3 };
#define UNTOUCHED UINT32_C(0xA5C3E187)

static int ask_host(int operation, const void* argument) {
  register int r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

void print_text(const char* text) { ask_host(WRITE_TEXT, text); }

#ifdef HOST_FILES
#include <stdio.h>

void initialise_monitor_handles(void);
int main(int argc, char** argv);

static int call_main(void) {
  enum { MOST_ARGUMENTS = 64 };
  static char line[1024];
  static char* argv[MOST_ARGUMENTS + 1];
  struct {
    char* text;
    size_t size;
  } request = {line, sizeof line};
  int argc = 0;
  initialise_monitor_handles();
  ask_host(GET_COMMAND_LINE, &request);
  for (char* word = strtok(line, " "); word != NULL && argc < MOST_ARGUMENTS; word = strtok(NULL, " ")) {
    argv[argc++] = word;
  }
  const int status = main(argc, argv);
  fflush(NULL);
  return status;
}
#else
int main(void);

static int call_main(void) { return main(); }
#endif

static void stop(int status) {
  const int request[] = {APPLICATION_EXIT, status};
  for (;;) ask_host(EXIT_WITH_STATUS, request);
}

static void fault(void) {
  print_text("the processor took a fault\n");
  stop(FAULT_STATUS);
}

__attribute__((weak)) void on_systick(void) { fault(); }

static void print_stack(uintptr_t bytes) {
  char digits[11] = {0};
  char* first = &digits[10];
  do {
    *--first = (char)('0' + bytes % 10);
  } while ((bytes /= 10) > 0);
  print_text("stack: ");
  print_text(first);
  print_text(" bytes\n");
}

void reset(void) {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  *(volatile uint32_t*)0xE000ED88 |= UINT32_C(0xF) << 20; /* Turns on the floating-point unit and Helium. */
  __asm__ volatile("dsb\n isb");
#endif
  memcpy(data_start, data_in_flash, (uintptr_t)data_end - (uintptr_t)data_start);
  memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
  volatile uint32_t* in_use;
  __asm__ volatile("mov %0, sp" : "=r"(in_use));
  for (volatile uint32_t* word = stack_bottom; word < in_use; ++word) *word = UNTOUCHED;

  const int status = call_main();

  const volatile uint32_t* deepest = stack_bottom;
  while (*deepest == UNTOUCHED) ++deepest;
  print_stack((uintptr_t)stack_top - (uintptr_t)deepest);
  if (deepest == stack_bottom) print_text("the stack overflowed\n");
  stop(deepest == stack_bottom ? FAULT_STATUS : status);
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*handlers[15])(void);
} vectors = {stack_top, {reset, fault, fault, fault, fault, fault, fault, [14] = on_systick}};
