/* Counts in memory, whoever's they are. */
#ifndef PRF_COUNTS_H
#define PRF_COUNTS_H

#include "format/records.h"
#include "support/host.h"

/* The loops that run over whole sections. Nothing needs to be aligned. */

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

/* On small processors the builtins for these two call a library that firmware lacks. */
static inline size_t prf_count_bits(uint64_t bits)
{
    bits -= bits >> 1 & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
    bits = (bits + (bits >> 4)) & UINT64_C(0x0F0F0F0F0F0F0F0F);
    return (size_t)(bits * UINT64_C(0x0101010101010101) >> 56);
}

static inline size_t prf_lowest_bit(uint64_t bits)
{
    return sizeof(void *) == sizeof bits ? (size_t)__builtin_ctzll(bits)
                                         : prf_count_bits((bits & -bits) - 1);
}

/* The loops reach their full speed on a range of this size. */
enum { PRF_LONG_RANGE = 64 * 1024, PRF_LINE_SIZE = 64 };

bool prf_is_filled(const uint8_t *data, size_t size, uint8_t byte);
void prf_combine(uint8_t *into, const uint8_t *from, size_t size, enum prf_merge_rule rule);

/* Of whole words. */
uint64_t prf_sum(const uint8_t *data, size_t size);

/* A bit for each of up to 64 lines in which `a` differs from `b`, or with NULL from zeros. */
uint64_t prf_differing_lines(const uint8_t *a, const uint8_t *b, size_t size);

/* These three pair the `lines` of `spread` with those of `packed`, which has no others. */
void prf_pack_lines(uint8_t *packed, const uint8_t *spread, uint64_t lines);
void prf_add_lines(uint8_t *spread, const uint8_t *packed, uint64_t lines);
bool prf_same_lines(const uint8_t *spread, const uint8_t *packed, uint64_t lines);

/* Compares the bits set in `mask`, which repeats. Its size is a multiple of 64. */
bool prf_equal_under(const uint8_t *a, const uint8_t *b, size_t size, struct prf_span mask);

/* The same without the vector unit. They finish what the vector loops leave over. */
bool prf_is_filled_portable(const uint8_t *data, size_t size, uint8_t byte);
void prf_combine_portable(uint8_t *into, const uint8_t *from, size_t size,
                          enum prf_merge_rule rule);
bool prf_equal_under_portable(const uint8_t *a, const uint8_t *b, size_t size,
                              struct prf_span mask);

/* An area is a module's counters or its bitmap, or a copy of them. Offsets are a profile's. */

enum prf_array_kind { PRF_COUNTER_ARRAY, PRF_BITMAP_ARRAY, PRF_ARRAYS };

/* Most of a large program does not run, and what does is scattered. So work is done on the lines
 * that have counts, the busy ones. */
enum { PRF_CHUNK_SIZE = 64 * PRF_LINE_SIZE };

struct prf_chunk {
    uint64_t counted; /* a bit for each line */
    size_t at;        /* in the data of a packed area */
};

struct prf_array {
    uint8_t *data; /* NULL for an area in which nothing was counted */
    size_t size;   /* without the gap */
    struct prf_gap gap;
    enum prf_merge_rule rule;
    bool packed;                        /* the data has a chunk's busy lines alone */
    const struct prf_chunk *chunks;     /* if set, other lines are blank and are not read */
    const struct prf_array *subtracted; /* if set, words to subtract, which may be negative */
};

struct prf_range {
    size_t at, size;
};

/* Busy lines that are contiguous in memory. */
struct prf_counted_range {
    size_t at, size;
    uint8_t *data;
};

static inline size_t prf_array_chunks(const struct prf_array *array)
{
    return (array->size + PRF_CHUNK_SIZE - 1) / PRF_CHUNK_SIZE;
}

/* Whether the counts lie as in a profile, with nothing to take off. */
static inline bool prf_array_is_plain(const struct prf_array *array)
{
    return !array->subtracted && !array->gap.size && !array->packed;
}

/* The same for the chunk at `at`, which must be a whole one. */
static inline bool prf_is_plain_chunk(const struct prf_array *array, size_t at)
{
    return prf_array_is_plain(array) && at + PRF_CHUNK_SIZE <= array->size;
}

/* The lines of the chunk at `at` that are not known to be blank. */
static inline uint64_t prf_counted_lines(const struct prf_array *array, size_t at)
{
    return !array->data    ? 0
           : array->chunks ? array->chunks[at / PRF_CHUNK_SIZE].counted
                           : UINT64_MAX;
}

/* Where the counts from `at` to the end of its line lie; NULL if they are known to be blank. */
uint8_t *prf_array_find(const struct prf_array *array, size_t at);

/* A bit for each line of the chunk at `at` that has a count. */
uint64_t prf_array_find_counts(const struct prf_array *array, size_t at);

