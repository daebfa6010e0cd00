#include "tool/binary/inspect.h"

#include "format/records.h"
#include "support/abi.h"
#include "tool/binary/binary.h"
#include "tool/common/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Stock has no mark, so it is known by text that survives stripping. The text is given in two
 * halves, or this program would pass for stock itself. */
static bool has_text(const struct elf *elf, const char *head, const char *tail)
{
    const struct prf_span constants =
        elf->sections.count ? elf_section(elf, ".rodata").bytes : elf->bytes;
    char *const whole = text("%s%s", head, tail);
    const bool found = span_contains(constants, whole);
    free(whole);
    return found;
}

static void find_runtime(const struct elf *elf, struct inspection *result)
{
    const bool ours = elf_has_note(elf, PRF_ANCHOR_NOTE_OWNER);
    const bool stock = !ours && has_text(elf, "LLVM Profile Error: ", "Failed to write file");
    const bool stock_gcov = has_text(elf, "profiling: %s: ", "cannot map");
    result->runtime = ours ? OUR_RUNTIME : stock || stock_gcov ? STOCK_RUNTIME : NO_RUNTIME;

    const bool mapped = elf_section(elf, "__llvm_covmap").bytes.size != 0;
    if (elf_section(elf, "__llvm_prf_data").size || elf_section(elf, "__llvm_prf_cnts").size)
        result->instrumentation = mapped ? COVERAGE : COUNTERS;
    else if (result->runtime && !elf->sections.count)
        result->instrumentation = NO_SECTIONS;
    else if (stock_gcov || (ours && has_text(elf, ".gc", "da")))
        result->instrumentation = GCOV;
}

static prf_version_set only(const struct prf_format *format)
{
    return UINT32_C(1) << format->version;
}

/* The records are a copy, to be freed. Only the addresses of the other two are used. */
static struct prf_sections sections_of(const struct elf *elf)
{
    const struct elf_section data = elf_section(elf, "__llvm_prf_data");
    const struct elf_section counters = elf_section(elf, "__llvm_prf_cnts");
    const struct elf_section bitmap = elf_section(elf, "__llvm_prf_bits");
    const struct prf_span records =
        elf_is_native(elf) ? elf_relocated(elf, data) : (struct prf_span){0};
    return (struct prf_sections){
        .records = records,
        .counters = {(uint8_t *)(uintptr_t)counters.address, (size_t)counters.size},
        .bitmap = {(uint8_t *)(uintptr_t)bitmap.address, (size_t)bitmap.size},
        .records_moved = (uintptr_t)records.data - (uintptr_t)data.address};
}

/* The versions that the records allow, by the test that the runtime makes. */
static prf_version_set versions_by_structure(const struct elf *elf, uint64_t variant)
{
    const struct prf_sections sections = sections_of(elf);
    prf_version_set versions = 0;
    const struct prf_format *format;
    for (uint32_t n = LIBPROFILE_OLDEST_RAW_VERSION; (format = prf_format_of(n)); n++) {
        struct prf_traits traits;
        if (format->first_llvm)
            versions |= only(format) &
                        prf_versions_by_structure(&sections, variant ? variant | n : 0, &traits);
    }
    free(sections.records.data);
    return versions;
}

/* For objects of different versions, which only our runtime can write: those of the newest. */
static prf_version_set versions_of_mixture(const struct elf *elf, uint64_t word)
{
    const struct prf_sections sections = sections_of(elf);
    const prf_version_set versions = prf_map_versions(&sections, word, NULL);
    free(sections.records.data);
    return versions;
}

static prf_version_set narrowed(prf_version_set versions, const struct prf_format *format)
{
    return prf_set_has(versions, format) ? only(format) : versions;
}

static prf_version_set find_versions(const struct elf *elf, enum runtime runtime)
{
    uint64_t word = 0, hint = 0;
    const bool has_symbol =
        elf_read_variable(elf, "__llvm_profile_raw_version", sizeof word, &word);
    prf_version_set versions = versions_by_structure(elf, word & LIBPROFILE_VARIANT_MASK);
    /* A stripped file does not show its flags. This one is the most lenient. */
    if (!versions && !has_symbol)
        versions = versions_by_structure(elf, LIBPROFILE_VARIANT_BYTE_COUNTERS);
    const bool mixed = !versions && runtime == OUR_RUNTIME;
    if (mixed)
        versions = versions_of_mixture(elf, word);
    /* Stock's own word says nothing about the objects. */
    if (word && !mixed && (runtime != STOCK_RUNTIME || word & LIBPROFILE_VARIANT_MASK))
        versions = narrowed(versions, prf_format_of((uint32_t)word));
    if (elf_read_variable(elf, "libprofile_llvm_major", sizeof(uint32_t), &hint))
        versions = narrowed(versions, prf_format_of_llvm((uint32_t)hint));
    const prf_version_set named = prf_versions_in_comment(elf_section(elf, ".comment").bytes);
    return narrowed(versions, prf_newest_format(named & versions));
}

