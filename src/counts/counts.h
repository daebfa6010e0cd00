/* Counts in memory: arrays of counters, lists of values, and snapshots of both. */
#ifndef PRF_COUNTS_H
#define PRF_COUNTS_H

#include "format/records.h"
#include "support/host.h"

/* How two runs' counts become one. */
enum prf_merge_rule {
    PRF_ADD_WORDS, /* counters */
    PRF_AND_BYTES, /* byte counters, which start as 0xFF and are cleared when reached */
    PRF_OR_BYTES   /* bitmaps */
};

/* The byte that means "did not run". */
static inline uint8_t prf_uncounted_byte(enum prf_merge_rule rule)
{
    return rule == PRF_AND_BYTES ? 0xFF : 0;
}

/* A line is a cache line. The loops below need no alignment, and are fastest on a long range. */
enum { PRF_LONG_RANGE = 64 * 1024, PRF_LINE_SIZE = 64 };

bool prf_is_filled(const uint8_t *data, size_t size, uint8_t byte);
void prf_combine(uint8_t *into, const uint8_t *from, size_t size, enum prf_merge_rule rule);

/* The sum of 64-bit words. */
uint64_t prf_sum(const uint8_t *data, size_t size);

/* A bit for each of up to 64 lines in which `a` differs from `b`, or with NULL from zeros. */
uint64_t prf_differing_lines(const uint8_t *a, const uint8_t *b, size_t size);

/* These copy, add and compare the `lines` of `spread`, which lie side by side in `packed`. */
void prf_pack_lines(uint8_t *packed, const uint8_t *spread, uint64_t lines);
void prf_add_lines(uint8_t *spread, const uint8_t *packed, uint64_t lines);
bool prf_same_lines(const uint8_t *spread, const uint8_t *packed, uint64_t lines);

/* Compares the bits set in `mask`, which repeats. Its size is a multiple of 64. */
bool prf_equal_under(const uint8_t *a, const uint8_t *b, size_t size, struct prf_span mask);

enum prf_array_kind { PRF_COUNTER_ARRAY, PRF_BITMAP_ARRAY, PRF_ARRAYS };

/* Most of a large program does not run, and what does is scattered. So each chunk of 64 cache lines
 * notes which of them have counts, and work is done on those alone. */
enum { PRF_CHUNK_SIZE = 64 * PRF_LINE_SIZE };

struct prf_chunk {
    uint64_t counted; /* a bit for each line */
    size_t at;        /* where its lines start in the data of a packed array */
};

/* A count array: a module's counters or bitmap, or a copy. Offsets are a profile's, with no gap. */
struct prf_array {
    uint8_t *data; /* NULL if nothing was counted */
    size_t size;   /* without the gap */
    struct prf_gap gap;
    enum prf_merge_rule rule;
    bool packed;                        /* the data holds only the counted lines */
    const struct prf_chunk *chunks;     /* if set, uncounted lines are never read */
    const struct prf_array *subtracted; /* if set, taken off on reading; may be negative */
};

struct prf_range {
    size_t at, size;
};

/* Counted lines that are contiguous in memory. */
struct prf_counted_range {
    size_t at, size;
    uint8_t *data;
};

static inline size_t prf_array_chunks(const struct prf_array *array)
{
    return (array->size + PRF_CHUNK_SIZE - 1) / PRF_CHUNK_SIZE;
}

/* Whether `data` can be read directly, as a profile's counters can. */
static inline bool prf_array_is_plain(const struct prf_array *array)
{
    return !array->subtracted && !array->gap.size && !array->packed;
}

/* The same for the chunk at `at`, which must be a whole one. */
static inline bool prf_is_plain_chunk(const struct prf_array *array, size_t at)
{
    return prf_array_is_plain(array) && at + PRF_CHUNK_SIZE <= array->size;
}

/* The lines of the chunk at `at` that may have counts. */
static inline uint64_t prf_counted_lines(const struct prf_array *array, size_t at)
{
    return !array->data    ? 0
           : array->chunks ? array->chunks[at / PRF_CHUNK_SIZE].counted
                           : UINT64_MAX;
}

/* The address of the counts from `at` to the end of its line; NULL if the line is uncounted. */
uint8_t *prf_array_find(const struct prf_array *array, size_t at);

/* Reads the chunk at `at`, and returns a bit for each line that has a count. */
uint64_t prf_array_find_counts(const struct prf_array *array, size_t at);

/* Steps to the next counted range below `end`. Start with a range of size zero. */
bool prf_next_range(const struct prf_array *array, struct prf_counted_range *range, size_t end);

bool prf_array_is_uncounted(const struct prf_array *array, size_t at, size_t size);

/* Copies a range out. Uncounted lines are left as they are in `to`. */
void prf_array_read(const struct prf_array *array, size_t at, size_t size, uint8_t *to);

/* Copies the counted lines of the chunk at `at` to their places in a packed chunk of `lines`. */
void prf_array_pack_chunk(const struct prf_array *from, size_t at, uint8_t *to, uint64_t lines);

/* These merge a range of the array into a plain copy, and a whole plain copy into the array. */
void prf_array_merge_out(const struct prf_array *array, size_t at, size_t size, uint8_t *into);
void prf_array_merge_in(const struct prf_array *array, const uint8_t *from);

