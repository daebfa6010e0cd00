/* A tally is a module's value counts at one moment, as a flat list. Its size follows what ran. */
#ifndef PRF_CORE_TALLY_H
#define PRF_CORE_TALLY_H

#include "core/profile.h"

struct prf_tally_entry {
    uint64_t site;   /* block number, kind and index; the list is sorted by this */
    uint64_t value;  /* as this process saw it */
    uint64_t stored; /* as the profile being merged into would have */
    uint64_t count;
    bool outside; /* an address in some other module */
};

struct prf_tally {
    struct prf_span memory;
    struct prf_tally_entry *entries;
    size_t count;
};

/* Entries that are still to be dealt with. */
struct prf_entries {
    const struct prf_tally_entry *next, *end;
};

static inline struct prf_entries prf_tally_entries(const struct prf_tally *tally)
{
    return (struct prf_entries){tally->entries,
                                tally->entries ? tally->entries + tally->count : NULL};
}

static inline uint64_t prf_site_key(size_t block, uint32_t kind, uint32_t index)
{
    return (uint64_t)block << 32 | kind << 16 | index;
}

static inline size_t prf_block_of(const struct prf_tally_entry *entry)
{
    return (size_t)(entry->site >> 32);
}

/* Takes one site's entries off the front of `rest`. */
static inline struct prf_entries prf_take_site(struct prf_entries *rest, size_t block,
                                               uint32_t kind, uint32_t index)
{
    const struct prf_tally_entry *const first = rest->next;
    while (rest->next != rest->end && rest->next->site == prf_site_key(block, kind, index))
        rest->next++;
    return (struct prf_entries){first, rest->next};
}

/* These two return false when memory runs out. */
bool prf_tally_take(struct prf_tally *tally, const struct prf_module *module,
                    const struct prf_format *format);
bool prf_tally_difference(struct prf_tally *difference, const struct prf_tally *now,
                          const struct prf_tally *before);
void prf_tally_free(struct prf_tally *tally);

/* Drops the rarest values until at most `room` are left. */
void prf_tally_trim(struct prf_tally *tally, size_t room);

/* Prepares the tally for `profile`, which another run wrote, or with NULL for one of our own. */
void prf_tally_aim(struct prf_tally *tally, const struct prf_module *module,
                   const struct prf_profile *profile);

/* The number of values that `value_data` has no pair for, but could have within `limit` a site. */
size_t prf_tally_missing(const struct prf_tally *tally, struct prf_span value_data, size_t limit);

/* Copies `value_data` to `grown`, with an empty pair for each of those. Returns the new size. */
size_t prf_tally_make_room(const struct prf_tally *tally, struct prf_span value_data, size_t limit,
                           uint8_t *grown);

/* Adds the counts in place. A value without a pair competes for one if its site is full, and is
 * otherwise dropped. */
void prf_tally_add(const struct prf_tally *tally, struct prf_span value_data, size_t limit);

#endif
