/* The process on Windows: its id, clock, host name and loaded modules. */
#include "os/windows/windows.h"

uint32_t prf_os_process_id(void)
{
    return GetCurrentProcessId();
}

/* Sleep waits for a tick of the system's clock, which as a rule comes every 15.6 ms. */
uint32_t prf_os_sleep(uint32_t microseconds)
{
    int64_t before = 0, after = 0, per_second = 1;
    QueryPerformanceFrequency(&per_second);
    QueryPerformanceCounter(&before);
    Sleep((microseconds + 999) / 1000);
    QueryPerformanceCounter(&after);
    return (uint32_t)prf_max(microseconds, (size_t)((after - before) * 1000000 / per_second));
}

uint64_t prf_os_random(void)
{
    static uint64_t last;
    int64_t now = 0;
    QueryPerformanceCounter(&now);
    last += (uint64_t)now + (uintptr_t)&now + 1;
    last = (last ^ last >> 29 ^ prf_os_process_id()) * UINT64_C(0x9E3779B97F4A7C15);
    return last >> 20;
}

void prf_os_host_name(char *name, size_t capacity)
{
    enum { ComputerNameDnsFullyQualified = 3 };
    uint16_t wide[256];
    uint32_t length = PRF_LENGTH(wide);
    if (!GetComputerNameExW(ComputerNameDnsFullyQualified, wide, &length) ||
        !prf_narrow(wide, name, capacity))
        *name = '\0';
}

static uint8_t (*is_shutting_down)(void);

/* Looked up at start-up: GetProcAddress may take the loader's lock, and deadlock during a save. */
__attribute__((constructor(0))) static void find_shutdown_test(void)
{
    const int error = errno;
    is_shutting_down = (uint8_t (*)(void))GetProcAddress(GetModuleHandleW(u"ntdll.dll"),
                                                         "RtlDllShutdownInProgress");
    errno = error;
}

bool prf_os_other_threads_are_gone(void)
{
    return is_shutting_down && is_shutting_down();
}

extern const uint8_t __ImageBase[];

bool prf_is_main_program(const void *image)
{
    return image == GetModuleHandleW(NULL);
}

bool prf_os_runs_in_main_program(void)
{
    return prf_is_main_program(__ImageBase);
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

/* A DLL starts under the loader's lock. The EXE does not, so it `pins` each module it reads. */
static void *shared_state_in(void *module, bool pins)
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
        found = shared_state_in((void *)prf_load_address(list.data + at), pins);
    prf_release(&list);
    errno = error;
    return found;
}
