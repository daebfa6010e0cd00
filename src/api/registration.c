/* For bare metal, clang 17 and older announce each record from a constructor. That matters only
 * when a linker script has merged the sections into others, so that they have no bounds. Bounds
 * that the linker did give are exact, and are left alone. */
#include "api/api.h"

void __llvm_profile_register_function(void *data);
void __llvm_profile_register_names_function(void *names, uint64_t size);

PRF_DECLARE_SECTION(records, "__llvm_prf_data");
PRF_DECLARE_SECTION(counters, "__llvm_prf_cnts");
PRF_DECLARE_SECTION(names, "__llvm_prf_names");

static void extend(struct prf_bounds *bounds, uint8_t *begin, size_t size)
{
    const bool empty = bounds->begin == bounds->end;
    if (empty || (uintptr_t)begin < (uintptr_t)bounds->begin)
        bounds->begin = begin;
    if (empty || (uintptr_t)begin + size > (uintptr_t)bounds->end)
        bounds->end = begin + size;
}

static uintptr_t distance(uintptr_t a, uintptr_t b)
{
    return a > b ? a - b : b - a;
}

/* Whether a record's counter field is an offset from the record, or an address. */
static bool is_offset(uintptr_t field, uintptr_t record)
{
    enum { FIRST_VERSION = 8, FIRST_LLVM = 14 };
    if (__llvm_profile_raw_version)
        return (uint32_t)__llvm_profile_raw_version >= FIRST_VERSION;
    if (libprofile_llvm_major)
        return libprofile_llvm_major >= FIRST_LLVM;
    /* Counters lie near their record if both are in RAM. */
    return distance(record + field, record) < distance(field, record);
}

void __llvm_profile_register_function(void *data)
{
    /* The compiler registers this variable too, though it is no record. */
    if (data == &__llvm_profile_runtime)
        return;
    const PRF_RECORD_TYPE(5) *const record = data;
    if (!distance((uintptr_t)records_begin, (uintptr_t)records_end))
        extend(&prf_this_binary.records, data, sizeof *record);
    if (!distance((uintptr_t)counters_begin, (uintptr_t)counters_end)) {
        const uintptr_t origin = is_offset(record->counters, (uintptr_t)data) ? (uintptr_t)data : 0;
        extend(&prf_this_binary.counters, (uint8_t *)(origin + record->counters),
               record->counter_count * prf_counter_size(__llvm_profile_raw_version));
    }
}

void __llvm_profile_register_names_function(void *names, uint64_t size)
{
    if (!distance((uintptr_t)names_begin, (uintptr_t)names_end))
        extend(&prf_this_binary.names, names, (size_t)size);
}
