MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}

ENTRY(board_reset)

uart = 0x40004000;
reset_control = 0xE000ED0C;

SECTIONS {
    .text : {
        LONG(ORIGIN(RAM) + LENGTH(RAM))
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .init_array : ALIGN(4) {
        constructors_begin = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        constructors_end = .;
    } > FLASH

    /* A profile section that keeps its name gets its bounds from the linker. */
    __llvm_prf_names : { KEEP(*(__llvm_prf_names)) } > FLASH

    /* These are copied from flash in one piece, so each starts and ends on 8 bytes. */
    .data : ALIGN(8) { data_begin = .; *(.data .data.*) . = ALIGN(8); } > RAM AT > FLASH
    __llvm_prf_data : ALIGN(8) { KEEP(*(__llvm_prf_data)) } > RAM AT > FLASH
    __llvm_prf_vals : ALIGN(8) { *(__llvm_prf_vals) . = ALIGN(8); } > RAM AT > FLASH
    __llvm_prf_vnds : ALIGN(8) { KEEP(*(__llvm_prf_vnds)) . = ALIGN(8); } > RAM AT > FLASH
    __llvm_prf_cnts : ALIGN(8) { KEEP(*(__llvm_prf_cnts)) . = ALIGN(8); } > RAM AT > FLASH
    __llvm_prf_bits : { KEEP(*(__llvm_prf_bits)) } > RAM AT > FLASH
    data_image = LOADADDR(.data);

    .bss (NOLOAD) : { bss_begin = .; *(.bss .bss.* COMMON) bss_end = .; } > RAM AT > RAM
}
