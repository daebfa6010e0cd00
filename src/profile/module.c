/* What follows from a module's sections: its count arrays, its header and its %m signature. */
#include "profile/module.h"

void prf_module_set_sections(struct prf_module *module, const struct prf_sections *sections,
                             const struct prf_format *format)
{
    module->records = prf_records_of(sections, format);
    module->linked = sections->records;
    module->array[PRF_COUNTER_ARRAY] = (struct prf_array){
        .data = sections->counters.data,
        /* A linker script can put odd bytes at the end of the section. */
        .size = sections->counters.size & -prf_counter_size(module->variant),
        .gap = sections->counters_gap,
        .rule = prf_counter_size(module->variant) == 1 ? PRF_AND_BYTES : PRF_ADD_WORDS};
    module->array[PRF_BITMAP_ARRAY] = (struct prf_array){.data = sections->bitmap.data,
                                                         .size = sections->bitmap.size,
                                                         .gap = sections->bitmap_gap,
                                                         .rule = PRF_OR_BYTES};
}

struct prf_records prf_records_like(const struct prf_module *module, size_t count)
{
    struct prf_records records = module->records;
    if (count > records.count && module->unpruned.data) {
        records.data = module->unpruned.data;
        records.size = module->unpruned.size;
        records.count = prf_record_count(records.format, records.size);
    }
    return records;
}

bool prf_module_switch_layout(struct prf_module *module)
{
    bool differs = false;
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++) {
        struct prf_array *const array = &module->array[kind];
        const struct prf_gap gap = module->absorbed[kind];
        differs |= gap.size || array->gap.size;
        module->absorbed[kind] = array->gap;
        array->size = array->size + array->gap.size - gap.size;
        array->gap = gap;
    }
    module->records.counters_gap = module->array[PRF_COUNTER_ARRAY].gap;
    module->records.bitmap_gap = module->array[PRF_BITMAP_ARRAY].gap;
    return differs;
}

void prf_module_describe(const struct prf_module *module, const struct prf_format *format,
                         struct prf_layout *layout)
{
    prf_layout_init(layout, format, module->variant);
    uint64_t *const field = layout->field;
    field[PRF_IDS_SIZE] = prf_ids_size(module);
    field[PRF_RECORD_COUNT] = module->records.count;
    prf_layout_count(layout,
                     module->array[PRF_COUNTER_ARRAY].size / prf_counter_size(module->variant));
    field[PRF_BITMAP_SIZE] = module->array[PRF_BITMAP_ARRAY].size;
    field[PRF_NAMES_SIZE] = module->names.size;
    field[PRF_VTABLE_COUNT] = module->vtables.size / sizeof(prf_vtable);
    field[PRF_VTABLE_NAMES_SIZE] = module->vtable_names.size;
    field[PRF_UNIFORM_COUNT] = module->uniform_counters.size / sizeof(uint64_t);
    if (field[PRF_UNIFORM_COUNT])
        field[PRF_UNIFORM_DELTA] =
            (uintptr_t)module->uniform_counters.data - (uintptr_t)module->linked.data;
    /* A module that is correlated with its binary has no records, and readers want zeros here. */
    if (module->records.count) {
        field[PRF_COUNTERS_DELTA] = module->records.counters_delta - layout->coff_padding;
        field[PRF_BITMAP_DELTA] = module->records.bitmap_delta;
        field[PRF_NAMES_DELTA] = (uintptr_t)module->names.data;
    }
    for (enum prf_field i = 0; i < PRF_FIELDS; i++)
        if (!prf_has_field(format, i))
            field[i] = 0;
}

bool prf_module_converts_to(const struct prf_module *module, const struct prf_format *format)
{
    /* Of all flags, only this one leaves the meaning of the counters alone. */
    const uint64_t needed = module->variant & ~LIBPROFILE_VARIANT_LOOP_ENTRIES;
    return format == module->records.format || !(needed & ~format->variants);
}

enum { STOCK_NODE_SIZE = 16 + sizeof(void *), STOCK_POOL_NODES = 1024, COUNTERS_SHIFT = 30 };

size_t prf_stock_nodes(const struct prf_module *module)
{
    return module->compiler_nodes_size / STOCK_NODE_SIZE + STOCK_POOL_NODES;
}

uint64_t prf_module_signature(const struct prf_module *module, const struct prf_format *format)
{
    const uint64_t nodes = prf_stock_nodes(module) - (PRF_SIGNS_NODE_POOL ? 0 : STOCK_POOL_NODES);
    struct prf_layout layout;
    prf_module_describe(module, format, &layout);
    uint64_t signature = (layout.field[PRF_NAMES_SIZE] << 40) +
                         (layout.field[PRF_COUNTER_COUNT] << COUNTERS_SHIFT) +
                         ((uint64_t)prf_records_like(module, SIZE_MAX).count << 20) + (nodes << 10);
    if (module->records.count)
        signature += prf_record_at(&module->records, 0).name_hash;
    if (format->signs_version)
        signature += layout.field[PRF_VERSION_WORD];
    if (format->signs_magic)
        signature += PRF_MAGIC;
    return signature;
}

uint64_t prf_signature_of_gaps(const struct prf_module *module)
{
    return (uint64_t)(module->absorbed[PRF_COUNTER_ARRAY].size / prf_counter_size(module->variant))
           << COUNTERS_SHIFT;
}
