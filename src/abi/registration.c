/* For bare metal, clang 17 and older announce each record from a constructor. That matters only
 * when a linker script has merged the sections into others, so that they have no bounds. */
#include "abi/this_module.h"
#include "format/format.h"

void __llvm_profile_register_function(void *data);
void __llvm_profile_register_names_function(void *names, uint64_t size);

static void include(struct prf_bounds *bounds, uint8_t *begin, size_t size)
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

void __llvm_profile_register_function(void *data)
{
    /* The compiler announces the runtime's own hook too. */
    if (data == &__llvm_profile_runtime)
        return;
    const PRF_RECORD_TYPE(5) *const record = data;
    const uintptr_t self = (uintptr_t)record;
    /* From version 8 the field is an offset. Counters lie near their record, which tells. */
    uintptr_t counters = record->counters;
    if (distance(self + counters, self) < distance(counters, self))
        counters += self;
    include(&prf_this_binary.records, data, sizeof *record);
    include(&prf_this_binary.counters, (uint8_t *)counters,
            record->counter_count * prf_counter_size(__llvm_profile_raw_version));
}

void __llvm_profile_register_names_function(void *names, uint64_t size)
{
    include(&prf_this_binary.names, names, (size_t)size);
}
