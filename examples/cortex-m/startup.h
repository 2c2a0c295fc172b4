/* Text and the exit status go through semihosting, so this needs an emulator or a debugger. */
#ifndef STARTUP_H
#define STARTUP_H

/* On a board without a debugger, write to a UART here. */
void print_text(const char* text);
/* Define this if you turn on SysTick's interrupt. */
void on_systick(void);

#endif
