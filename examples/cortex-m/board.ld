/* A Cortex-M board. The defaults are those of the MPS2 boards that QEMU emulates. To change one, put
 * -Wl,--defsym=RAM_BYTES=256K or the like before -T. */
MEMORY {
  FLASH (rx) : ORIGIN = DEFINED(FLASH_START) ? FLASH_START : 0x00000000, LENGTH = DEFINED(FLASH_BYTES) ? FLASH_BYTES : 4M
  RAM (rw) : ORIGIN = DEFINED(RAM_START) ? RAM_START : 0x20000000, LENGTH = DEFINED(RAM_BYTES) ? RAM_BYTES : 4M
  EXTERNAL (r) : ORIGIN = DEFINED(EXTERNAL_START) ? EXTERNAL_START : 0x21000000,
                 LENGTH = DEFINED(EXTERNAL_BYTES) ? EXTERNAL_BYTES : 16M
}

ENTRY(reset)

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text .text.* .rodata .rodata.*)
  } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH

  /* For weights that do not fit in FLASH. */
  .external : { *(.external) } > EXTERNAL

  .data : ALIGN(8) {
    data_start = .;
    *(.data .data.*)
    data_end = .;
  } > RAM AT > FLASH
  data_in_flash = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(8) {
    bss_start = .;
    *(.bss .bss.* COMMON)
    bss_end = .;
  } > RAM

  /* The C library's heap, for its files. The model has no use for one. */
  .heap (NOLOAD) : ALIGN(8) {
    end = .;
    . += DEFINED(HEAP_BYTES) ? HEAP_BYTES : 32K;
  } > RAM

  /* The stack has all that is left, which must be at least this much. */
  .stack (NOLOAD) : ALIGN(8) {
    stack_bottom = .;
    . += DEFINED(STACK_BYTES) ? STACK_BYTES : 0;
  } > RAM
  stack_top = (ORIGIN(RAM) + LENGTH(RAM)) & ~7;
}
