/* What concerns child processes: fork, and the environment that they inherit. */
#include "os/posix/posix.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

extern char **environ;
extern void *__dso_handle __attribute__((visibility("hidden")));

int prf_os_fork(void)
{
    return fork();
}

void prf_os_call_in_forked_child(void (*function)(void))
{
#ifdef __GLIBC__
    /* Older versions have pthread_atfork only in libpthread. */
    extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
    __register_atfork(NULL, NULL, function, __dso_handle);
#else
    pthread_atfork(NULL, NULL, function);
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

/* With RTLD_DEEPBIND, our environ may be an unused copy of the program's. Then only putenv can
 * help.
 */
static bool reaches_libc(const char *name, char *entry)
{
    if (getenv(name))
        return true;
    PRF_STORE(&environ, NULL);
    return !putenv(entry);
}

/* Programs replace setenv, putenv and malloc, and a string in a plugin goes at dlclose. So the list
 * and the new string go to a mapping that is never released. */
bool prf_os_add_variable(const char *name)
{
    size_t length = 0;
    while (name[length])
        length++;
    for (char **old = PRF_LOAD(&environ);;) {
        size_t count = 0;
        while (old && old[count])
            count++;
        const size_t list_size = (count + 2) * sizeof *old;
        struct prf_span memory = prf_allocate(prf_max(list_size + 2 * length + 2, PRF_OWN_MAPPING));
        if (!memory.data)
            return false;

        char **const list = (char **)(void *)memory.data;
        prf_copy_or_zero(memory.data, (const void *)old, count * sizeof *old);
        char *const entry = list[count] = (char *)memory.data + list_size;
        prf_copy(entry, name, length);
        entry[length] = '=';
        prf_copy(entry + length + 1, name, length);
        prf_unpoison(memory.data, memory.size);
        if (PRF_SWAP_IF(&environ, &old, list)) {
            show_to_leak_checker(memory);
            return old || reaches_libc(name, entry);
        }
        prf_release(&memory);
    }
}
