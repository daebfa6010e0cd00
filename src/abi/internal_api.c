/* The parts of stock's writer that programs call. For sections of its own choice, a caller passes
 * the bitmap only if its raw version has one. The vtable bounds that may follow are not read: the
 * module's own serve. */
#include "abi/this_module.h"
#include "core/buffer.h"

#include <stdarg.h>

const char prf_internal_api = 0;

#define SECTION_PARAMETERS                                                                         \
    uint8_t *records, uint8_t *records_end, uint8_t *counters, uint8_t *counters_end,              \
        uint8_t *third, uint8_t *third_end, uint8_t *fourth, uint8_t *fourth_end
#define SECTIONS                                                                                   \
    choose((struct prf_chosen_sections){{records, records_end},                                    \
                                        {counters, counters_end},                                  \
                                        {third, third_end},                                        \
                                        {fourth, fourth_end}})

uint64_t __llvm_profile_get_size_for_buffer_internal(SECTION_PARAMETERS);
int __llvm_profile_write_buffer_internal(char *buffer, SECTION_PARAMETERS);
int __llvm_profile_get_padding_sizes_for_counters(uint64_t records_size, ...);
int __llvm_write_binary_ids(const void *writer);

static struct prf_chosen_sections choose(struct prf_chosen_sections passed)
{
    enum { FIRST_WITH_BITMAP = 9 };
    if ((uint32_t)prf_fact(&prf_this_binary, PRF_FACT_VERSION_WORD) < FIRST_WITH_BITMAP) {
        passed.names = passed.bitmap;
        passed.bitmap = (struct prf_bounds){0};
    }
    return passed;
}

uint64_t __llvm_profile_get_size_for_buffer_internal(SECTION_PARAMETERS)
{
    const struct prf_chosen_sections sections = SECTIONS;
    return prf_buffer_promise_size(&prf_this_binary, &sections);
}

int __llvm_profile_write_buffer_internal(char *buffer, SECTION_PARAMETERS)
{
    const struct prf_chosen_sections sections = SECTIONS;
    return prf_buffer_write_promised(&prf_this_binary, &sections, buffer) ? -1 : 0;
}

/* The sizes of a version's parts, and then where to put the padding before the counters and after
 * each part from them on. */
int __llvm_profile_get_padding_sizes_for_counters(uint64_t records_size, ...)
{
    enum { MOST_PARTS = 7, COUNTER_PART = 1, UNIFORM_PART = 3 };
    const uint32_t version = (uint32_t)prf_fact(&prf_this_binary, PRF_FACT_VERSION_WORD);
    const size_t parts = version < 9 ? 3 : version == 9 ? 4 : version == 10 ? 6 : MOST_PARTS;
    uint8_t paddings[MOST_PARTS] = {0};
    va_list rest;
    va_start(rest, records_size);
    for (size_t part = 1; part < parts; part++)
        paddings[part] = (uint8_t)(-va_arg(rest, uint64_t) % 8);
    if (version < 9)
        paddings[COUNTER_PART] = 0;
    if (parts == MOST_PARTS)
        paddings[UNIFORM_PART] = 0;
    for (size_t part = 0; part < parts; part++) {
        uint64_t *const padding = va_arg(rest, uint64_t *);
        if (padding)
            *padding = paddings[part];
    }
    va_end(rest);
    return 0;
}

/* With no writer, gives the size of the ids. A writer is private to stock, and is refused. */
int __llvm_write_binary_ids(const void *writer)
{
    return writer ? -1 : (int)prf_fact(&prf_this_binary, PRF_FACT_IDS_SIZE);
}
