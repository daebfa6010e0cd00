/* Checks and walks the value data at the end of a profile. */
#include "format/records.h"

struct prf_site prf_site_cursor(uint8_t *block)
{
    return (struct prf_site){.end = block + PRF_BLOCK_HEADER_SIZE,
                             .kinds_left = prf_load_u32(block + 4)};
}

bool prf_next_site(struct prf_site *site)
{
    if (site->sites_left) {
        site->index++;
        site->length++;
        site->pairs = site->end;
    } else if (site->kinds_left) {
        site->kinds_left--;
        site->kind = prf_load_u32(site->end);
        site->sites_left = prf_load_u32(site->end + 4);
        site->index = 0;
        site->length = site->end + PRF_KIND_HEADER_SIZE;
        site->pairs = site->end + prf_kind_prefix_size(site->sites_left);
    } else {
        return false;
    }
    site->sites_left--;
    site->end = site->pairs + (size_t)*site->length * PRF_PAIR_SIZE;
    return true;
}

static bool has_duplicates(const uint8_t *pairs, size_t count)
{
    for (size_t i = 1; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (prf_pair_value(pairs + i * PRF_PAIR_SIZE) ==
                prf_pair_value(pairs + j * PRF_PAIR_SIZE))
                return true;
    return false;
}

static size_t check_kind(struct prf_span data, uint32_t kind, uint32_t sites)
{
    size_t at = prf_kind_prefix_size(sites);
    if (at > data.size || prf_load_u32(data.data) != kind || prf_load_u32(data.data + 4) != sites)
        return 0;
    for (size_t site = 0; site < sites; site++) {
        const size_t length = data.data[PRF_KIND_HEADER_SIZE + site];
        if (length * PRF_PAIR_SIZE > data.size - at)
            return 0;
        /* llvm-profdata fails on a repeated size, though not on a repeated address. */
        if (kind == LIBPROFILE_COPY_SIZES && has_duplicates(data.data + at, length))
            return 0;
        at += length * PRF_PAIR_SIZE;
    }
    return at;
}

static size_t size_of_first_block(struct prf_span data)
{
    if (data.size < PRF_BLOCK_HEADER_SIZE || prf_load_u32(data.data + 4) > LIBPROFILE_VALUE_KINDS)
        return 0;
    const size_t size = prf_block_size(data.data);
    return size % 8 == 0 && size <= data.size ? size : 0;
}

size_t prf_check_block(struct prf_span data, const struct prf_record *record)
{
    const struct prf_span block = {data.data, size_of_first_block(data)};
    if (!block.size)
        return 0;
    size_t at = PRF_BLOCK_HEADER_SIZE;
    uint32_t kinds = 0;
    for (uint32_t kind = 0; kind < LIBPROFILE_VALUE_KINDS; kind++) {
        if (!record->sites[kind])
            continue;
        const size_t size = check_kind(prf_span_from(block, at), kind, record->sites[kind]);
        if (!size)
            return 0;
        at += size;
        kinds++;
    }
    return kinds == prf_load_u32(block.data + 4) ? block.size : 0;
}

size_t prf_skip_blocks(struct prf_span data)
{
    size_t at = 0;
    for (size_t size; (size = size_of_first_block(prf_span_from(data, at)));)
        at += size;
    return at;
}
