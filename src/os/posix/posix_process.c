/* What a process can ask about itself: environment, host name, directory and error texts. */
#include "os/posix/posix.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

extern char **environ;

uint64_t prf_os_random(void)
{
    struct timespec now = {0};
    (void)PRF_UNLESS_SANDBOXED(PRF_WIDE_CALL(clock_gettime, CLOCK_MONOTONIC, &now));
    static uint64_t last;
    last += ((uint64_t)now.tv_sec << 30) + (uint64_t)now.tv_nsec + (uintptr_t)&now + 1;
    last = (last ^ last >> 29 ^ prf_os_process_id()) * UINT64_C(0x9E3779B97F4A7C15);
    return last >> 20;
}

void prf_os_host_name(char *name, size_t capacity)
{
    struct utsname system = {0};
    PRF_CALL(uname, &system);
    prf_fill(name, 0, capacity);
    prf_copy(name, system.nodename, prf_min(capacity - 1, sizeof system.nodename));
}

const char *prf_os_variable(const char *name)
{
    /* A library that was loaded with RTLD_DEEPBIND may see a copy of environ that was never set. */
    if (!environ)
        return getenv(name);
    for (char *const *entry = environ; *entry; entry++) {
        size_t size = 0;
        while (name[size] && (*entry)[size] == name[size])
            size++;
        if (!name[size] && (*entry)[size] == '=')
            return *entry + size + 1;
    }
    return NULL;
}

bool prf_os_has_variables(void)
{
    for (char *const *entry = environ; entry && *entry; entry++)
        for (const char *next = *entry; *next; next++)
            if (*next == '=')
                return true;
    return false;
}

const char *prf_os_error_text(int error)
{
#ifdef __GLIBC__
    /* glibc's strerror translates, which can call malloc. This came with glibc 2.32. */
    extern const char *untranslated(int) __asm__("strerrordesc_np") __attribute__((weak));
    if (untranslated && untranslated(error))
        return untranslated(error);
#elif defined(__wasi__)
    if (error == ENOTCAPABLE)
        return "It is not in a directory that the host has preopened";
#endif
    return strerror(error);
}

#ifndef __linux__
int prf_os_working_directory(char *path, size_t capacity)
{
    return getcwd(path, capacity) ? 0 : errno;
}

unsigned prf_os_file_system_flags(const struct prf_file *file)
{
    (void)file;
    return 0;
}

const char *prf_os_module_path(const void *image)
{
    (void)image;
    return NULL;
}
#endif