static uint32_t newest_clang(struct prf_span comment, prf_version_set versions)
{
    static const char mark[] = "clang version ";
    uint32_t newest = 0;
    for (const uint8_t *at;
         comment.size && (at = memmem(comment.data, comment.size, mark, sizeof mark - 1));) {
        char digits[4] = {0};
        comment = prf_span_from(comment, (size_t)(at - comment.data) + sizeof mark - 1);
        prf_copy(digits, comment.data, prf_min(comment.size, sizeof digits - 1));
        const uint32_t major = (uint32_t)strtoul(digits, NULL, 10);
        if (major > newest && prf_set_has(versions, prf_format_of_llvm(major)))
            newest = major;
    }
    return newest;
}

/* Whether the section, with the padding that the runtime may have put after it, is whole pages. */
static bool owns_pages(const struct elf *elf, const char *name, const char *next, const char *last)
{
    const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    const struct elf_section section = elf_section(elf, name);
    const uint64_t end = section.address + section.size;
    const bool padded = elf_section(elf, next).address == end &&
                        elf_section(elf, last).address >= end + -end % page;
    return !section.size || (section.address % page == 0 && (end % page == 0 || padded));
}
#define OWNS_PAGES(elf, name) owns_pages(elf, name, name "_end", name "_end_page")

static enum live_mode find_live_mode(const struct elf *elf)
{
    uint64_t bias;
    if ((OWNS_PAGES(elf, "__llvm_prf_cnts") ||
         elf_read_variable(elf, "__llvm_profile_counter_bias", sizeof bias, &bias)) &&
        (OWNS_PAGES(elf, "__llvm_prf_bits") ||
         elf_read_variable(elf, "__llvm_profile_bitmap_bias", sizeof bias, &bias)))
        return LIVE;
    return elf_section(elf, ".symtab").size ? NOT_LIVE : LIVE_IF_RELOCATED;
}

/* The quick part of an inspection, which ends with the instrumentation. */
static const char *identify(struct prf_span bytes, struct elf *elf, struct inspection *found)
{
    *elf = (struct elf){0};
    *found = (struct inspection){0};
    if (!has_elf_magic(bytes)) {
        struct binary other = read_binary(bytes);
        *found = (struct inspection){.other_format = other.format, .linked = other.linked};
        if (other.has_counters)
            found->instrumentation = has_mapping(&other) ? COVERAGE : COUNTERS;
        free_binary(&other);
    }
    if (found->other_format)
        return NULL;
    const char *const fault = elf_open(elf, bytes);
    found->linked = elf_is_linked(elf);
    if (!fault)
        find_runtime(elf, found);
    return fault;
}

const char *inspect(struct prf_span bytes, struct inspection *found)
{
    struct elf elf;
    const char *const fault = identify(bytes, &elf, found);
    if (has_counters(found) && !found->other_format) {
        found->versions = find_versions(&elf, found->runtime);
        found->clang = newest_clang(elf_section(&elf, ".comment").bytes, found->versions);
        found->live = find_live_mode(&elf);
    }
    return fault;
}

const char *inspect_file(const char *path, struct inspection *found)
{
    struct prf_span bytes;
    const int error = map_file(path, &bytes);
    const char *const fault = inspect(bytes, found);
    unmap_file(bytes);
    return error ? strerror(error) : fault;
}

bool is_trial(const char *path)
{
    /* CMake keeps a target's own objects in CMakeFiles/TARGET.dir/. */
    const char *const cmake = strstr(path, "CMakeFiles/");
    return (cmake && (!strstr(cmake, ".dir/") || strstr(cmake + 1, "CMakeFiles/"))) ||
           strstr(path, "meson-private/") || equal(base_name(path), "conftest") ||
           starts_with(base_name(path), "conftest.");
}

bool may_be_instrumented(const char *path)
{
    struct prf_span bytes;
    struct elf elf;
    struct inspection found;
    if (is_trial(path) || !file_starts_like(path, has_code_magic) || map_file(path, &bytes))
        return false;
    const bool damaged = identify(bytes, &elf, &found) != NULL;
    /* A file of split debug information has the sections, with nothing in them. */
    const bool has_code = found.other_format || elf_section(&elf, ".text").bytes.size ||
                          (damaged && !elf_section(&elf, ".text").size);
    unmap_file(bytes);
    return found.linked && has_code && (damaged || found.instrumentation != NOT_INSTRUMENTED);
}
