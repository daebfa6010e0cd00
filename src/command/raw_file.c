#include "command/raw_file.h"

#include "command/files.h"
#include "format/inflate.h"

#include <stdlib.h>

#define INDEXED_MAGIC UINT64_C(0x8169666f72706cff)

static bool is_raw_magic(uint64_t word)
{
    return word == LIBPROFILE_MAGIC_64 || word == LIBPROFILE_MAGIC_32;
}

static bool has_raw_magic(struct prf_span bytes)
{
    return bytes.size >= 8 && (is_raw_magic(prf_load_u64(bytes.data)) ||
                               is_raw_magic(__builtin_bswap64(prf_load_u64(bytes.data))));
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

uint64_t other_machines_version_word(const char *path)
{
    struct prf_span bytes;
    uint64_t word = 0;
    if (!is_regular(path) || map_file(path, &bytes))
        return 0;
    if (bytes.size >= 16 && has_raw_magic(bytes) && prf_load_u64(bytes.data) != PRF_MAGIC) {
        word = prf_load_u64(bytes.data + 8);
        word = is_raw_magic(prf_load_u64(bytes.data)) ? word : __builtin_bswap64(word);
    }
    unmap_file(bytes);
    return word;
}

/* What a file is that does not start as the profiles of this machine do. */
static void name_stranger(struct raw_file *file, struct prf_span bytes)
{
    const uint64_t magic = bytes.size >= 8 ? prf_load_u64(bytes.data) : 0;
    file->foreign = has_profile_magic(bytes);
    if (!bytes.size)
        file->fault = text("is empty: its program died before it wrote, or is still running");
    else if (has_raw_magic(bytes))
        file->fault = text("is a profile of another %s, which only llvm-profdata reads",
                           is_raw_magic(magic) ? "pointer width" : "byte order");
    else if (file->foreign)
        file->fault = text("is an indexed profile, not a raw one: llvm-profdata reads it");
    else
        file->fault = text("is not a raw profile");
}

static enum libprofile_status check_profile(struct prf_profile *profile, struct prf_span bytes)
{
    enum libprofile_status status = prf_profile_open(profile, bytes);
    if (!status)
        status = prf_profile_check_alone(profile);
    if (!status && !prf_profile_counts_are_possible(profile, (struct prf_range){0, bytes.size}))
        status = LIBPROFILE_DAMAGED;
    return status;
}

static char *fault_text(enum libprofile_status status, struct prf_span bytes, size_t at)
{
    if (status == LIBPROFILE_UNKNOWN_VERSION)
        return text("has raw version %u, and only %d to %d are known",
                    (unsigned)prf_load_u64(bytes.data + at + 8), LIBPROFILE_OLDEST_RAW_VERSION,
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
    const uint64_t magic = PRF_MAGIC;
    if (!bytes.size || __builtin_memcmp(bytes.data, &magic, prf_min(bytes.size, sizeof magic)) != 0)
        name_stranger(&file, bytes);
    for (size_t at = 0; !file.fault && at < bytes.size;) {
        struct prf_profile profile;
        const enum libprofile_status status = check_profile(&profile, prf_span_from(bytes, at));
        if (status) {
            file.fault = fault_text(status, bytes, at);
        } else if (profile.layout.part[PRF_UNIFORM_COUNTERS].size) {
            file.fault = text("is a profile of GPU code, which only llvm-profdata reads");
            file.foreign = true;
        } else {
            *APPEND(file.profiles, file.count) = profile;
            at += profile.layout.values_at + profile.value_data.size;
            while (at < bytes.size && !bytes.data[at])
                at++;
        }
    }
    return file;
}

void raw_file_free(struct raw_file *file)
{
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
           prf_span_equal(a->names, b->names) && prf_span_equal(a->vtable_names, b->vtable_names);
}

static bool unpacks(struct prf_span names)
{
    enum { BEST_RATIO = 1032 }; /* of deflate */
    struct prf_name_piece piece;
    bool sound = true;
    while (sound && names.size && (sound = prf_take_names(&names, &piece))) {
        if (!piece.compressed)
            continue;
        if (piece.plain_size / BEST_RATIO > piece.stored.size)
            return false;
        const struct prf_span plain = {allocate(piece.plain_size, 1), piece.plain_size};
        sound = prf_inflate(piece.stored, plain);
        free(plain.data);
    }
    return sound;
}

bool names_are_sound(const struct prf_profile *profile)
{
    return unpacks(prf_profile_part(profile, PRF_NAMES)) &&
           unpacks(prf_profile_part(profile, PRF_VTABLE_NAMES));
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
