/* Finds the raw version of a module from its records, or from the compilers named in .comment. */
#include "format/records.h"

struct prf_records prf_records_of(const struct prf_sections *sections,
                                  const struct prf_format *format)
{
    const uintptr_t origin =
        format->relative_counters ? (uintptr_t)sections->records.data - sections->records_moved : 0;
    const uintptr_t mask = PRF_OFFSET_MASK | (format->relative_counters ? 0 : UINTPTR_MAX);
    return (struct prf_records){
        .format = format,
        .data = sections->records.data,
        .size = sections->records.size,
        .count = prf_record_count(format, sections->records.size),
        .counters_delta = ((uintptr_t)sections->counters.data - origin) & mask,
        .bitmap_delta = ((uintptr_t)sections->bitmap.data - origin) & mask,
        .counters_gap = sections->counters_gap,
        .bitmap_gap = sections->bitmap_gap,
    };
}

/* True when records that fit `newer` must fit `older` too, which saves a walk over them all. */
static bool implies(const struct prf_format *newer, const struct prf_format *older,
                    const struct prf_sections *sections)
{
    return newer && newer->record.size == older->record.size &&
           newer->relative_counters == older->relative_counters && !sections->bitmap.size;
}

prf_version_set prf_versions_by_structure(const struct prf_sections *sections,
                                          uint64_t version_word, struct prf_traits *traits)
{
    struct prf_bounds_check check = {.counter_size = prf_counter_size(version_word),
                                     .counters_size = sections->counters.size,
                                     .bitmap_size = sections->bitmap.size};
    const struct prf_format *fitted = NULL;
    prf_version_set versions = 0;
    for (uint32_t version = LIBPROFILE_NEWEST_RAW_VERSION; prf_format_of(version); version--) {
        const struct prf_format *const format = prf_format_of(version);
        if (version_word ? version != (uint32_t)version_word : !format->first_llvm)
            continue;
        if (!implies(fitted, format, sections)) {
            const struct prf_records records = prf_records_of(sections, format);
            /* Without a version word there are no vtable sites: this is a version 9 bitmap size. */
            if (!prf_records_fit(&records, &check) ||
                (!version_word && check.kinds_seen >> LIBPROFILE_VTABLES))
                continue;
            fitted = format;
            *traits = (struct prf_traits){check.kinds_seen != 0, check.in_order};
        }
        versions |= UINT32_C(1) << version;
    }
    return versions;
}

/* The number that follows `prefix` at the start of `text`, or zero. */
static uint32_t number_after(struct prf_span text, const char *prefix)
{
    size_t at = 0;
    for (; prefix[at]; at++)
        if (at == text.size || text.data[at] != (uint8_t)prefix[at])
            return 0;
    uint32_t number = 0;
    for (; at < text.size && text.data[at] >= '0' && text.data[at] <= '9'; at++)
        number = number * 10 + (uint32_t)(text.data[at] - '0');
    return number;
}

/* The first LLVM release with the raw version that Rust 1.`minor` writes. */
static uint32_t llvm_of_rust(uint32_t minor)
{
    static const uint8_t first_minor[] = {82, 78, 60, 56, 47}, llvm[] = {19, 18, 14, 13, 11};
    for (size_t i = 0; i < sizeof llvm; i++)
        if (minor >= first_minor[i])
            return llvm[i];
    return 0;
}

prf_version_set prf_versions_in_comment(struct prf_span comment)
{
    prf_version_set named = 0;
    for (size_t at = 0; at < comment.size; at++) {
        if (comment.data[at] != 'c' && comment.data[at] != 'r')
            continue;
        const struct prf_span text = prf_span_from(comment, at);
        uint32_t llvm = number_after(text, "clang version ");
        if (!llvm)
            llvm = llvm_of_rust(number_after(text, "rustc version 1."));
        const struct prf_format *const format = llvm ? prf_format_of_llvm(llvm) : NULL;
        if (format)
            named |= UINT32_C(1) << format->version;
    }
    return named;
}

const struct prf_format *prf_newest_format(prf_version_set versions)
{
    uint32_t newest = 0;
    while (versions >>= 1)
        newest++;
    return prf_format_of(newest);
}

const struct prf_format *prf_likeliest_format(prf_version_set candidates)
{
    enum { COMMONEST_VERSION = 10 };
    const struct prf_format *const commonest = prf_format_of(COMMONEST_VERSION);
    return prf_set_has(candidates, commonest) ? commonest : prf_newest_format(candidates);
}
