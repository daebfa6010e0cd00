/* The public calls that give the bounds and sizes of this module's profile sections. */
#include "api/api.h"

const char prf_section_api = 0; /* start-up refers to this, so that the linker takes the file */

static struct prf_binary *const self = &prf_this_binary;

#define DEFINE_BOUNDS(type, name, first, last)                                                     \
    type __llvm_profile_begin_##name(void);                                                        \
    type __llvm_profile_end_##name(void);                                                          \
    type __llvm_profile_begin_##name(void)                                                         \
    {                                                                                              \
        return (type)(first);                                                                      \
    }                                                                                              \
    type __llvm_profile_end_##name(void)                                                           \
    {                                                                                              \
        return (type)(last);                                                                       \
    }

PRF_DECLARE_SECTION(gcov_callbacks, "__llvm_covinit");

DEFINE_BOUNDS(const void *, data, self->records.begin, self->records.end)
DEFINE_BOUNDS(char *, counters, prf_array_bounds(self, PRF_COUNTER_ARRAY).begin,
              prf_array_bounds(self, PRF_COUNTER_ARRAY).end)
DEFINE_BOUNDS(char *, bitmap, prf_array_bounds(self, PRF_BITMAP_ARRAY).begin,
              prf_array_bounds(self, PRF_BITMAP_ARRAY).end)
DEFINE_BOUNDS(const char *, names, self->names.begin, self->names.end)
DEFINE_BOUNDS(void *, vnodes, self->nodes.begin, self->nodes.end)
DEFINE_BOUNDS(const void *, vtables, self->vtables.begin, self->vtables.end)
DEFINE_BOUNDS(const char *, vtabnames, self->vtable_names.begin, self->vtable_names.end)
DEFINE_BOUNDS(const void *, covinit, gcov_callbacks_begin, gcov_callbacks_end)

static size_t distance(const void *begin, const void *end)
{
    return (uintptr_t)end - (uintptr_t)begin;
}

uint64_t __llvm_profile_get_magic(void)
{
    return PRF_MAGIC;
}

uint64_t __llvm_profile_get_version(void)
{
    return prf_fact(self, PRF_FACT_VERSION_WORD);
}

uint64_t __llvm_profile_get_num_data(const void *begin, const void *end)
{
    return prf_count_records(self, distance(begin, end));
}

uint64_t __llvm_profile_get_data_size(const void *begin, const void *end)
{
    enum { FIRST_IN_BYTES = 8 };
    const uint64_t count = __llvm_profile_get_num_data(begin, end);
    return (uint32_t)__llvm_profile_get_version() < FIRST_IN_BYTES
               ? count
               : count * prf_fact(self, PRF_FACT_RECORD_SIZE);
}

size_t __llvm_profile_counter_entry_size(void)
{
    return prf_counter_size(__llvm_profile_get_version());
}

uint64_t __llvm_profile_get_counters_size(const char *begin, const char *end)
{
    return prf_round_up(distance(begin, end), __llvm_profile_counter_entry_size());
}

uint64_t __llvm_profile_get_num_counters(const char *begin, const char *end)
{
    return (size_t)__llvm_profile_get_counters_size(begin, end) /
           __llvm_profile_counter_entry_size();
}

uint64_t __llvm_profile_get_num_bitmap_bytes(const char *begin, const char *end)
{
    return distance(begin, end);
}

uint64_t __llvm_profile_get_name_size(const char *begin, const char *end)
{
    return distance(begin, end);
}

uint64_t __llvm_profile_get_num_vtable(const void *begin, const void *end)
{
    return distance(begin, end) / sizeof(prf_vtable);
}

uint64_t __llvm_profile_get_vtable_section_size(const void *begin, const void *end)
{
    return distance(begin, end);
}

uint8_t __llvm_profile_get_num_padding_bytes(uint64_t size)
{
    return (uint8_t)(-size % 8);
}

const void *__llvm_profile_iterate_data(const void *record)
{
    return (const uint8_t *)record + prf_fact(self, PRF_FACT_RECORD_SIZE);
}

void *__llvm_get_function_addr(const void *record)
{
    return (void *)prf_load_address((const uint8_t *)record +
                                    prf_fact(self, PRF_FACT_FUNCTION_OFFSET));
}

void __llvm_profile_set_num_value_sites(void *record, uint32_t kind, uint16_t count)
{
    uint8_t *const sites = (uint8_t *)record + prf_fact(self, PRF_FACT_SITES_OFFSET);
    prf_store_u16(sites + kind * sizeof count, count);
    prf_expect_sites(self);
}
