/* Maps files on Windows. A function reads the counter bias once, so live counters must keep their
 * address, but MapViewOfFileEx needs that address free. A thread that counts while it is free
 * faults, waits in our exception handler, and tries again. */
#include "os/windows/windows.h"

enum { FILE_MAP_WRITE = 2 };

static uint32_t remaps; /* odd while an address is free */
static void *handler;

/* A view starts at a multiple of this, in memory and in its file. */
size_t prf_os_page_size(void)
{
    return 64 * 1024;
}

static int32_t wait_for_remap(struct exception_record **exception)
{
    enum { NOT_OURS = 0, TRY_AGAIN = -1, BY_EXECUTION = 8 };
    const uint32_t access_violation = 0xC0000005;
    const struct exception_record *const record = *exception;
    if (record->code != access_violation || record->parameters[0] == BY_EXECUTION)
        return NOT_OURS;
    const int error = errno;
    struct memory_information memory = {0};
    for (;; Sleep(0)) {
        const uint32_t before = PRF_LOAD(&remaps);
        VirtualQuery((const void *)record->parameters[1], &memory, sizeof memory);
        if (before % 2 == 0 && before == PRF_LOAD(&remaps))
            break;
    }
    errno = error;
    return memory.state == MEM_COMMIT && memory.protection == PAGE_READWRITE ? TRY_AGAIN : NOT_OURS;
}

static void remove_handler(void)
{
    if (handler)
        RemoveVectoredExceptionHandler(handler);
}

/* atexit runs handlers in reverse order, so this one runs after the last save. A fault handler that
 * stayed would point into an unloaded DLL. */
__attribute__((constructor(0))) static void register_cleanup(void)
{
    atexit(remove_handler);
}

/* Puts a view of `mapping` in the place of `memory`, or failing that, zeros. */
static int replace(struct prf_span memory, void *mapping, uint64_t at)
{
    if (!handler && !(handler = AddVectoredExceptionHandler(true, wait_for_remap)))
        return ENOMEM;
    PRF_ADD(&remaps, 1);
    prf_release(&(struct prf_span){memory.data, memory.size});
    int error = 0;
    if (mapping)
        error = prf_error_unless(MapViewOfFileEx(mapping, FILE_MAP_WRITE, (uint32_t)(at >> 32),
                                                 (uint32_t)at, memory.size, memory.data) != NULL);
    if ((error || !mapping) &&
        !VirtualAlloc(memory.data, memory.size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE))
        error = errno;
    PRF_ADD(&remaps, 1);
    return error;
}

/* Another machine would see stores to a view late, whatever the locks say. */
static bool is_remote(const struct prf_file *file)
{
    uint32_t protocol[29];
    return GetFileInformationByHandleEx(prf_handle(file), FileRemoteProtocolInfo, protocol,
                                        sizeof protocol);
}

int prf_os_map(const struct prf_file *file, uint64_t at, struct prf_span *memory)
{
    if (!memory->data && is_remote(file))
        return ENODEV;
    void *const mapping = CreateFileMappingW(prf_handle(file), NULL, PAGE_READWRITE, 0, 0, NULL);
    if (!mapping)
        return errno;
    /* Map it elsewhere first, so that a failure comes while the counters are still in place. */
    struct prf_span view = {MapViewOfFileEx(mapping, FILE_MAP_WRITE, (uint32_t)(at >> 32),
                                            (uint32_t)at, memory->size, NULL),
                            memory->size};
    int error = prf_error_unless(view.data != NULL);
    if (!error && memory->data) {
        prf_release(&view);
        error = replace(*memory, mapping, at);
    } else if (!error) {
        *memory = view;
    }
    CloseHandle(mapping);
    return error;
}

/* Not PRF_LOCKS_BAR_WRITES, since our locks lie past all data. */
unsigned prf_os_file_system_flags(const struct prf_file *file)
{
    (void)file;
    return PRF_MAPPINGS_BAR_CUTS;
}

int prf_os_map_zeros(struct prf_span memory)
{
    return replace(memory, NULL, 0);
}

const char *prf_os_live_obstacle(void)
{
    return "an EXE or DLL has no counter bias (build each with -fprofile-continuous, which for "
           "clang-cl is /clang:-fprofile-continuous, or with -mllvm -runtime-counter-relocation)";
}
