/* What a module's own code in api/ calls to write files. A change here needs a new PRF_ABI. */
#ifndef PRF_OUTPUT_CLIENT_H
#define PRF_OUTPUT_CLIENT_H

#include "process/process.h"
#include "profile/module.h"

struct prf_module_info {
    struct prf_binary *binary;
    void **anchor;
    prf_getenv *read_variable;            /* may be NULL */
    const char *file_name;                /* the compiler's; may be empty */
    const char *(*default_options)(void); /* may be NULL */
    int64_t *bias[2]; /* of the counters and the bitmap, if the code was built to use one */
};

/* Asks for a profile even if the module has no counters, as stock writes one. */
void prf_write_even_if_empty(const struct prf_module_info *info) PRF_ENTRY(prf_write_even_if_empty);

/* Takes the name from the environment or the compiler, unless the program has set one. */
void prf_start(const struct prf_module_info *info) PRF_ENTRY(prf_start);

/* Asks for a write at exit. Then prf_exit is to be called from an exit handler, and prf_finish,
 * which is always called, after the module's destructors. */
void prf_expect_exit(const struct prf_module_info *info) PRF_ENTRY(prf_expect_exit);
void prf_exit(const struct prf_module_info *info) PRF_ENTRY(prf_exit);
void prf_finish(const struct prf_module_info *info) PRF_ENTRY(prf_finish);

/* Writes, dumps, resets or renames: this module, or all if asked to or if the options say so. */
int prf_command(const struct prf_module_info *info, enum prf_action action, const char *text,
                bool everywhere) PRF_ENTRY(prf_command);

int prf_checkpoint(const struct prf_module_info *info, const char *path) PRF_ENTRY(prf_checkpoint);
int prf_set_stream(const struct prf_module_info *info, void *stream, bool merge)
    PRF_ENTRY(prf_set_stream);
void prf_set_live(const struct prf_module_info *info, bool live) PRF_ENTRY(prf_set_live);
bool prf_is_live(const struct prf_module_info *info) PRF_ENTRY(prf_is_live);
/* Fills and returns `name`, which is NULL or has room for PRF_MAX_PATH + 1 bytes. */
char *prf_get_file_name(const struct prf_module_info *info, char *name)
    PRF_ENTRY(prf_get_file_name);
const char *prf_get_path_prefix(const struct prf_module_info *info) PRF_ENTRY(prf_get_path_prefix);
unsigned prf_get_directory_mode(const struct prf_module_info *info)
    PRF_ENTRY(prf_get_directory_mode);
void prf_set_directory_mode(const struct prf_module_info *info, unsigned mode)
    PRF_ENTRY(prf_set_directory_mode);
void prf_make_directories(const struct prf_module_info *info, char *path)
    PRF_ENTRY(prf_make_directories);
int prf_write_order_file(const struct prf_module_info *info, struct prf_bounds buffer)
    PRF_ENTRY(prf_write_order_file);
int prf_write_custom_profile(const struct prf_module_info *info, const char *target,
                             const struct prf_chosen_sections *sections,
                             const uint64_t *version_word) PRF_ENTRY(prf_write_custom_profile);

#endif
