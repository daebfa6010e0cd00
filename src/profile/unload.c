/* Frees a library's value nodes and record copies when it is unloaded. */
#include "profile/module.h"

/* Cuts a site's list at its first allocated node. Static nodes are used first, so none follows. */
static void cut_site(const struct prf_block *arenas, uintptr_t *site)
{
    struct prf_node *first = prf_first_node(site, 0), **link = &first;
    while (*link && !prf_blocks_hold(arenas, *link))
        link = &(*link)->next;
    *link = NULL;
    *site = (uintptr_t)first;
}

/* Frees the allocated nodes and indexes. Values in static memory stay. */
static void release_values(const struct prf_module *module)
{
    struct prf_values *const values = module->values;
    const struct prf_block *const arenas = values->arenas;
    for (size_t at = 0; (at = prf_skip_padding(module->linked, at)) < module->linked.size;) {
        const struct prf_format *const format = prf_linked_format(module, at);
        uint8_t *const record = module->linked.data + at;
        uintptr_t *const heads = prf_site_heads(format, record);
        if (prf_blocks_hold(arenas, heads))
            prf_store_address(record + format->record.values, 0);
        else
            for (size_t site = heads ? prf_count_sites(format, record) : 0; site--;)
                cut_site(arenas, &heads[site]);
        at += format->record.size;
    }
    for (struct prf_node **link = &values->newest; *link;)
        if (prf_blocks_hold(arenas, *link))
            *link = (*link)->older;
        else
            link = &(*link)->older;
    values->node_arena = values->index_arena = NULL;
    prf_blocks_release(values->arenas);
    values->arenas = NULL;
}

static void unload(struct prf_binary *binary)
{
    struct prf_state *const state = binary->state;
    struct prf_module *const module = &state->module;
    const uint32_t uses = PRF_LOAD(&state->uses);
    if (uses % PRF_USE_BEGUN)
        return;
    /* The value hooks begin no use, as that would be too slow, so another thread may be in one. */
    const bool alone = prf_is_only_thread(), hooks_idle = alone || !module->traits.has_sites;
    if (alone && state->values.arenas)
        release_values(module);

    struct prf_block *const copies = module->copies;
    struct prf_span map = {(uint8_t *)(uintptr_t)module->version_map,
                           prf_version_map_size(module->linked.size)};
    if (!copies)
        return;
    /* The next use makes the copies again. `sampled` makes it keep the version that was chosen. */
    module->copies = NULL;
    module->sampled = true;
    PRF_STORE(&state->recognising, false);
    PRF_STORE(&state->recognised, false);
    if (PRF_ADD(&state->uses, 0) != uses)
        return;
    prf_blocks_release(copies);
    if (hooks_idle)
        prf_release(&map);
}

void prf_unload_closed(struct prf_binary *binary)
{
    struct prf_state *const state = binary->state;
    state->opened = false;
    prf_end_use(&state);
    unload(binary);
}

void prf_unload_library(struct prf_binary *binary)
{
    if (binary->image && !prf_is_main_program(binary->image))
        unload(binary);
}
