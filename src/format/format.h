/* What tells one raw version from another. */
#ifndef PRF_FORMAT_FORMAT_H
#define PRF_FORMAT_FORMAT_H

#include "format/bytes.h"

#include <libprofile/format.h>

#if UINTPTR_MAX == UINT64_MAX
#define PRF_MAGIC LIBPROFILE_MAGIC_64
#define PRF_RECORD_TYPE(version) struct libprofile_record64_v##version
typedef struct libprofile_vtable64 prf_vtable;
#else
#define PRF_MAGIC LIBPROFILE_MAGIC_32
#define PRF_RECORD_TYPE(version) struct libprofile_record32_v##version
typedef struct libprofile_vtable32 prf_vtable;
#endif

/* Every header field of any version. */
enum prf_field {
    PRF_MAGIC_WORD,
    PRF_VERSION_WORD,
    PRF_IDS_SIZE,
    PRF_RECORD_COUNT,
    PRF_PADDING_BEFORE_COUNTERS,
    PRF_COUNTER_COUNT,
    PRF_PADDING_AFTER_COUNTERS,
    PRF_BITMAP_SIZE,
    PRF_PADDING_AFTER_BITMAP,
    PRF_UNIFORM_COUNT,
    PRF_PADDING_AFTER_UNIFORM,
    PRF_UNIFORM_DELTA,
    PRF_NAMES_SIZE,
    PRF_COUNTERS_DELTA,
    PRF_BITMAP_DELTA,
    PRF_NAMES_DELTA,
    PRF_VTABLE_COUNT,
    PRF_VTABLE_NAMES_SIZE,
    PRF_LAST_VALUE_KIND,
    PRF_FIELDS
};

enum {
    PRF_MAX_HEADER_SIZE = sizeof(struct libprofile_header_v11),
    PRF_MAX_RECORD_SIZE = sizeof(PRF_RECORD_TYPE(11)),
    PRF_RECORD_CODE_HASH = offsetof(PRF_RECORD_TYPE(5), code_hash),
    PRF_RECORD_COUNTERS = offsetof(PRF_RECORD_TYPE(5), counters)
};

/* Offsets are in bytes. Zero means that the version has no such field. */
struct prf_format {
    uint8_t version;
    uint8_t first_llvm; /* the first release to write it; zero if none did */
    uint8_t header_size;
    uint8_t field_at[PRF_FIELDS];
    struct {
        uint8_t size, value_kinds;
        uint8_t function, values, counter_count, sites, bitmap, bitmap_size, padding;
    } record;
    bool relative_counters;
    bool signs_version, signs_magic; /* which header words enter the %m signature */
    bool skips_empty_profiles;       /* all its readers take a later profile with no records */
    uint64_t variants;               /* the flags that its readers know */
};

/* NULL for a version that we do not know. */
const struct prf_format *prf_format_of(uint32_t version);

/* The format that an LLVM release writes; NULL for one older than any that we know. */
const struct prf_format *prf_format_of_llvm(uint32_t major);

/* The one rounding rule: a linker may drop the last record's tail padding. */
static inline size_t prf_record_count(const struct prf_format *format, size_t section_size)
{
    return (section_size + format->record.size - 1) / format->record.size;
}

static inline bool prf_has_field(const struct prf_format *format, enum prf_field field)
{
    return field == PRF_MAGIC_WORD || format->field_at[field];
}

static inline size_t prf_counter_size(uint64_t variant)
{
    return variant & LIBPROFILE_VARIANT_BYTE_COUNTERS ? 1 : 8;
}

#endif