/* Steps to the first one that follows `range` and lies below `end`. Start with a size of zero. */
bool prf_next_range(const struct prf_array *array, struct prf_counted_range *range, size_t end);

/* Whether nothing was counted in a range. */
bool prf_array_is_uncounted(const struct prf_array *array, size_t at, size_t size);

/* Copies a range out. Lines that are not busy are left as they are in `to`. */
void prf_array_read(const struct prf_array *array, size_t at, size_t size, uint8_t *to);

/* Copies it all out, leaving room for `gap`. */
void prf_array_spread(const struct prf_array *array, struct prf_gap gap, uint8_t *to);

/* Copies the busy lines of the chunk at `at` to where a packed chunk with `lines` has them. */
void prf_array_pack_chunk(const struct prf_array *from, size_t at, uint8_t *to, uint64_t lines);

/* Merges a range into `into`. */
void prf_array_merge_out(const struct prf_array *array, size_t at, size_t size, uint8_t *into);

/* Merges a whole area's worth of counts from `from`. */
void prf_array_merge_in(const struct prf_array *array, const uint8_t *from);

void prf_array_clear(const struct prf_array *array);

/* A tally is a module's value counts at one moment, as a flat list. Its size follows what ran. */

struct prf_value_entry {
    uint64_t site;   /* block number, kind and index; the list is sorted by this */
    uint64_t value;  /* as this process saw it */
    uint64_t stored; /* as the profile being merged into would have */
    uint64_t count;
    bool outside; /* an address in some other module */
};

struct prf_value_list {
    struct prf_span memory;
    struct prf_value_entry *entries;
    size_t count;
};

/* Entries that are still to be dealt with. */
struct prf_entries {
    const struct prf_value_entry *next, *end;
};

static inline struct prf_entries prf_entries_of(const struct prf_value_list *value_list)
{
    return (struct prf_entries){
        value_list->entries, value_list->entries ? value_list->entries + value_list->count : NULL};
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
bool prf_value_list_reserve(struct prf_value_list *value_list, size_t entries);
bool prf_value_list_difference(struct prf_value_list *difference, const struct prf_value_list *now,
                               const struct prf_value_list *before);
void prf_value_list_free(struct prf_value_list *value_list);

/* Drops the rarest values until at most `room` are left. */
void prf_value_list_trim(struct prf_value_list *value_list, size_t room);

/* A module's counts at one moment. */

/* All zeros is a snapshot of nothing. */
struct prf_snapshot {
    struct prf_array array[PRF_ARRAYS];
    struct prf_value_list value_list;
    struct prf_span chunks,
        copy;    /* the copy has the bitmap, the busy counters, and room for more */
    size_t used; /* of the copy */
    uint64_t value_total;
};

/* Finds the counters in `arrays` that ran, leaving them where they are. `image` is the first byte
 * of the module whose sections these are, or NULL. If they are to be compared with the counters
 * `before`, most chunks that are the same get PRF_AS_BEFORE for their place, while they are in the
 * cache. */
#define PRF_AS_BEFORE SIZE_MAX
void prf_snapshot_scan(struct prf_snapshot *snapshot, const struct prf_array *arrays,
                       const void *image, const struct prf_array *before, struct prf_span scratch);

/* Packs the scanned counts into a copy, so that they stay as they are. False if there is no memory.
 * A reserve lets the copy take in any further lines, and costs nothing until it does. */
bool prf_snapshot_freeze(struct prf_snapshot *snapshot, bool with_reserve);

/* Lays a frozen one out as `arrays` are with their gaps. False if there is no memory. */
bool prf_snapshot_spread(struct prf_snapshot *snapshot, const struct prf_array *arrays);

static inline size_t prf_reserve_for(const struct prf_array *counters)
{
    return prf_array_chunks(counters) * PRF_CHUNK_SIZE;
}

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

/* Saving never changes the module. A destination instead keeps the snapshot that it last got, its
 * baseline, and gets the difference next time. */

enum prf_change { PRF_UNCHANGED, PRF_COUNTED, PRF_CLEARED };

/* With `narrow`, `now` no longer takes in the lines that are as they were. Racing threads can make
 * a counter go back too, so unless the module is `program_may_write` only zero is a sign of
 * clearing. */
enum prf_change prf_baseline_compare(struct prf_snapshot *now, const struct prf_snapshot *before,
                                     bool narrow, bool program_may_write);

/* Brings a baseline up to `now`, which is left fit only to be freed. False if it could not. */
bool prf_baseline_absorb(struct prf_snapshot *baseline, struct prf_snapshot *now);

/* Gives up the reserve, for one that is not in use. */
void prf_baseline_shrink(struct prf_snapshot *baseline);

#endif
