/* Allocates, subtracts and trims lists of value counts. */
#include "counts/counts.h"

bool prf_value_list_reserve(struct prf_value_list *list, size_t entries)
{
    *list = (struct prf_value_list){0};
    if (entries)
        list->memory = prf_allocate(entries * sizeof *list->entries);
    list->entries = (struct prf_value_entry *)(void *)list->memory.data;
    return list->entries || !entries;
}

void prf_value_list_free(struct prf_value_list *list)
{
    prf_release(&list->memory);
    *list = (struct prf_value_list){0};
}

bool prf_value_list_difference(struct prf_value_list *difference, const struct prf_value_list *now,
                               const struct prf_value_list *before)
{
    if (!prf_value_list_reserve(difference, now->count))
        return false;
    for (size_t i = 0, first = 0; i < now->count; i++) {
        struct prf_value_entry entry = now->entries[i];
        bool known = false;
        while (first < before->count && before->entries[first].site < entry.site)
            first++;
        for (size_t j = first; j < before->count && before->entries[j].site == entry.site; j++) {
            const struct prf_value_entry *const old = &before->entries[j];
            if (old->value == entry.value) {
                known = true;
                entry.count = entry.count > old->count ? entry.count - old->count : 0;
            }
        }
        if (entry.count || !known)
            difference->entries[difference->count++] = entry;
    }
    return true;
}

static size_t count_above(const struct prf_value_list *list, uint64_t threshold)
{
    size_t above = 0;
    for (size_t i = 0; i < list->count; i++)
        above += list->entries[i].count > threshold;
    return above;
}

void prf_value_list_trim(struct prf_value_list *list, size_t room)
{
    /* The least count that no more than `room` entries exceed. */
    uint64_t threshold = UINT64_MAX;
    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1)
        if (count_above(list, threshold - bit) <= room)
            threshold -= bit;
    size_t ties = room - count_above(list, threshold), kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const uint64_t count = list->entries[i].count;
        const bool takes_tie = count == threshold && ties;
        ties -= takes_tie;
        if (count > threshold || takes_tie)
            list->entries[kept++] = list->entries[i];
    }
    list->count = kept;
}
