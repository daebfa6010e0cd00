/* The modules of the process. */
#include "os/windows.h"

extern const uint8_t __ImageBase[];

bool prf_os_is_main_program(const void *image)
{
    return image == GetModuleHandleW(NULL);
}

bool prf_os_runs_in_main_program(void)
{
    return prf_os_is_main_program(__ImageBase);
}

/* GetModuleFileNameW may wait for the loader, whose thread may be waiting for us. */
const char *prf_os_module_path(const void *image)
{
    enum { LONGEST = 512 };
    static char path[3 * LONGEST];
    uint16_t wide[LONGEST] = {0};
    return K32GetModuleFileNameExW(GetCurrentProcess(), image, wide, LONGEST - 1) &&
                   prf_narrow(wide, path, sizeof path)
               ? path
               : NULL;
}

/* A library starts under the loader's lock. The program has to keep a module from being unloaded.
 */
static void *anchor_in(void *module, bool pins)
{
    enum { FROM_ADDRESS = 4 };
    if (pins && !GetModuleHandleExW(FROM_ADDRESS, module, &module))
        return NULL;
    const struct prf_anchored *const anchored = prf_anchored_in(module);
    void *const found = anchored ? *anchored->anchor : NULL;
    if (pins)
        FreeLibrary(module);
    return found;
}

void *prf_os_find_anchored(void)
{
    const int error = errno;
    struct prf_span list = {0};
    uint32_t needed = 4096;
    while (needed > list.size) {
        prf_release(&list);
        list = prf_allocate(needed);
        if (!list.data || !K32EnumProcessModules(GetCurrentProcess(), (void **)(void *)list.data,
                                                 needed, &needed))
            needed = 0;
    }
    const bool pins = prf_os_runs_in_main_program();
    void *found = NULL;
    for (size_t at = 0; !found && at < needed; at += sizeof(void *))
        found = anchor_in((void *)prf_load_address(list.data + at), pins);
    prf_release(&list);
    errno = error;
    return found;
}
