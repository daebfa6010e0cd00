/* Stock's internal writer calls, which some programs use. Before raw version 9 there is no bitmap,
 * and the third pair of bounds is the names. Vtable bounds are ignored: we use the module's own. */
#include "api/api.h"

#include <stdarg.h>

const char prf_internal_api = 0; /* start-up refers to this, so that the linker takes the file */

#define SECTION_PARAMETERS                                                                         \
    uint8_t *records, uint8_t *records_end, uint8_t *counters, uint8_t *counters_end,              \
        uint8_t *third, uint8_t *third_end, uint8_t *fourth, uint8_t *fourth_end
#define SECTIONS                                                                                   \
    sections_for_version((struct prf_chosen_sections){.records = {records, records_end},           \
                                                      .counters = {counters, counters_end},        \
                                                      .bitmap = {third, third_end},                \
                                                      .names = {fourth, fourth_end}})

/* WebAssembly traps unless a call has exactly the parameters of the definition. */
#ifdef __wasm__
#define VTABLE_PARAMETERS , UNREAD(vtables), UNREAD(vtables_end), UNREAD(names), UNREAD(names_end)
#define UNREAD(name) __attribute__((unused)) const void *name
#else
#define VTABLE_PARAMETERS
#endif

uint64_t __llvm_profile_get_size_for_buffer_internal(SECTION_PARAMETERS VTABLE_PARAMETERS);
int __llvm_profile_write_buffer_internal(char *buffer, SECTION_PARAMETERS);
int __llvm_write_binary_ids(const void *writer);

static struct prf_chosen_sections sections_for_version(struct prf_chosen_sections passed)
{
    enum { FIRST_WITH_BITMAP = 9 };
    if ((uint32_t)prf_fact(&prf_this_binary, PRF_FACT_VERSION_WORD) < FIRST_WITH_BITMAP) {
        passed.names = passed.bitmap;
        passed.bitmap = (struct prf_bounds){0};
    }
    return passed;
}

uint64_t __llvm_profile_get_size_for_buffer_internal(SECTION_PARAMETERS VTABLE_PARAMETERS)
{
    const struct prf_chosen_sections sections = SECTIONS;
    return prf_buffer_freeze_size(&prf_this_binary, &sections);
}

int __llvm_profile_write_buffer_internal(char *buffer, SECTION_PARAMETERS)
{
    const struct prf_chosen_sections sections = SECTIONS;
    return prf_buffer_write_fixed(&prf_this_binary, &sections, buffer) ? -1 : 0;
}

enum { MAX_PARTS = 7 };

__attribute__((unused)) static size_t count_parts(void)
{
    const uint32_t version = (uint32_t)prf_fact(&prf_this_binary, PRF_FACT_VERSION_WORD);
    return version < 9 ? 3 : version == 9 ? 4 : version == 10 ? 6 : MAX_PARTS;
}

/* The arguments are the sizes of a version's parts, and then where to put the padding before the
 * counters and after each part from them on. */
static int store_paddings(const uint64_t *arguments, size_t parts)
{
    enum { COUNTER_PART = 1, UNIFORM_PART = 3 };
    for (size_t part = 0; part < parts; part++) {
        uint64_t *const padding = (uint64_t *)(uintptr_t)arguments[parts + part];
        const bool none = !part || (parts == 3 && part == COUNTER_PART) ||
                          (parts == MAX_PARTS && part == UNIFORM_PART);
        if (padding)
            *padding = none ? 0 : -arguments[part] % 8;
    }
    return 0;
}

/* Callers declare fixed parameters, which WebAssembly and Apple's arm64 do not pass as they do
 * variadic ones. */
#define SIX(type, x) type x##0, type x##1, type x##2, type x##3, type x##4, type x##5
#define SEVEN(type, x) SIX(type, x), type x##6

#if defined(__wasm__) || UINTPTR_MAX > UINT32_MAX
#if defined(__wasm__) && __clang_major__ < 23
#define EACH SIX
#else
#define EACH SEVEN
#endif
int __llvm_profile_get_padding_sizes_for_counters(EACH(uint64_t, a), EACH(uintptr_t, b));
int __llvm_profile_get_padding_sizes_for_counters(EACH(uint64_t, a), EACH(uintptr_t, b))
{
    const uint64_t arguments[] = {EACH(, a), EACH(, b)};
#ifdef __wasm__
    return store_paddings(arguments, PRF_LENGTH(arguments) / 2);
#else
    return store_paddings(arguments, count_parts());
#endif
}
#else
/* Here a size is wider than a pointer, so no one list of parameters serves every version. */
int __llvm_profile_get_padding_sizes_for_counters(uint64_t records_size, ...);
int __llvm_profile_get_padding_sizes_for_counters(uint64_t records_size, ...)
{
    const size_t parts = count_parts();
    uint64_t arguments[2 * MAX_PARTS] = {records_size};
    va_list rest;
    va_start(rest, records_size);
    for (size_t i = 1; i < 2 * parts; i++)
        arguments[i] = i < parts ? va_arg(rest, uint64_t) : (uintptr_t)va_arg(rest, uint64_t *);
    va_end(rest);
    return store_paddings(arguments, parts);
}
#endif

/* With no writer, gives the size of the ids. A writer is private to stock, and is refused. */
int __llvm_write_binary_ids(const void *writer)
{
    return writer ? -1 : (int)prf_fact(&prf_this_binary, PRF_FACT_IDS_SIZE);
}
