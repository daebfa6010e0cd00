#include "tool/merge/raw_file.h"

#include "format/format.h"
#include "tool/common/files.h"
#include "tool/common/names.h"
#include "tool/merge/foreign.h"

#include <stdlib.h>
#include <string.h>

#define INDEXED_MAGIC UINT64_C(0x8169666f72706cff)

static bool has_raw_magic(struct prf_span bytes)
{
    return bytes.size >= 8 && is_raw_magic(prf_load_u64(bytes.data));
}

bool has_profile_magic(struct prf_span bytes)
{
    return has_raw_magic(bytes) || (bytes.size >= 8 && prf_load_u64(bytes.data) == INDEXED_MAGIC);
}

bool is_raw_file(const char *path)
{
    return !starts_with(base_name(path), TEMPORARY_PREFIX) &&
           (ends_with(path, ".profraw") || file_starts_like(path, has_raw_magic));
}

static bool starts_like_a_profile(struct prf_span bytes)
{
    static const uint64_t magics[] = {LIBPROFILE_MAGIC_64, LIBPROFILE_MAGIC_32,
                                      __builtin_bswap64(LIBPROFILE_MAGIC_64),
                                      __builtin_bswap64(LIBPROFILE_MAGIC_32)};
    for (size_t i = 0; bytes.size && i < PRF_LENGTH(magics); i++)
        if (memcmp(bytes.data, &magics[i], prf_min(bytes.size, sizeof *magics)) == 0)
            return true;
    return false;
}

static void name_stranger(struct raw_file *file, struct prf_span bytes)
{
    file->only_for_llvm = has_profile_magic(bytes);
    if (!bytes.size)
        file->fault = text("is empty: its program died before it wrote, or is still running");
    else if (file->only_for_llvm)
        file->fault = text("is an indexed profile, not a raw one: llvm-profdata reads it");
    else
        file->fault = text("is not a raw profile");
}

static bool counts_are_possible(struct prf_profile *profile)
{
    const struct prf_range all = {0, profile->bytes.size};
    if (prf_profile_counts_are_possible(profile, all))
        return true;
    /* With no record to show it, only its counts tell that a profile has Windows's skew. */
    if (profile->records.count ||
        !prf_is_filled(prf_profile_part(profile, PRF_COUNTERS).data, PRF_COFF_PADDING, 0))
        return false;
    profile->layout.coff_padding = PRF_COFF_PADDING;
    return prf_layout_place(&profile->layout, all.size) &&
           prf_profile_counts_are_possible(profile, all);
}

static enum libprofile_status check_profile(struct prf_profile *profile, struct prf_span bytes)
{
    enum libprofile_status status = prf_profile_open(profile, bytes);
    if (!status)
        status = prf_profile_check_alone(profile);
    if (!status && !counts_are_possible(profile))
        status = LIBPROFILE_DAMAGED;
    return status;
}

/* Opens and checks the profile that `bytes` starts with. `*size` is what it takes up there. */
static enum libprofile_status take_profile(struct raw_file *file, struct prf_span bytes,
                                           struct prf_profile *profile, size_t *size)
{
    if (!has_raw_magic(bytes) || prf_load_u64(bytes.data) == PRF_MAGIC) {
        const enum libprofile_status status = check_profile(profile, bytes);
        *size = profile->layout.values_at + profile->value_data.size;
        return status;
    }
    struct buffer *const native = APPEND(file->rewritten, file->rewritten_count);
    *native = (struct buffer){0};
    enum libprofile_status status = make_native(bytes, native, size);
    if (!status)
        status = check_profile(profile, buffer_span(native));
    profile->layout.field[PRF_MAGIC_WORD] = prf_load_u64(bytes.data);
    return status;
}

/* NULL, or the kind of a sound profile that has no place in a sum. */
static const char *unusable_kind(const struct prf_profile *profile)
{
    if (profile->layout.part[PRF_UNIFORM_COUNTERS].size)
        return "profile of GPU code";
    /* llvm-profdata pairs one with its binary only if it keeps the form of that machine. */
    if (identity_of(profile).counter_count &&
        (magic_of(profile) != PRF_MAGIC || profile->layout.coff_padding))
        return "correlated profile of another kind of machine";
    return NULL;
}

