/* Translates the addresses of functions and vtables from one run of a module to another. */
#include "profile/profile.h"
#include "support/table.h"

static struct prf_load load_of(const struct prf_records *records, struct prf_span vtables)
{
    return (struct prf_load){records->data + records->format->record.function,
                             records->format->record.size, (uint32_t)records->count, vtables};
}

/* Whether `from` is an address in the module's own code. */
static bool is_own_code(const struct prf_address_map *map, uintptr_t from)
{
    return from - map->code_begin < map->code_size;
}

static inline uintptr_t function_at(const struct prf_load *load, size_t index)
{
    return prf_load_address(load->functions + index * load->record_size);
}

/* Finds the range of the functions that moved by the slide. Returns the number of the others, and
 * enters them in `map->moved` if that table exists. */
static size_t find_moved_functions(struct prf_address_map *map)
{
    uintptr_t lowest = UINTPTR_MAX, highest = 0;
    size_t moved = 0;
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
        moved++;
        if (map->moved.data)
            *prf_table_at(map->moved, from) = (struct prf_table_entry){from, to};
    }
    map->lowest = lowest;
    map->highest = highest;
    map->range_found = true;
    return moved;
}

/* With equal build ids all code moved by the slide. One function is enough to confirm that. */
static bool slide_is_confirmed(const struct prf_address_map *map)
{
    for (size_t i = 0; i < map->from.count; i++)
        if (is_own_code(map, function_at(&map->from, i)))
            return function_at(&map->from, i) + map->slide == function_at(&map->to, i);
    return false;
}

void prf_address_map_init(struct prf_address_map *map, const struct prf_module *module,
                          const struct prf_profile *profile, bool to_profile)
{
    const struct prf_records own = prf_records_like(module, profile->records.count);
    const uintptr_t slide =
        (uintptr_t)profile->layout.field[PRF_NAMES_DELTA] - (uintptr_t)module->names.data;
    *map = (struct prf_address_map){.slide = to_profile ? slide : -slide};
    *(to_profile ? &map->from : &map->to) = load_of(&own, module->vtables);
    *(to_profile ? &map->to : &map->from) =
        load_of(&profile->records, prf_profile_part(profile, PRF_VTABLES));
    /* Linkers put the build id before the code and the records after it. */
    const uintptr_t begin = (uintptr_t)module->build_id.data;
    map->code_begin = to_profile ? begin : begin + slide;
    map->code_size = prf_max((uintptr_t)module->linked.data, begin) - begin;
    map->same_binary = module->build_id.size &&
                       prf_span_equal(module->build_id, profile->build_id) &&
                       slide_is_confirmed(map);
}

static bool move_function(struct prf_address_map *map, uint64_t *value)
{
    const uintptr_t from = (uintptr_t)*value;
    if (map->same_binary && is_own_code(map, from)) {
        *value = from + map->slide;
        return true;
    }
    const size_t count = map->range_found ? 0 : find_moved_functions(map);
    if (count && (map->moved = prf_table_new(count)).data)
        find_moved_functions(map);
    const struct prf_table_entry *const moved =
        map->moved.data ? prf_table_at(map->moved, from) : NULL;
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
