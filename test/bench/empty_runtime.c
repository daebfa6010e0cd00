/* The baseline: a runtime that does nothing. */
#include <stdint.h>

int __llvm_profile_runtime;

void __llvm_profile_instrument_target(uint64_t value, void *record, uint32_t site)
{
    __asm__ volatile("" : : "r"(value), "r"(record), "r"(site));
}

void __llvm_profile_instrument_memop(uint64_t value, void *record, uint32_t site)
{
    __asm__ volatile("" : : "r"(value), "r"(record), "r"(site));
}

int __llvm_profile_write_file(void)
{
    return 0;
}

void __llvm_profile_reset_counters(void) {}

void __llvm_profile_set_filename(const char *name)
{
    (void)name;
}

void llvm_gcov_init(void) {}

#define UNUSED(name) void llvm_gcda_##name(void) __attribute__((alias("llvm_gcov_init")))
UNUSED(start_file);
UNUSED(emit_function);
UNUSED(emit_arcs);
UNUSED(summary_info);
UNUSED(end_file);
