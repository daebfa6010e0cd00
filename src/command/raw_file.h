/* A raw profile file, which is a series of profiles. All that knows about a file's pointer width
 * and byte order is behind this header. */
#ifndef PRF_COMMAND_RAW_FILE_H
#define PRF_COMMAND_RAW_FILE_H

#include "command/support.h"
#include "core/profile.h"

struct raw_file {
    struct prf_profile *profiles; /* the sound ones before the first fault */
    size_t count;
    char *fault;  /* NULL, or words to follow the file's name */
    bool foreign; /* the fault is that we cannot read this kind of profile, though LLVM can */
};

/* Checks all but the compressed names. The profiles point into `bytes`. */
struct raw_file raw_file_parse(struct prf_span bytes);
void raw_file_free(struct raw_file *file);

/* What all profiles of one module share, whatever their version and whichever functions they have.
 */
struct identity {
    struct prf_span build_id, names, vtable_names;
    uint64_t vtable_count;
    /* Zero unless the profile is correlated: then its records and names stayed in the binary. */
    uint32_t counter_count, bitmap_size;
};

struct identity identity_of(const struct prf_profile *profile);
bool same_identity(const struct identity *a, const struct identity *b);

/* Unpacks the names to check them, which is too slow to do for every profile of one module. */
bool names_are_sound(const struct prf_profile *profile);

/* Raw or indexed, of any target. */
bool has_profile_magic(struct prf_span bytes);

/* Whether a file that is found in a folder is meant to be a raw profile. */
bool is_raw_file(const char *path);

/* Zero unless the file is a raw profile of another pointer width or byte order. */
uint64_t other_machines_version_word(const char *path);

/* Words for users: a kind of instrumentation, and the llvm-profdata releases that read a format. */
const char *variant_text(uint64_t variant);
char *readers_text(const struct prf_format *format);

#endif
