/* A record's true version always passes the tests here. So where only one reading passes, it is the
 * true one, and tells where the next record starts. */
#include "format/records.h"

_Static_assert(sizeof(PRF_RECORD_TYPE(5)) >= PRF_MAP_STEP, "one record to a step");

/* The version word is one object's. These flags change what a counter is, and the records do not
 * show whether the other objects have them. */
#define UNSHARED_VARIANTS                                                                          \
    (LIBPROFILE_VARIANT_BYTE_COUNTERS | LIBPROFILE_VARIANT_TEMPORAL | LIBPROFILE_VARIANT_DEBUG_INFO)

/* Later tools number the bits of a decision in another way, and would misread this one's. */
enum { OLD_BITMAP_VERSION = 9 };

struct prf_records prf_lone_record(const struct prf_sections *sections, size_t at,
                                   const struct prf_format *format)
{
    struct prf_sections lone = *sections;
    lone.records.data += at;
    lone.records.size = prf_min(lone.records.size - at, format->record.size);
    return prf_records_of(&lone, format);
}

static prf_version_set only(uint32_t version)
{
    return UINT32_C(1) << version;
}

static const struct prf_format *oldest_of(prf_version_set versions)
{
    uint32_t version = LIBPROFILE_OLDEST_RAW_VERSION;
    while (versions && !(versions & only(version)))
        version++;
    return prf_format_of(version);
}

/* The versions in which the bytes at `at` make sense as a record. */
static prf_version_set readings(const struct prf_sections *sections, size_t at, uint64_t word)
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
        /* Vtable sites come only with a version word. */
        if (prf_records_fit(&record, &check) && (word || !(check.kinds_seen >> LIBPROFILE_VTABLES)))
            versions |= only(n);
    }
    return versions;
}

/* Whether all of `versions` make the same of the record, as 9 and 10 mostly do. */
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

/* A hash or an address can pass for a count by chance. What follows then makes no sense. */
static prf_version_set with_a_sequel(const struct prf_sections *sections, size_t at, uint64_t word,
                                     prf_version_set versions)
{
    for (prf_version_set rest = versions; rest; rest &= rest - 1) {
        const struct prf_format *const format = oldest_of(rest);
        const size_t next = prf_skip_padding(sections->records, at + format->record.size);
        if (next < sections->records.size && !readings(sections, next, word))
            versions -= only(format->version);
    }
    return versions;
}

prf_version_set prf_tell_apart(const struct prf_sections *sections, uint64_t version_word,
                               uint8_t *map)
{
    const uint64_t flags = version_word & prf_format_of(LIBPROFILE_NEWEST_RAW_VERSION)->variants;
    prf_version_set present = 0, unfit = 0;
    if (flags & UNSHARED_VARIANTS)
        return 0;
    for (size_t at = 0; (at = prf_skip_padding(sections->records, at)) < sections->records.size;) {
        prf_version_set versions = readings(sections, at, version_word);
        if (!agree(sections, at, versions)) {
            versions = with_a_sequel(sections, at, version_word, versions);
            if (!agree(sections, at, versions))
                return 0;
        }
        /* A flag that this record's compiler does not know is not true of it. */
        if (flags & ~prf_likeliest_format(versions)->variants)
            return 0;
        const struct prf_format *const format = oldest_of(versions);
        present |= versions;
        unfit |= only(format->version) - 1;
        if (format->version == OLD_BITMAP_VERSION &&
            prf_load_u32(sections->records.data + at + format->record.bitmap_size))
            unfit |= ~only(OLD_BITMAP_VERSION);
        if (map)
            map[at / PRF_MAP_STEP] = format->version;
        at += format->record.size;
    }
    if (version_word && !prf_set_has(present, prf_format_of((uint32_t)version_word)))
        return 0;
    return present & ~unfit;
}
