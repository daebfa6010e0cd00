/* A profile's function records and value data, and how to tell their version. */
#ifndef PRF_FORMAT_RECORDS_H
#define PRF_FORMAT_RECORDS_H

#include "format/format.h"

/* Padding in the middle of a section, which belongs to no function. It is live mode's page
 * alignment, when the linker put objects after ours. Profiles leave it out. */
struct prf_gap {
    size_t at, size;
};

/* A table of function records, in a module or in a profile. */
struct prf_records {
    const struct prf_format *format;
    uint8_t *data;
    size_t size; /* may lack the last record's tail padding */
    size_t count;
    uintptr_t counters_delta, bitmap_delta; /* taken off a record's pointer to give its offset */
    struct prf_gap counters_gap, bitmap_gap;
};

struct prf_record {
    uint64_t name_hash, code_hash;
    uintptr_t function;
    size_t counters_at, bitmap_at; /* offsets into a profile's counters and bitmap */
    uint32_t counter_count, bitmap_size;
    uint16_t sites[LIBPROFILE_VALUE_KINDS];
};

static inline uint8_t *prf_record_bytes(const struct prf_records *records, size_t index)
{
    return records->data + index * records->format->record.size;
}

/* Turns a section offset into a profile offset. One inside the gap becomes SIZE_MAX. */
static inline size_t prf_close_gap(struct prf_gap gap, size_t offset)
{
    return offset < gap.at ? offset : offset - gap.at < gap.size ? SIZE_MAX : offset - gap.size;
}

/* Inlined, so that a loop over all records decodes only the fields that it uses. */
PRF_INLINE struct prf_record prf_record_at(const struct prf_records *records, size_t index)
{
    const struct prf_format *const format = records->format;
    const uint8_t *const bytes = prf_record_bytes(records, index);
    const uintptr_t self = format->relative_counters ? index * format->record.size : 0;
    const uintptr_t counters = prf_load_address(bytes + PRF_RECORD_COUNTERS);
    struct prf_record record = {
        .name_hash = prf_load_u64(bytes),
        .code_hash = prf_load_u64(bytes + PRF_RECORD_CODE_HASH),
        .function = prf_load_address(bytes + format->record.function),
        .counters_at =
            prf_close_gap(records->counters_gap, counters + self - records->counters_delta),
        .counter_count = prf_load_u32(bytes + format->record.counter_count),
        .sites = {prf_load_u16(bytes + format->record.sites),
                  prf_load_u16(bytes + format->record.sites + 2)},
    };
    if (format->record.value_kinds > LIBPROFILE_VTABLES)
        record.sites[LIBPROFILE_VTABLES] = prf_load_u16(bytes + format->record.sites + 4);
    if (format->record.bitmap_size)
        record.bitmap_size = prf_load_u32(bytes + format->record.bitmap_size);
    if (record.bitmap_size) {
        const uintptr_t bitmap = prf_load_address(bytes + format->record.bitmap);
        record.bitmap_at =
            prf_close_gap(records->bitmap_gap, bitmap + self - records->bitmap_delta);
    }
    return record;
}

/* Drops what `format` has no room for. */
PRF_INLINE void prf_record_narrow(struct prf_record *record, const struct prf_format *format)
{
    if (format->record.value_kinds <= LIBPROFILE_VTABLES)
        record->sites[LIBPROFILE_VTABLES] = 0;
    if (!format->record.bitmap_size)
        record->bitmap_at = record->bitmap_size = 0;
}

/* prf_record_at and prf_record_narrow as one call, for code that uses the whole record. */
struct prf_record prf_record_as(const struct prf_records *records, size_t index,
                                const struct prf_format *format);

PRF_INLINE uint32_t prf_record_sites(const struct prf_record *record)
{
    return (uint32_t)record->sites[0] + record->sites[1] + record->sites[2];
}

/* Whether two records describe one function, wherever its counters lie. */
static inline bool prf_same_function(const struct prf_record *a, const struct prf_record *b)
{
    return a->name_hash == b->name_hash && a->code_hash == b->code_hash &&
           a->counter_count == b->counter_count && a->bitmap_size == b->bitmap_size &&
           a->sites[0] == b->sites[0] && a->sites[1] == b->sites[1] && a->sites[2] == b->sites[2];
}

/* Encodes `record` into `bytes` as it would be at `index` in `records`, whose data is not used. */
void prf_record_encode(const struct prf_records *records, size_t index,
                       const struct prf_record *record, uint8_t *bytes);

/* What the records must point into. */
struct prf_bounds_check {
    size_t counter_size, counters_size, bitmap_size;
    uint32_t kinds_seen; /* result: a bit for each value kind that has a site */
    bool in_order;       /* result: each function's counters come after those of the one before */
};

/* Whether every record makes sense in its format. */
bool prf_records_fit(const struct prf_records *records, struct prf_bounds_check *check);

/* Value data: one block for each record that has value sites.
 *
 *   block: u32 size, u32 number of kinds, then for each kind
 *   kind:  u32 kind, u32 number of sites, a u8 for each site giving its number of pairs,
 *          zeros up to a multiple of 8, then the pairs of site after site
 *   pair:  u64 value, u64 count
 *
 * Readers go by a block's size, so a block may be longer than what it holds. */

enum {
    PRF_BLOCK_HEADER_SIZE = 8,
    PRF_KIND_HEADER_SIZE = 8,
    PRF_PAIR_SIZE = 16,
    PRF_MAX_SITE_VALUES = 255
};

static inline size_t prf_kind_prefix_size(size_t sites)
{
    return PRF_KIND_HEADER_SIZE + prf_round_up(sites, 8);
}

