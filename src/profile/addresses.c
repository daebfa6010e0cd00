#include "profile/profile.h"
#include "support/table.h"

static struct prf_load load_of(const struct prf_records *records)
{
    return (struct prf_load){.functions = records->data + records->format->record.function,
                             .record_size = records->format->record.size,
                             .count = (uint32_t)records->count};
}

struct prf_load prf_load_of_module(const struct prf_module *module, size_t record_count)
{
    const struct prf_records records = prf_records_like(module, record_count);
    struct prf_load load = load_of(&records);
    load.vtables = module->vtables;
    load.names = (uintptr_t)module->names.data;
    load.build_id = module->build_id;
    /* Linkers put the build id before the code and the records after it. */
    load.code_begin = (uintptr_t)module->build_id.data;
    load.code_end = (uintptr_t)module->linked.data;
    return load;
}

struct prf_load prf_load_of_profile(const struct prf_profile *profile)
{
    struct prf_load load = load_of(&profile->records);
    load.vtables = prf_profile_part(profile, PRF_VTABLES);
    load.names = (uintptr_t)profile->layout.field[PRF_NAMES_DELTA];
    load.build_id = profile->build_id;
    return load;
}

static bool is_code_of(const struct prf_load *load, uintptr_t address)
{
    return address >= load->code_begin && address < load->code_end;
}

static inline uintptr_t function_at(const struct prf_load *load, size_t index)
{
    return prf_load_address(load->functions + index * load->record_size);
}

/* Counts the strays, and enters them if there is a table. */
static size_t find_range(struct prf_address_map *map)
{
    uintptr_t lowest = UINTPTR_MAX, highest = 0;
    size_t moved_functions = 0;
    for (size_t i = 0; i < map->from.count; i++) {
        const uintptr_t from = function_at(&map->from, i);
        if (!from)
            continue;
        const uintptr_t to = function_at(&map->to, i);
        if (from + map->slide == to) {
            lowest = prf_min(lowest, from);
            highest = prf_max(highest, from);
            continue;
        }
        moved_functions++;
        if (map->moved_functions.data)
            *prf_table_at(map->moved_functions, from) = (struct prf_table_entry){from, to};
    }
    map->lowest = lowest;
    map->highest = highest;
    return moved_functions;
}

/* One binary moves as a whole. A single function is enough to confirm by how much. */
static bool is_same_binary(const struct prf_address_map *map)
{
    if (!map->from.build_id.size || !prf_span_equal(map->from.build_id, map->to.build_id))
        return false;
    for (size_t i = 0; i < map->from.count; i++) {
        const uintptr_t from = function_at(&map->from, i);
        if (is_code_of(&map->from, from) || is_code_of(&map->to, from + map->slide))
            return from + map->slide == function_at(&map->to, i);
    }
    return false;
}

void prf_address_map_init(struct prf_address_map *map, struct prf_load from, struct prf_load to)
{
    *map = (struct prf_address_map){.from = from, .to = to, .slide = to.names - from.names};
    map->same_binary = is_same_binary(map);
}

static void find_moved_functions(struct prf_address_map *map)
{
    map->range_found = true;
    const size_t moved_functions = find_range(map);
    if (!moved_functions)
        return;
    map->moved_functions = prf_table_new(moved_functions);
    if (map->moved_functions.data)
        find_range(map);
}

void prf_address_map_free(struct prf_address_map *map)
{
    prf_release(&map->moved_functions);
}

static bool move_function(struct prf_address_map *map, uint64_t *value)
{
    const uintptr_t from = (uintptr_t)*value;
    if (map->same_binary &&
        (is_code_of(&map->from, from) || is_code_of(&map->to, from + map->slide))) {
        *value = from + map->slide;
        return true;
    }
    if (!map->range_found)
        find_moved_functions(map);
    const struct prf_table_entry *const moved =
        map->moved_functions.data ? prf_table_at(map->moved_functions, from) : NULL;
    if (moved && moved->key)
        *value = moved->value;
    else if (from >= map->lowest && from <= map->highest)
        *value = from + map->slide;
    else
        return false;
    return true;
}

/* An object points somewhere into its vtable, not at the start. */
static bool move_vtable(const struct prf_address_map *map, uint64_t *value)
{
    const size_t size = prf_min(map->from.vtables.size, map->to.vtables.size);
    for (size_t at = 0; at < size; at += sizeof(prf_vtable)) {
        const uint8_t *const from = map->from.vtables.data + at;
        const uint64_t offset = *value - prf_load_address(from + offsetof(prf_vtable, address));
        if (offset < prf_load_u32(from + offsetof(prf_vtable, size))) {
            const uint8_t *const to = map->to.vtables.data + at;
            *value = prf_load_address(to + offsetof(prf_vtable, address)) + offset;
            return true;
        }
    }
    return false;
}

bool prf_address_map_apply(struct prf_address_map *map, uint32_t kind, uint64_t *value)
{
    if (kind == LIBPROFILE_CALL_TARGETS)
        return move_function(map, value);
    return kind != LIBPROFILE_VTABLES || move_vtable(map, value);
}
