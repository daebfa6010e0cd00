/* Fork handlers, and the environment that child processes inherit. */
#include "os/posix/posix.h"

#include <pthread.h>
#include <stdlib.h>

extern char **environ;
extern void *__dso_handle __attribute__((visibility("hidden")));

void prf_os_call_around_fork(void (*before)(void), void (*parent)(void), void (*child)(void))
{
#ifdef __GLIBC__
    /* Older versions have pthread_atfork only in libpthread. */
    extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
    __register_atfork(before, parent, child, __dso_handle);
#else
    pthread_atfork(before, parent, child);
#endif
}

/* LeakSanitizer scans no mapping of ours, and would report a string that the program later gives to
 * putenv. */
static void show_to_leak_checker(struct prf_span memory)
{
#ifdef __linux__
    extern void __lsan_register_root_region(const void *begin, size_t size) __attribute__((weak));
    if (__lsan_register_root_region)
        __lsan_register_root_region(memory.data, memory.size);
#else
    (void)memory;
#endif
}

/* Programs mock setenv and malloc, so the initial environ is replaced by a copy that is never
 * released. Any other list needs setenv: its owner may free it and its strings, as perl does. */
bool prf_os_add_variable(const char *name, const char *entry, bool use_setenv)
{
    char **old = PRF_LOAD(&environ);
    if (use_setenv || !old || !prf_is_first_environment(old))
        return !setenv(name, name, 1);

    size_t count = 0;
    while (old[count])
        count++;
    const size_t list_size = (count + 2) * sizeof *old, entry_size = prf_length(entry) + 1;
    /* A library's static memory would go at dlclose. */
    const size_t least = prf_os_runs_in_main_program() ? 0 : PRF_OWN_MAPPING;
    struct prf_span memory = prf_allocate(prf_max(list_size + entry_size, least));
    if (!memory.data)
        return false;
    char **const list = (char **)(void *)memory.data;
    prf_copy(memory.data, (const void *)old, count * sizeof *old);
    prf_copy(list[count] = (char *)memory.data + list_size, entry, entry_size);
    prf_unpoison(memory.data, memory.size);
    if (PRF_SWAP_IF(&environ, &old, list)) {
        show_to_leak_checker(memory);
        return true;
    }
    prf_release(&memory);
    return !setenv(name, name, 1);
}