static inline size_t prf_block_size(const uint8_t *block)
{
    return prf_load_u32(block);
}

static inline uint64_t prf_pair_value(const uint8_t *pair)
{
    return prf_load_u64(pair);
}

static inline uint64_t prf_pair_count(const uint8_t *pair)
{
    return prf_load_u64(pair + 8);
}

static inline void prf_pair_store(uint8_t *pair, uint64_t value, uint64_t count)
{
    prf_store_u64(pair, value);
    prf_store_u64(pair + 8, count);
}

/* A cursor over the sites of a block that has passed prf_check_block. */
struct prf_site {
    uint32_t kind, index; /* the index counts within the kind */
    uint8_t *length;      /* the number of pairs */
    uint8_t *pairs;
    uint8_t *end; /* of the pairs; after the last site, of all that the block holds */
    uint32_t kinds_left, sites_left;
};

struct prf_site prf_site_cursor(uint8_t *block);
bool prf_next_site(struct prf_site *site);

/* The size of the block that `data` starts with, or zero if it is not a block for `record`. */
size_t prf_check_block(struct prf_span data, const struct prf_record *record);

/* Most blocks are idle: they have up to eight call sites and no pairs. Those get a fast path. */
enum { PRF_IDLE_BLOCK_SIZE = PRF_BLOCK_HEADER_SIZE + PRF_KIND_HEADER_SIZE + 8 };

PRF_INLINE bool prf_may_be_idle(const struct prf_record *record)
{
    const uint32_t sites = record->sites[LIBPROFILE_CALL_TARGETS];
    return sites <= 8 && sites == prf_record_sites(record);
}

PRF_INLINE void prf_store_idle_block(uint8_t *block, const struct prf_record *record)
{
    prf_store_u32(block, PRF_IDLE_BLOCK_SIZE);
    prf_store_u32(block + 4, 1);
    prf_store_u32(block + 8, LIBPROFILE_CALL_TARGETS);
    prf_store_u32(block + 12, record->sites[LIBPROFILE_CALL_TARGETS]);
    prf_store_u64(block + 16, 0);
}

/* The size of the idle block for `record` that `data` starts with, or zero if there is none. */
PRF_INLINE size_t prf_check_idle_block(struct prf_span data, const struct prf_record *record)
{
    enum { SIZE = PRF_IDLE_BLOCK_SIZE };
    const uint32_t sites = record->sites[LIBPROFILE_CALL_TARGETS];
    const bool idle = data.size >= SIZE && prf_may_be_idle(record) &&
                      prf_block_size(data.data) == SIZE && prf_load_u32(data.data + 4) == 1 &&
                      prf_load_u32(data.data + 8) == LIBPROFILE_CALL_TARGETS &&
                      prf_load_u32(data.data + 12) == sites && !prf_load_u64(data.data + 16);
    return idle ? SIZE : 0;
}

/* The size of the blocks that `data` starts with, going by their sizes alone. */
size_t prf_skip_blocks(struct prf_span data);

/* The sections that show a module's raw version. Their sizes leave out the gaps. */
struct prf_sections {
    struct prf_span records, counters, bitmap;
    struct prf_gap counters_gap, bitmap_gap;
    uintptr_t records_moved; /* if `records` is a copy, its distance from the original */
};

/* Bit N stands for version N. */
typedef uint32_t prf_version_set;

static inline bool prf_set_has(prf_version_set set, const struct prf_format *format)
{
    return format && set >> format->version & 1;
}

/* The records of `sections`, supposing that they are in `format`. */
struct prf_records prf_records_of(const struct prf_sections *sections,
                                  const struct prf_format *format);

/* What checking the records finds out. `in_order` allows a shortcut, so in doubt it is false. */
struct prf_traits {
    bool has_sites, in_order;
};

/* The versions in which all records are valid. Coverage builds have a `version_word` of zero; any
 * other is the compiler's own statement, and the only version tried. */
prf_version_set prf_versions_by_structure(const struct prf_sections *sections,
                                          uint64_t version_word, struct prf_traits *traits);

/* The versions that the compilers named in a .comment section write. Objects that are not
 * instrumented are named too, in an order that depends on the linker. Prebuilt ones are as a rule
 * older than the program's own, so the newest of these is the one to believe. */
prf_version_set prf_versions_in_comment(struct prf_span comment);

/* NULL for the empty set. */
const struct prf_format *prf_newest_format(prf_version_set versions);

/* The candidate that most compilers in use write. */
const struct prf_format *prf_likeliest_format(prf_version_set candidates);

/* A module whose objects have different raw versions gets a version map: for each 32 bytes of its
 * records, the version of the one that starts there. No record is shorter, so no two collide. */
enum { PRF_MAP_STEP = 32 };

static inline size_t prf_version_map_size(size_t section_size)
{
    return section_size / PRF_MAP_STEP + 1;
}

/* Where the first record from `at` on starts. An incremental link leaves zeros between them. */
static inline size_t prf_skip_padding(struct prf_span section, size_t at)
{
    while (PRF_LINKER_PADS && at + sizeof(uint64_t) <= section.size &&
           !prf_load_u64(section.data + at))
        at += sizeof(uint64_t);
    return at;
}

/* For such a module, the versions that may be its newest and can hold all of its records. Empty
 * unless there is just one way to read them. Fills `map`, which may be NULL. */
prf_version_set prf_map_versions(const struct prf_sections *sections, uint64_t version_word,
                                 uint8_t *map);

/* The record that starts `at` bytes into the section, as a table of one. */
struct prf_records prf_lone_record(const struct prf_sections *sections, size_t at,
                                   const struct prf_format *format);

#endif
