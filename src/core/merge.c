#include "core/merge.h"

#include "core/addresses.h"

static void merge_block(const struct prf_module *module, struct prf_address_map *map,
                        uint8_t *record, uint8_t *block)
{
    uint32_t number = 0;
    for (struct prf_site site = prf_before_sites(block); prf_next_site(&site); number++) {
        for (const uint8_t *pair = site.pairs; pair < site.end; pair += PRF_PAIR_SIZE) {
            uint64_t value = prf_pair_value(pair);
            /* Another run's outside address could be one of our functions now. */
            if (!prf_address_map_apply(map, site.kind, &value) && map->slide)
                value = 0;
            prf_values_add(module->values, module->records.format, record, number, value,
                           prf_pair_count(pair));
        }
    }
}

static void merge_values(const struct prf_module *module, const struct prf_profile *profile)
{
    struct prf_address_map map;
    prf_address_map_init(&map, prf_load_of_profile(profile),
                         prf_load_of_module(module, profile->records.count));
    const struct prf_records own = prf_records_like(module, profile->records.count);
    uint8_t *block = profile->value_data.data;
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct prf_record record = prf_record_at(&profile->records, i);
        if (!prf_record_sites(&record))
            continue;
        /* Another runtime's repeat of a record repeats its values too. */
        if (record.counters_at == prf_record_at(&own, i).counters_at)
            merge_block(module, &map, prf_record_bytes(&own, i), block);
        block += prf_block_size(block);
    }
    prf_address_map_free(&map);
}

void prf_merge_into_module(const struct prf_module *module, const struct prf_profile *profile)
{
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_span part = prf_profile_part(profile, prf_part_of_area(kind));
        if (part.size)
            prf_area_merge_in(&module->area[kind], part.data);
    }
    if (profile->value_data.size)
        merge_values(module, profile);
}

/* A first-call order is not a count. Blanking the old one lets the merge put ours in its place. */
static void make_way_for_timestamps(const struct prf_module *module,
                                    const struct prf_area *counters, uint8_t *into)
{
    for (size_t i = 0; i < module->records.count; i++) {
        const size_t at = prf_record_at(&module->records, i).counters_at;
        if (at + 8 <= counters->size && !prf_area_is_blank(counters, at, 8))
            prf_fill(into + at, prf_blank(counters->rule), 8);
    }
}

void prf_merge_into_profile(const struct prf_module *module, const struct prf_area *area,
                            const struct prf_profile *profile)
{
    if (prf_is_temporal(module))
        make_way_for_timestamps(module, &area[PRF_COUNTER_AREA],
                                prf_profile_part(profile, PRF_COUNTERS).data);
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_span part = prf_profile_part(profile, prf_part_of_area(kind));
        prf_area_merge_out(&area[kind], 0, part.size, part.data);
    }
}
