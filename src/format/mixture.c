/* Finds each record's raw version in a module that mixes several. The true version always passes
 * the checks, so where only one passes it is the true one, and says where the next record
 * starts. */
#include "format/records.h"

_Static_assert(sizeof(PRF_RECORD_TYPE(5)) >= PRF_MAP_STEP, "one record to a step");

/* These flags change what a counter is. The linker keeps only one object's version word, and the
 * records do not show whether the other objects have the same flags. */
#define UNSHARED_VARIANTS                                                                          \
    (LIBPROFILE_VARIANT_BYTE_COUNTERS | LIBPROFILE_VARIANT_TEMPORAL | LIBPROFILE_VARIANT_DEBUG_INFO)

/* Tools for later versions would misread the MC/DC bitmap of this one. */
enum { OLD_BITMAP_VERSION = 9 };

struct prf_records prf_lone_record(const struct prf_sections *sections, size_t at,
                                   const struct prf_format *format)
{
    struct prf_sections lone = *sections;
    lone.records.data += at;
    lone.records.size = prf_min(lone.records.size - at, format->record.size);
    return prf_records_of(&lone, format);
}

static prf_version_set set_of(uint32_t version)
{
    return UINT32_C(1) << version;
}

static const struct prf_format *oldest_of(prf_version_set versions)
{
    return versions ? prf_format_of((uint32_t)prf_lowest_bit(versions)) : NULL;
}

/* The versions in which the bytes at `at` make sense as a record. */
static prf_version_set versions_at(const struct prf_sections *sections, size_t at, uint64_t word)
{
    struct prf_bounds_check check = {.counter_size = prf_counter_size(word),
                                     .counters_size = sections->counters.size,
                                     .bitmap_size = sections->bitmap.size};
    prf_version_set versions = 0;
    const struct prf_format *format;
    for (uint32_t n = LIBPROFILE_OLDEST_RAW_VERSION; (format = prf_format_of(n)); n++) {
        if (!format->first_llvm)
            continue;
        const struct prf_records record = prf_lone_record(sections, at, format);
        /* Only a compiler that emits a version word emits vtable sites. */
        if (prf_records_fit(&record, &check) && (word || !(check.kinds_seen >> LIBPROFILE_VTABLES)))
            versions |= set_of(n);
    }
    return versions;
}

/* Whether all of `versions` decode the record alike, as 9 and 10 mostly do. */
static bool agree(const struct prf_sections *sections, size_t at, prf_version_set versions)
{
    const struct prf_format *const first = oldest_of(versions);
    const uint8_t *const bytes = sections->records.data + at;
    for (prf_version_set rest = versions; rest &= rest - 1;) {
        const struct prf_format *const other = oldest_of(rest);
        if (other->record.size != first->record.size ||
            other->relative_counters != first->relative_counters ||
            (first->record.bitmap_size && prf_load_u32(bytes + first->record.bitmap_size)))
            return false;
    }
    return versions != 0;
}

/* A wrong version can pass by chance. This drops those after whose record no valid one follows. */
static prf_version_set narrow_by_next_record(const struct prf_sections *sections, size_t at,
                                             uint64_t word, prf_version_set versions)
{
    for (prf_version_set rest = versions; rest; rest &= rest - 1) {
        const struct prf_format *const format = oldest_of(rest);
        const size_t next = prf_skip_padding(sections->records, at + format->record.size);
        if (next < sections->records.size && !versions_at(sections, next, word))
            versions -= set_of(format->version);
    }
    return versions;
}

prf_version_set prf_map_versions(const struct prf_sections *sections, uint64_t version_word,
                                 uint8_t *map)
{
    const uint64_t flags = version_word & prf_format_of(LIBPROFILE_NEWEST_RAW_VERSION)->variants;
    prf_version_set present = 0, unfit = 0;
    if (flags & UNSHARED_VARIANTS)
        return 0;
    for (size_t at = 0; (at = prf_skip_padding(sections->records, at)) < sections->records.size;) {
        prf_version_set versions = versions_at(sections, at, version_word);
        if (!agree(sections, at, versions)) {
            versions = narrow_by_next_record(sections, at, version_word, versions);
            if (!agree(sections, at, versions))
                return 0;
        }
        /* The version word has a flag that this record's compiler cannot have applied. */
        if (flags & ~prf_likeliest_format(versions)->variants)
            return 0;
        const struct prf_format *const format = oldest_of(versions);
        present |= versions;
        unfit |= set_of(format->version) - 1;
        if (format->version == OLD_BITMAP_VERSION &&
            prf_load_u32(sections->records.data + at + format->record.bitmap_size))
            unfit |= ~set_of(OLD_BITMAP_VERSION);
        if (map)
            map[at / PRF_MAP_STEP] = format->version;
        at += format->record.size;
    }
    if (version_word && !prf_set_has(present, prf_format_of((uint32_t)version_word)))
        return 0;
    return present & ~unfit;
}
