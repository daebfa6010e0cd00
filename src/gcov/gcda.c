/* The .gcda format: a header, then records of a tag, a length in words, and that many words. */
#include "gcov/gcda.h"

#define MAGIC UINT32_C(0x67636461)
#define FUNCTION_TAG UINT32_C(0x01000000)
#define ARCS_TAG UINT32_C(0x01A10000)
#define OBJECT_SUMMARY_TAG UINT32_C(0xA1000000)
#define PROGRAM_SUMMARY_TAG UINT32_C(0xA3000000)

enum { WORD = 4, HEADER_SIZE = 3 * WORD, RECORD_HEADER_SIZE = 2 * WORD };

/* Prefaults the new memory, as one fault for each page would be most of a large file's cost. */
static bool move_to_room(struct prf_list *bytes, size_t room, size_t needed)
{
    struct prf_span old = bytes->memory;
    const struct prf_span larger = prf_allocate(prf_worth_allocating(room));
    if (!larger.data)
        return false;
    prf_prefault(larger, needed);
    prf_copy_or_zero(larger.data, old.data, bytes->size);
    bytes->memory = larger;
    prf_release(&old);
    return true;
}

/* As a rule the last run has left a file of just the size that is needed. */
PRF_OWN_FRAME static bool grow(struct prf_gcda *gcda, size_t more)
{
    enum { LARGEST_GUESS = 64 };
    const size_t least = gcda->bytes.size + more;
    struct prf_file_info last;
    return (gcda->path && !prf_os_path_info(gcda->path, true, &last).error && last.size >= least &&
            last.size / LARGEST_GUESS <= least &&
            move_to_room(&gcda->bytes, (size_t)last.size, (size_t)last.size)) ||
           move_to_room(&gcda->bytes, 4 * least, least);
}

/* Adds two words and then `length` more, which the caller fills unless this returns NULL. */
static inline uint8_t *add_record(struct prf_gcda *gcda, uint32_t first, uint32_t second,
                                  size_t length)
{
    struct prf_list *const bytes = &gcda->bytes;
    const size_t size = (2 + length) * WORD;
    if (size > bytes->memory.size - bytes->size && !gcda->out_of_memory)
        gcda->out_of_memory = !grow(gcda, size);
    if (gcda->out_of_memory)
        return NULL;
    uint8_t *const record = bytes->memory.data + bytes->size;
    prf_store_u32(record, first);
    prf_store_u32(record + WORD, second);
    bytes->size += size;
    return record + RECORD_HEADER_SIZE;
}

static inline void add_words(struct prf_gcda *gcda, uint32_t first, uint32_t second,
                             uint32_t length, const uint32_t *words)
{
    uint8_t *const place = add_record(gcda, first, second, length);
    if (!place)
        return;
#pragma GCC unroll 3
    for (size_t i = 0; i < length; i++)
        prf_store_u32(place + i * WORD, words[i]);
}

/* The low word comes first, whatever the byte order. */
static inline uint64_t in_file_order(uint64_t count)
{
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? count << 32 | count >> 32 : count;
}

static uint64_t load_count(const uint8_t *words)
{
    return in_file_order(prf_load_u64(words));
}

static void store_count(uint8_t *words, uint64_t count)
{
    prf_store_u64(words, in_file_order(count));
}

/* "408*" is gcc 4.8, "A93*" is 9.3 and "B11*" is 11.1. */
static uint32_t decode_version(uint32_t version)
{
    const uint32_t first = version >> 24, second = (version >> 16 & 0xFF) - '0';
    const uint32_t third = (version >> 8 & 0xFF) - '0';
    return first >= 'A' ? (first - 'A') * 100 + second * 10 + third : (first - '0') * 10 + third;
}

void prf_gcda_start(struct prf_gcda *gcda, uint32_t version, uint32_t stamp)
{
    gcda->bytes.size = 0;
    gcda->gcc_version = decode_version(version);
    gcda->out_of_memory = false;
    add_words(gcda, MAGIC, version, 1, &stamp);
}

void prf_gcda_add_function(struct prf_gcda *gcda, uint32_t id, uint32_t line_checksum,
                           uint32_t graph_checksum)
{
    const uint32_t words[] = {id, line_checksum, graph_checksum};
    if (gcda->gcc_version >= 47)
        add_words(gcda, FUNCTION_TAG, 3, 3, words);
    else
        add_words(gcda, FUNCTION_TAG, 2, 2, words);
}

