/* The name that profiles go to: a pattern, and the surroundings at the time it was set. */
#ifndef PRF_OUTPUT_NAME_H
#define PRF_OUTPUT_NAME_H

#include "core/module.h"
#include "file/path.h"
#include "output/pattern.h"

struct prf_name {
    struct prf_pattern_traits traits;
    struct prf_file_id directory_id;
    const char *pattern, *temporary_directory, *host;
    const char *directory;   /* what a relative name is relative to; otherwise empty */
    struct prf_span strings; /* holds those four */
};

/* NULL is the default, which also takes the place of a pattern that cannot be used. */
void prf_name_set(const struct prf_call *call, struct prf_name *name, const char *pattern,
                  const struct prf_module *module);

/* Whether the directory that a relative name was set in is gone, as after a chroot, while the
 * program is in one that is not. */
bool prf_name_is_adrift(const struct prf_name *name);

/* From now on a relative name follows the working directory, as with stock. */
static inline void prf_name_unanchor(struct prf_name *name)
{
    name->directory = "";
}

/* What a name comes to, whatever the working directory and however its path is spelt. */
struct prf_name_keys {
    uint64_t here;       /* in this process */
    uint64_t everywhere; /* but for the process id and the module's layout */
};

/* Makes `call->path` the file that this process writes under the name now. */
struct prf_name_keys prf_name_expand(const struct prf_call *call, const struct prf_name *name,
                                     const struct prf_module *module,
                                     const struct prf_format *format, bool live);

#endif
