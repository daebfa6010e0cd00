/* The raw format as plain numbers. They are typed in rather than taken from the library's structs,
 * so that the tests can disagree with it. */
#ifndef TEST_FACTS_H
#define TEST_FACTS_H

#include "format/format.h"

#define BY_WIDTH(wide, narrow) (sizeof(void *) == 8 ? (wide) : (narrow))
#define MAGIC BY_WIDTH(UINT64_C(0xff6c70726f667281), UINT64_C(0xff6c70726f665281))

enum { OLDEST = 5, NEWEST = 11, VTABLE_SIZE = BY_WIDTH(24, 16) };

/* The word index of a header field. Zero, but for the magic, means that there is no such field. */
static inline size_t header_word(uint32_t version, enum prf_field field)
{
    static const uint8_t words[PRF_FIELDS][NEWEST - OLDEST + 1] = {
        [PRF_VERSION_WORD] = {1, 1, 1, 1, 1, 1, 1},
        [PRF_IDS_SIZE] = {0, 10, 2, 2, 2, 2, 2},
        [PRF_RECORD_COUNT] = {2, 2, 3, 3, 3, 3, 3},
        [PRF_PADDING_BEFORE_COUNTERS] = {3, 3, 4, 4, 4, 4, 4},
        [PRF_COUNTER_COUNT] = {4, 4, 5, 5, 5, 5, 5},
        [PRF_PADDING_AFTER_COUNTERS] = {5, 5, 6, 6, 6, 6, 6},
        [PRF_BITMAP_SIZE] = {0, 0, 0, 0, 7, 7, 7},
        [PRF_PADDING_AFTER_BITMAP] = {0, 0, 0, 0, 8, 8, 8},
        [PRF_UNIFORM_COUNT] = {0, 0, 0, 0, 0, 0, 9},
        [PRF_PADDING_AFTER_UNIFORM] = {0, 0, 0, 0, 0, 0, 10},
        [PRF_UNIFORM_DELTA] = {0, 0, 0, 0, 0, 0, 11},
        [PRF_NAMES_SIZE] = {6, 6, 7, 7, 9, 9, 12},
        [PRF_COUNTERS_DELTA] = {7, 7, 8, 8, 10, 10, 13},
        [PRF_BITMAP_DELTA] = {0, 0, 0, 0, 11, 11, 14},
        [PRF_NAMES_DELTA] = {8, 8, 9, 9, 12, 12, 15},
        [PRF_VTABLE_COUNT] = {0, 0, 0, 0, 0, 13, 16},
        [PRF_VTABLE_NAMES_SIZE] = {0, 0, 0, 0, 0, 14, 17},
        [PRF_LAST_VALUE_KIND] = {9, 9, 10, 10, 13, 15, 18},
    };
    return words[field][version - OLDEST];
}

static inline size_t header_size(uint32_t version)
{
    static const uint8_t sizes[] = {80, 88, 88, 88, 112, 128, 152};
    return sizes[version - OLDEST];
}

static inline uint64_t header_field(const uint8_t *profile, enum prf_field field)
{
    const size_t word = header_word((uint32_t)prf_load_u64(profile + 8), field);
    return word || field == PRF_MAGIC_WORD ? prf_load_u64(profile + 8 * word) : 0;
}

/* Byte offsets in a record. The hashes are at 0 and 8, and the counter pointer at 16. */
struct record_facts {
    size_t stride, kinds, bitmap, function, values, counter_count, sites, bitmap_size;
};

static inline struct record_facts record_facts(uint32_t version)
{
    static const struct record_facts wide[] = {{48, 2, 0, 24, 32, 40, 44, 0},
                                               {64, 2, 24, 32, 40, 48, 52, 56},
                                               {64, 3, 24, 32, 40, 48, 52, 60},
                                               {72, 3, 32, 40, 48, 56, 60, 68}};
    static const struct record_facts narrow[] = {{40, 2, 0, 20, 24, 28, 32, 0},
                                                 {48, 2, 20, 24, 28, 32, 36, 40},
                                                 {48, 3, 20, 24, 28, 32, 36, 44},
                                                 {56, 3, 24, 28, 32, 36, 40, 48}};
    return BY_WIDTH(wide, narrow)[version <= 8 ? 0 : version - 8];
}

#endif
