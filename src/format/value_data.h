/* Value data: one block for each record that has value sites.
 *
 *   block: u32 size, u32 number of kinds, then for each kind
 *   kind:  u32 kind, u32 number of sites, a u8 for each site giving its number of pairs,
 *          zeros up to a multiple of 8, then the pairs of site after site
 *   pair:  u64 value, u64 count
 *
 * Readers go by a block's size, so a block may be longer than what it holds. */
#ifndef PRF_FORMAT_VALUE_DATA_H
#define PRF_FORMAT_VALUE_DATA_H

#include "format/records.h"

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

struct prf_site prf_before_sites(uint8_t *block);
bool prf_next_site(struct prf_site *site);

/* The size of the block that `data` starts with, or zero if it is not a block for `record`. */
size_t prf_check_block(struct prf_span data, const struct prf_record *record);

/* The commonest block by far is that of up to eight call sites that never ran. */
enum { PRF_IDLE_BLOCK_SIZE = PRF_BLOCK_HEADER_SIZE + PRF_KIND_HEADER_SIZE + 8 };

static inline bool prf_may_be_idle(const struct prf_record *record)
{
    const uint32_t sites = record->sites[LIBPROFILE_CALL_TARGETS];
    return sites <= 8 && sites == prf_record_sites(record);
}

static inline void prf_store_idle_block(uint8_t *block, const struct prf_record *record)
{
    prf_store_u32(block, PRF_IDLE_BLOCK_SIZE);
    prf_store_u32(block + 4, 1);
    prf_store_u32(block + 8, LIBPROFILE_CALL_TARGETS);
    prf_store_u32(block + 12, record->sites[LIBPROFILE_CALL_TARGETS]);
    prf_store_u64(block + 16, 0);
}

/* Its size if `data` starts with one for `record`, or zero. */
static inline size_t prf_check_idle_block(struct prf_span data, const struct prf_record *record)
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

#endif
