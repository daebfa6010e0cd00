/* A raw profile file, which is a series of profiles, of any machine. */
#ifndef PRF_TOOL_MERGE_RAW_FILE_H
#define PRF_TOOL_MERGE_RAW_FILE_H

#include "profile/profile.h"
#include "tool/common/support.h"

struct raw_file {
    struct prf_profile *profiles; /* the sound ones before the first fault */
    size_t count;
    char *fault;        /* NULL, or words to follow the file's name */
    bool only_for_llvm; /* the fault is that we cannot use this kind of profile, though LLVM can */
    struct buffer *rewritten; /* the profiles of other machines, in the form of this one's */
    size_t rewritten_count;
};

/* Checks all but the compressed names. The profiles may point into `bytes`. */
struct raw_file raw_file_parse(struct prf_span bytes);
void raw_file_free(struct raw_file *file);

/* The first word that a file's profile had there, which tells its machine. */
static inline uint64_t magic_of(const struct prf_profile *profile)
{
    return profile->layout.field[PRF_MAGIC_WORD];
}

/* What tells the module of a profile, whatever its version and whichever functions it has. */
struct identity {
    struct prf_span build_id, names, vtable_names;
    uint64_t vtable_count;
    /* Zero unless the profile is correlated: then its records and names stayed in the binary. */
    uint32_t counter_count, bitmap_size;
};

struct identity identity_of(const struct prf_profile *profile);
/* A trimmed profile has only some of the names, so a build id counts for more than they do. */
bool same_identity(const struct identity *a, const struct identity *b);

/* Unpacks the names to check them, which is too slow to do for every profile of one module. So
 * those of `known`, which is NULL or the same identity, are trusted. */
bool names_are_sound(const struct prf_profile *profile, const struct identity *known);

/* Whether each record's name is there. Names that were zeroed still unpack, to nothing. */
bool names_are_complete(const struct prf_profile *profile);

/* Raw or indexed, of any target. */
bool has_profile_magic(struct prf_span bytes);

/* Whether a file that is found in a folder is meant to be a raw profile. */
bool is_raw_file(const char *path);

/* Words for users: a kind of instrumentation, and the llvm-profdata releases that read a format. */
const char *variant_text(uint64_t variant);
char *readers_text(const struct prf_format *format);

#endif
