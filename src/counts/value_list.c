#include "counts/counts.h"

bool prf_tally_reserve(struct prf_tally *tally, size_t entries)
{
    *tally = (struct prf_tally){0};
    if (entries)
        tally->memory = prf_allocate(entries * sizeof *tally->entries);
    tally->entries = (struct prf_tally_entry *)(void *)tally->memory.data;
    return tally->entries || !entries;
}

void prf_tally_free(struct prf_tally *tally)
{
    prf_release(&tally->memory);
    *tally = (struct prf_tally){0};
}

bool prf_tally_difference(struct prf_tally *difference, const struct prf_tally *now,
                          const struct prf_tally *before)
{
    if (!prf_tally_reserve(difference, now->count))
        return false;
    for (size_t i = 0, first = 0; i < now->count; i++) {
        struct prf_tally_entry entry = now->entries[i];
        bool known = false;
        while (first < before->count && before->entries[first].site < entry.site)
            first++;
        for (size_t j = first; j < before->count && before->entries[j].site == entry.site; j++) {
            const struct prf_tally_entry *const old = &before->entries[j];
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

static size_t count_above(const struct prf_tally *tally, uint64_t threshold)
{
    size_t above = 0;
    for (size_t i = 0; i < tally->count; i++)
        above += tally->entries[i].count > threshold;
    return above;
}

void prf_tally_trim(struct prf_tally *tally, size_t room)
{
    /* The least count that no more than `room` entries exceed. */
    uint64_t threshold = UINT64_MAX;
    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1)
        if (count_above(tally, threshold - bit) <= room)
            threshold -= bit;
    size_t ties = room - count_above(tally, threshold), kept = 0;
    for (size_t i = 0; i < tally->count; i++) {
        const uint64_t count = tally->entries[i].count;
        const bool takes_tie = count == threshold && ties;
        ties -= takes_tie;
        if (count > threshold || takes_tie)
            tally->entries[kept++] = tally->entries[i];
    }
    tally->count = kept;
}
