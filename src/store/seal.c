/* Comparing a large pool's records with the module's is most of a merge's cost. A writer that has
 * done so seals the file for later runs of the same build, until its modification time changes. */
#include "store/private.h"

static const char attribute[] = "user.libprofile.seal";

enum {
    MIN_RECORDS = 2048,
    MIN_ID_SIZE = 8,
    /* A failing disk changes a file and not its time, so now and then all is compared anyway. */
    MAX_USES = 100
};

bool prf_is_worth_sealing(const struct prf_module *module)
{
    return module->records.count >= MIN_RECORDS && module->build_id.size >= MIN_ID_SIZE &&
           module->build_id.size <= sizeof((struct prf_seal *)0)->build_id;
}

bool prf_seal_read(struct prf_seal *seal, const struct prf_module *module,
                   const struct prf_opened *opened)
{
    struct prf_seal found;
    *seal = (struct prf_seal){0};
    prf_copy(seal->build_id, module->build_id.data, module->build_id.size);
    if (!prf_os_get_attribute(&opened->file, attribute, &found, sizeof found) ||
        found.modified != opened->info.modified || found.size != opened->info.size ||
        found.uses >= MAX_USES - 1 ||
        __builtin_memcmp(found.build_id, seal->build_id, sizeof found.build_id) != 0)
        return false;
    seal->profile_at = found.profile_at;
    seal->uses = found.uses + 1;
    return true;
}

void prf_seal_write(struct prf_seal *seal, size_t profile_at, const struct prf_file *file)
{
    struct prf_file_info info;
    if (prf_os_file_info(file, &info))
        return;
    /* File times are coarse: a later write could get the time of ours, but never an earlier one. */
    seal->modified = info.modified - 1;
    seal->size = info.size;
    seal->profile_at = profile_at;
    if (prf_os_set_modified(file, seal->modified))
        prf_os_set_attribute(file, attribute, seal, sizeof *seal);
}