void prf_array_clear(const struct prf_array *array);

struct prf_value_entry {
    uint64_t site; /* block number, kind and index; the list is sorted by this */
    uint64_t value;
    uint64_t count;
    bool outside; /* after translation: an address in some other module */
};

/* A copy of a module's value counts. Sites that never ran take no room in it. */
struct prf_value_list {
    struct prf_span memory;
    struct prf_value_entry *entries;
    size_t count;
};

/* A part of a value list. */
struct prf_entries {
    const struct prf_value_entry *next, *end;
};

static inline struct prf_entries prf_entries_of(const struct prf_value_list *list)
{
    return (struct prf_entries){list->entries, list->entries ? list->entries + list->count : NULL};
}

static inline uint64_t prf_site_key(size_t block, uint32_t kind, uint32_t index)
{
    return (uint64_t)block << 32 | kind << 16 | index;
}

static inline size_t prf_block_of(const struct prf_value_entry *entry)
{
    return (size_t)(entry->site >> 32);
}

/* Takes one site's entries off the front of `rest`. */
static inline struct prf_entries prf_take_site(struct prf_entries *rest, size_t block,
                                               uint32_t kind, uint32_t index)
{
    const struct prf_value_entry *const first = rest->next;
    while (rest->next != rest->end && rest->next->site == prf_site_key(block, kind, index))
        rest->next++;
    return (struct prf_entries){first, rest->next};
}

/* These two return false when memory runs out. */
bool prf_value_list_reserve(struct prf_value_list *list, size_t entries);
bool prf_value_list_difference(struct prf_value_list *difference, const struct prf_value_list *now,
                               const struct prf_value_list *before);
void prf_value_list_free(struct prf_value_list *list);

/* Drops the rarest values until at most `room` are left. */
void prf_value_list_trim(struct prf_value_list *list, size_t room);

/* A module's counts at one time. All zeros is a snapshot of nothing. */
struct prf_snapshot {
    struct prf_array array[PRF_ARRAYS];
    struct prf_value_list value_list;
    struct prf_span chunks, copy; /* `copy` has the bitmap, the counted lines, and a reserve */
    size_t used;                  /* of the copy */
    uint64_t value_total;
};

/* Finds the counted lines of `arrays`, and copies nothing. `image` is the first byte of their
 * module, or NULL. If `before` is given, most chunks that equal it get PRF_AS_BEFORE as their `at`,
 * which saves prf_baseline_compare from fetching them again. */
#define PRF_AS_BEFORE SIZE_MAX
void prf_snapshot_scan(struct prf_snapshot *snapshot, const struct prf_array *arrays,
                       const void *image, const struct prf_array *before, struct prf_span scratch);

/* Packs the scanned counts into a copy, which running threads cannot change. False if there is no
 * memory. A reserve is untouched room for all the lines that may be counted later. */
bool prf_snapshot_freeze(struct prf_snapshot *snapshot, bool with_reserve);

/* Unpacks a frozen snapshot, with room for the gaps of `arrays`. False if there is no memory. */
bool prf_snapshot_spread(struct prf_snapshot *snapshot, const struct prf_array *arrays);

static inline struct prf_chunk *prf_chunk_at(const struct prf_snapshot *snapshot, size_t at)
{
    return (struct prf_chunk *)(void *)snapshot->chunks.data + at / PRF_CHUNK_SIZE;
}

static inline size_t prf_snapshot_memory(const struct prf_snapshot *snapshot)
{
    return snapshot->used + snapshot->chunks.size + snapshot->value_list.memory.size;
}

void prf_snapshot_forget_arrays(struct prf_snapshot *snapshot);
void prf_snapshot_free(struct prf_snapshot *snapshot);

static inline bool prf_snapshot_is_empty(const struct prf_snapshot *snapshot)
{
    return !snapshot->copy.data && !snapshot->value_list.count;
}

/* Saving never changes the module's counts. Each destination instead keeps the snapshot that was
 * last saved to it, its baseline, and gets the difference next time. */

enum prf_change { PRF_UNCHANGED, PRF_COUNTED, PRF_CLEARED };

/* With `narrow`, unchanged lines of `now` are marked as uncounted. A counter that fell means
 * PRF_CLEARED only if it is zero or `program_may_write`, as racing threads can lower one too. */
enum prf_change prf_baseline_compare(struct prf_snapshot *now, const struct prf_snapshot *before,
                                     bool narrow, bool program_may_write);

/* Updates a baseline to `now`, which can then only be freed. False if there is no memory. */
bool prf_baseline_absorb(struct prf_snapshot *baseline, struct prf_snapshot *now);

/* Frees the reserve of a baseline that is not in use. */
void prf_baseline_shrink(struct prf_snapshot *baseline);

/* For checkpoints, which are so frequent that page faults would be their main cost: the baseline
 * stays unpacked, and its memory and that of `gains` are reused. The first call puts `counters`
 * minus the baseline in `gains`, and is false if there is no memory. The second adds `gains` on. */
bool prf_baseline_subtract(struct prf_snapshot *gains, const struct prf_array *counters,
                           struct prf_snapshot *baseline, bool program_may_write);
void prf_baseline_advance(struct prf_snapshot *baseline, const struct prf_snapshot *gains);

#endif
