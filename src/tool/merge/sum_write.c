/* Writing a sum: each of its modules is dressed as a loaded one, for the core's writer. Functions
 * and vtables get made-up addresses, from which readers find their names again. */
#include "tool/merge/sum.h"

#include "format/records.h"
#include "profile/profile.h"

#include <stdlib.h>

enum { SPACING = 8 };

static uintptr_t address_of(size_t place)
{
    return place == NOWHERE ? 0 : (place + 1) * SPACING;
}

static struct prf_records make_records(const struct sum_module *sum,
                                       const struct prf_format *format)
{
    const size_t count = sum->identity.counter_count ? 0 : sum->function_count;
    const struct prf_records records = {.format = format,
                                        .data = allocate(count, format->record.size),
                                        .size = count * format->record.size,
                                        .count = count};
    for (size_t i = 0; i < count; i++) {
        struct prf_record record = sum->functions[i].record;
        record.function = address_of(i);
        prf_record_encode(&records, i, &record, prf_record_bytes(&records, i));
    }
    return records;
}

static struct prf_span make_vtables(const struct sum_module *sum)
{
    prf_vtable *const vtables = allocate(sum->vtable_count, sizeof *vtables);
    for (size_t i = 0; i < sum->vtable_count; i++) {
        vtables[i].name_hash = sum->vtables[i];
        vtables[i].address = address_of(i);
        vtables[i].size = SPACING;
    }
    return (struct prf_span){(uint8_t *)vtables, sum->vtable_count * sizeof *vtables};
}

static int commonest_first(const void *a, const void *b)
{
    const struct prf_value_entry *const one = a, *const other = b;
    if (one->count != other->count)
        return one->count > other->count ? -1 : 1;
    return (one->value > other->value) - (one->value < other->value);
}

static void tally_site(struct prf_value_list *value_list, const struct sum_module *sum,
                       const struct sum_site *site, uint32_t kind, uint64_t key)
{
    const size_t first = value_list->count;
    for (size_t i = 0; i < site->count; i++)
        value_list->entries[value_list->count++] = (struct prf_value_entry){
            .site = key, .value = site->values[i].value, .count = site->values[i].count};
    if (site->count > PRF_MAX_SITE_VALUES) {
        qsort(value_list->entries + first, site->count, sizeof *value_list->entries,
              commonest_first);
        value_list->count = first + PRF_MAX_SITE_VALUES;
    }
    const struct index *const named =
        kind == LIBPROFILE_VTABLES ? &sum->vtable_named : &sum->function_named;
    for (size_t i = first; kind != LIBPROFILE_COPY_SIZES && i < value_list->count; i++)
        value_list->entries[i].value = address_of(index_find(named, value_list->entries[i].value));
}

static struct prf_value_list make_tally(const struct sum_module *sum,
                                        const struct prf_format *format)
{
    size_t values = 0;
    for (size_t i = 0; i < sum->site_count; i++)
        values += sum->sites[i].count;
    struct prf_value_list value_list = {.entries = allocate(values, sizeof *value_list.entries)};
    for (size_t i = 0, block = 0; i < sum->function_count; i++) {
        struct prf_record record = sum->functions[i].record;
        size_t site = sum->functions[i].first_site;
        prf_record_narrow(&record, format);
        for (uint32_t kind = 0; kind < LIBPROFILE_VALUE_KINDS; kind++)
            for (uint32_t index = 0; index < record.sites[kind]; index++)
                tally_site(&value_list, sum, &sum->sites[site++], kind,
                           prf_site_key(block, kind, index));
        block += prf_record_sites(&record) != 0;
    }
    return value_list;
}

struct file_sink {
    struct prf_sink sink;
    FILE *file;
};

static bool put_in_file(struct prf_sink *sink, const void *data, size_t size)
{
    FILE *const file = ((struct file_sink *)sink)->file;
    if (data)
        return fwrite(data, 1, size, file) == size;
    while (size && fputc(0, file) != EOF)
        size--;
    return !size;
}

static bool write_module(const struct sum_module *sum, uint64_t variant,
                         const struct prf_format *format, FILE *file)
{
    const struct buffer *const counters = &sum->array[PRF_COUNTER_ARRAY];
    const struct buffer *const bitmap = &sum->array[PRF_BITMAP_ARRAY];
    struct prf_values none = {0}; /* they are all in the tally */
    const struct prf_module module = {.records = make_records(sum, format),
                                      .values = &none,
                                      .variant = variant,
                                      .array = {{.data = counters->data, .size = counters->size},
                                                {.data = bitmap->data, .size = bitmap->size}},
                                      .names = buffer_span(&sum->names),
                                      .vtables = make_vtables(sum),
                                      .vtable_names = sum->identity.vtable_names,
                                      .build_id = sum->identity.build_id,
                                      .traits.has_sites = sum->site_count != 0};
    const struct prf_value_list value_list = make_tally(sum, format);
    struct prf_write_plan plan = prf_write_plan(&module, format);
    plan.value_list = &value_list;
    prf_lay_out(&plan);
    /* An address of ours, which would make equal sums differ. */
    plan.layout.field[PRF_NAMES_DELTA] = 0;
    struct file_sink sink = {{put_in_file}, file};
    const bool written = prf_write(&plan, &sink.sink);
    free(value_list.entries);
    free(module.vtables.data);
    free(module.records.data);
    return written;
}

bool sum_converts_to(const struct sum *sum, const struct prf_format *format)
{
    const struct prf_module module = {.records.format = sum->newest, .variant = sum->variant};
    return prf_module_converts_to(&module, format);
}

bool sum_write(const struct sum *sum, const struct prf_format *format, FILE *file)
{
    /* A file of no bytes would look like one that was never written. */
    if (!sum->module_count)
        return write_module(&(struct sum_module){0}, sum->variant, format, file);
    for (size_t i = 0; i < sum->module_count; i++)
        if (!sum->modules[i].left_out &&
            !write_module(&sum->modules[i], sum->variant, format, file))
            return false;
    return true;
}
