/* The name that profiles go to: a pattern, and the surroundings at the time it was set. */
#ifndef PRF_OUTPUT_NAME_H
#define PRF_OUTPUT_NAME_H

#include "core/module.h"
#include "os/os.h"
#include "output/pattern.h"

struct prf_name {
    bool pool, live;
    struct prf_file_id directory_id;
    const char *pattern, *temporary_directory;
    const char *directory;   /* what a relative name is relative to; otherwise empty */
    struct prf_span strings; /* holds those three */
};

struct prf_path {
    size_t expansion_at; /* what comes before is the name's directory */
    bool too_long;
    char text[PRF_MAX_PATH + 1];
};

/* A pattern that cannot be used gets a warning, and the default takes its place. */
void prf_name_set(struct prf_name *name, const char *pattern, const struct prf_module *module,
                  struct prf_path *scratch);

/* The file that this process writes under the name now. */
void prf_name_expand(const struct prf_name *name, const struct prf_module *module,
                     const struct prf_format *format, bool live, struct prf_path *path);

/* Equal for two paths that mean the same file, whatever the working directory. */
uint64_t prf_path_key(const struct prf_name *name, const struct prf_path *path);

/* Derives a name from `path` by putting `tag` and `number` before its extension, or after it. */
void prf_path_sibling(struct prf_path *sibling, const struct prf_path *path, const char *tag,
                      uint64_t number, bool keep_extension);

static inline const char *prf_path_expansion(const struct prf_path *path)
{
    return path->text + path->expansion_at;
}

#endif
