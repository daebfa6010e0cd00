/* What was built: programs, the functions in them, and the source files of those. A function that
 * many programs have is read and kept once. The steps of a report are below, in their order. */
#ifndef PRF_TOOL_COVERAGE_BUILD_H
#define PRF_TOOL_COVERAGE_BUILD_H

#include "tool/common/index.h"
#include "tool/coverage/selection.h"
#include "tool/mapping/body.h"
#include "tool/merge/sum.h"

/* Times are in nanoseconds since 1970. */

struct source {
    char *path; /* with no link in it, unless it is missing */
    int64_t changed;
    bool missing, excluded;
    bool moved; /* it was found elsewhere than where it was compiled */
};

/* Instantiations of a template and copies of a static function are one, if their bodies are. */
struct function {
    char *name; /* of the first; a static one's starts with that of its object's source, and ':' */
    struct body body;    /* its views' files are places in `build.sources` */
    position start, end; /* of view 0 */
    bool unused;         /* no code was made for it */

    size_t first_program;  /* of those in the report; NOWHERE if it is left out */
    uint64_t (*counts)[2]; /* for each region, `count` and `false_count`; NULL if it never ran */
    struct buffer bitmap;  /* the MC/DC vectors that ran */
    bool went_negative;
};

static inline uint32_t source_of(const struct function *function)
{
    return function->body.views[0].file;
}

/* The same for the instantiations and variants of one function. */
static inline uint64_t extent_key(const struct function *function)
{
    return hash_word(hash_word(source_of(function), function->start), line_of(function->end));
}

/* A function under the name and hash by which a program's profiles know it. */
struct member {
    uint64_t name_hash, code_hash;
    size_t function;
};

/* A linked binary, an object, or a member of an archive. */
struct program {
    char *path;
    int64_t built;
    bool linked, has_counters, mapped, is_rust_macro;
    bool is_excerpt;                  /* of a doctest */
    uint64_t id_digest, names_digest; /* zero if it has no build id, or no names */
    uint64_t compilers_digest;
    struct member *members;
    uint64_t *list_hashes; /* one for each object, in link order */
    size_t member_count, list_count;
    bool replaced, ran;
};

/* An ELF object that defines functions, and either has a mapping or lacks one unasked. */
struct object {
    char *path;
    char *source_name; /* NULL if it has a mapping */
    int64_t built;
};

/* All zeros but `selection` is an empty one. */
struct build {
    const struct selection *selection;
    struct source *sources;
    struct function *functions;
    struct program *programs;
    struct object *objects;
    struct list_sources {
        uint32_t *each;
        size_t count;
    } *lists;
    size_t source_count, function_count, program_count, object_count, list_count;
    struct index source_at, list_hashed, function_digested, program_digested;
    struct index function_with_extent;
    struct index defined_in; /* from a name's hash and an object's list hash to a function */
};

/* load.c. Adds a binary, an object or an archive; a copy of an earlier binary adds nothing.
 * Returns NULL, or words to follow the file's name. `*instrumented` is whether it is. */
const char *load_code(struct build *build, const char *path, struct prf_span bytes, int64_t built,
                      bool *instrumented);

/* Adds a doctest's excerpt, once the binaries are in. Returns as load_code does. */
const char *load_excerpt(struct build *build, const char *path, struct prf_span bytes);
void free_build(struct build *build);

/* sources.c. The place of a file in `build->sources`, whichever way its path is spelled. */
uint32_t add_source(struct build *build, const char *path);

/* Looks beneath the folders for the sources that are not where they were compiled. In a copy of the
 * tree that was compiled, takes the copy's own. */
void find_moved_sources(struct build *build, const struct list *folders);

/* For each source, the functions with a view of it. Free with free_residents. */
struct residents {
    size_t *functions, count;
};
struct residents *list_residents(const struct build *build);
void free_residents(const struct build *build, struct residents *residents);

/* Whether the text at `path` is long enough for the functions that lie in `source`. */
bool text_fits(const char *path, const struct build *build, uint32_t source,
               const struct residents *residents);

/* age.c. Marks and names the programs that a newer build of their sources has replaced. */
void find_replaced_programs(struct build *build);

/* pair.c. Gives each function its counts from the profiles of its own programs. The other profiles
 * are named and marked as left out, or with `keep_unmatched` counted by name. False if all are. */
bool add_profiles(struct build *build, struct sum *sum, bool keep_unmatched);

/* unmapped.c. Notes an object file. Later names those whose code is missing from the report;
 * `reported` has the hashed base names of the sources that are in it. */
void note_object(struct build *build, const char *path, struct prf_span bytes, int64_t built,
                 bool instrumented);
void name_unmapped_objects(const struct build *build, const struct index *reported);

/* age.c. Sets each function's `first_program`, and names the sources that cannot be trusted. */
void choose_functions(struct build *build);

#endif