size_t prf_gcda_add_arcs(struct prf_gcda *gcda, uint32_t count, const uint64_t *counters)
{
    const size_t at = gcda->bytes.size + RECORD_HEADER_SIZE;
    uint8_t *const place = add_record(gcda, ARCS_TAG, 2 * count, (size_t)2 * count);
    for (size_t i = 0; place && i < count; i++)
        store_count(place + i * sizeof *counters, counters[i]);
    return at;
}

/* Each holds the number of runs, and otherwise zeros. */
void prf_gcda_add_summary(struct prf_gcda *gcda)
{
    if (gcda->gcc_version >= 90)
        add_words(gcda, OBJECT_SUMMARY_TAG, 2, 2, (const uint32_t[]){1, 0});
    else
        add_words(gcda, PROGRAM_SUMMARY_TAG, 3, 3, (const uint32_t[]){0, 0, 1});
}

void prf_gcda_end(struct prf_gcda *gcda)
{
    add_record(gcda, 0, 0, 0);
}

uint64_t prf_gcda_count(const struct prf_gcda *gcda, size_t at, size_t index)
{
    return load_count(gcda->bytes.memory.data + at + index * sizeof(uint64_t));
}

static bool same_words(const uint8_t *a, const uint8_t *b, size_t size)
{
    uint32_t difference = 0;
    for (size_t at = 0; at < size; at += WORD)
        difference |= prf_load_u32(a + at) ^ prf_load_u32(b + at);
    return !difference;
}

static bool merge_record(uint32_t tag, uint8_t *into, const uint8_t *from, size_t size,
                         uint64_t sign)
{
    if (tag == FUNCTION_TAG)
        return same_words(into, from, size);
    for (size_t at = 0; tag == ARCS_TAG && at < size; at += sizeof(uint64_t))
        store_count(into + at, load_count(into + at) + sign * load_count(from + at));
    for (size_t at = 0; tag != ARCS_TAG && at < size; at += WORD)
        prf_store_u32(into + at,
                      prf_load_u32(into + at) + (uint32_t)sign * prf_load_u32(from + at));
    return true;
}

static void check_header(const struct prf_gcda *gcda, struct prf_gcda_merge *merge,
                         struct prf_span part)
{
    const bool is_gcda = part.size >= HEADER_SIZE && prf_load_u32(part.data) == MAGIC;
    if (is_gcda && !same_words(part.data, gcda->bytes.memory.data, HEADER_SIZE))
        merge->mismatch = PRF_GCDA_STALE;
    else if (!is_gcda || merge->file_size != gcda->bytes.size)
        merge->mismatch = PRF_GCDA_DAMAGED;
    merge->at = merge->record_at = HEADER_SIZE;
}

void prf_gcda_merge(const struct prf_gcda *gcda, struct prf_gcda_merge *merge, struct prf_span part)
{
    const uint8_t *const ours = gcda->bytes.memory.data;
    const size_t start = merge->at, end = start + part.size;
    const uint64_t sign = merge->subtracts ? UINT64_MAX : 1;
    if (!start)
        check_header(gcda, merge, part);
    size_t at = merge->at, record_at = merge->record_at;
    while (!merge->mismatch && end - at >= RECORD_HEADER_SIZE) {
        const uint32_t tag = prf_load_u32(ours + record_at);
        const size_t contents = record_at + RECORD_HEADER_SIZE;
        const size_t next = contents + (size_t)prf_load_u32(ours + record_at + WORD) * WORD;
        const size_t from = prf_max(at, contents);
        /* A part ends between counts. */
        const size_t to = next <= end ? next : end - (end - from) % sizeof(uint64_t);
        if (at == record_at && prf_load_u64(part.data + (at - start)) != prf_load_u64(ours + at))
            merge->mismatch = PRF_GCDA_DAMAGED;
        /* The stamp covers only the graphs. Lines that moved give other checksums. */
        else if (!merge_record(tag, part.data + (from - start), ours + from, to - from, sign))
            merge->mismatch = PRF_GCDA_STALE;
        at = to;
        record_at = to == next ? next : record_at;
    }
    merge->at = at;
    merge->record_at = record_at;
}