static char *fault_text(enum libprofile_status status, struct prf_span bytes, size_t at)
{
    if (status == LIBPROFILE_UNKNOWN_VERSION)
        return text("has raw version %u, and only %d to %d are known",
                    raw_version_of(prf_span_from(bytes, at)), LIBPROFILE_OLDEST_RAW_VERSION,
                    LIBPROFILE_NEWEST_RAW_VERSION);
    if (status == LIBPROFILE_TRUNCATED)
        return text("is cut short: the profile at byte %zu does not end within the file's %zu", at,
                    bytes.size);
    if (status == LIBPROFILE_NOT_A_PROFILE)
        return text("is damaged: what follows byte %zu is not a profile", at);
    return text("is damaged, in the profile at byte %zu", at);
}

struct raw_file raw_file_parse(struct prf_span bytes)
{
    struct raw_file file = {0};
    if (!starts_like_a_profile(bytes))
        name_stranger(&file, bytes);
    for (size_t at = 0, size = 0; !file.fault && at < bytes.size;) {
        struct prf_profile profile;
        const enum libprofile_status status =
            take_profile(&file, prf_span_from(bytes, at), &profile, &size);
        if (status) {
            file.fault = fault_text(status, bytes, at);
        } else if (unusable_kind(&profile)) {
            file.fault = text("is a %s, which only llvm-profdata reads", unusable_kind(&profile));
            file.only_for_llvm = true;
        } else {
            *APPEND(file.profiles, file.count) = profile;
            at += size;
            while (at < bytes.size && !bytes.data[at])
                at++;
        }
    }
    return file;
}

void raw_file_free(struct raw_file *file)
{
    for (size_t i = 0; i < file->rewritten_count; i++)
        free(file->rewritten[i].data);
    free(file->rewritten);
    free(file->profiles);
    free(file->fault);
    *file = (struct raw_file){0};
}

struct identity identity_of(const struct prf_profile *profile)
{
    const uint64_t *const field = profile->layout.field;
    const bool correlated = !profile->records.count;
    return (struct identity){.build_id = profile->build_id,
                             .names = prf_profile_part(profile, PRF_NAMES),
                             .vtable_names = prf_profile_part(profile, PRF_VTABLE_NAMES),
                             .vtable_count = field[PRF_VTABLE_COUNT],
                             .counter_count = correlated ? (uint32_t)field[PRF_COUNTER_COUNT] : 0,
                             .bitmap_size = correlated ? (uint32_t)field[PRF_BITMAP_SIZE] : 0};
}

bool same_identity(const struct identity *a, const struct identity *b)
{
    return a->vtable_count == b->vtable_count && a->counter_count == b->counter_count &&
           a->bitmap_size == b->bitmap_size && prf_span_equal(a->build_id, b->build_id) &&
           (a->build_id.size || prf_span_equal(a->names, b->names)) &&
           prf_span_equal(a->vtable_names, b->vtable_names);
}

static bool unpacks(struct prf_span names)
{
    struct buffer plain = {0};
    struct prf_name_piece piece;
    bool sound = true;
    for (; sound && names.size; plain.size = 0)
        sound = prf_take_names(&names, &piece) &&
                (!piece.compressed || unpack(piece.stored, piece.plain_size, &plain));
    free(plain.data);
    return sound;
}

bool names_are_sound(const struct prf_profile *profile, const struct identity *known)
{
    const struct prf_span names = prf_profile_part(profile, PRF_NAMES);
    if (known)
        return prf_span_equal(names, known->names) || unpacks(names);
    return unpacks(names) && unpacks(prf_profile_part(profile, PRF_VTABLE_NAMES));
}

bool names_are_complete(const struct prf_profile *profile)
{
    struct names names = {0};
    bool complete = names_add(&names, prf_profile_part(profile, PRF_NAMES));
    for (size_t i = 0; complete && i < profile->records.count; i++)
        complete = names_find(&names, prf_record_at(&profile->records, i).name_hash) != NULL;
    names_free(&names);
    return complete;
}

const char *variant_text(uint64_t variant)
{
    if (variant & LIBPROFILE_VARIANT_TEMPORAL)
        return "temporal PGO";
    if (variant & LIBPROFILE_VARIANT_BYTE_COUNTERS)
        return variant & LIBPROFILE_VARIANT_IR ? "one-byte PGO" : "one-byte coverage";
    return variant & LIBPROFILE_VARIANT_IR ? "PGO" : "coverage";
}

char *readers_text(const struct prf_format *format)
{
    unsigned last = format->first_llvm;
    if (!last)
        return text("no released llvm-profdata");
    if (format->version == LIBPROFILE_NEWEST_RAW_VERSION)
        return text("llvm-profdata %u", last);
    while (prf_format_of_llvm(last + 1) == format)
        last++;
    return last == format->first_llvm ? text("llvm-profdata %u", last)
                                      : text("llvm-profdata %u to %u", format->first_llvm, last);
}
