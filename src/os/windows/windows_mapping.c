/* Views of files.
 *
 * A function reads the counter bias once, on entry, so live counters have to keep their address.
 * But a view can only go where nothing is. A thread that counts while the address is vacant
 * faults, waits in our handler, and tries again. */
#include "os/windows/windows.h"

enum { FILE_MAP_WRITE = 2 };

static uint32_t changes; /* odd while an address is vacant */
static void *handler;

/* A view starts at a multiple of this, in memory and in its file. */
size_t prf_os_page_size(void)
{
    return 64 * 1024;
}

static int32_t wait_out_change(struct exception_record **exception)
{
    enum { NOT_OURS = 0, TRY_AGAIN = -1, BY_EXECUTION = 8 };
    const uint32_t access_violation = 0xC0000005;
    const struct exception_record *const record = *exception;
    if (record->code != access_violation || record->parameters[0] == BY_EXECUTION)
        return NOT_OURS;
    const int error = errno;
    struct memory_information memory = {0};
    for (;; Sleep(0)) {
        const uint32_t before = PRF_LOAD(&changes);
        VirtualQuery((const void *)record->parameters[1], &memory, sizeof memory);
        if (before % 2 == 0 && before == PRF_LOAD(&changes))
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

/* The first to ask is the last to be called, after the module's last write. */
__attribute__((constructor(0))) static void expect_unloading(void)
{
    atexit(remove_handler);
}

/* Puts a view of `mapping` in the place of `memory`, or failing that, zeros. */
static int replace(struct prf_span memory, void *mapping, uint64_t at)
{
    if (!handler && !(handler = AddVectoredExceptionHandler(true, wait_out_change)))
        return ENOMEM;
    PRF_ADD(&changes, 1);
    prf_release(&(struct prf_span){memory.data, memory.size});
    int error = 0;
    if (mapping)
        error = prf_error_unless(MapViewOfFileEx(mapping, FILE_MAP_WRITE, (uint32_t)(at >> 32),
                                                 (uint32_t)at, memory.size, memory.data) != NULL);
    if ((error || !mapping) &&
        !VirtualAlloc(memory.data, memory.size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE))
        error = errno;
    PRF_ADD(&changes, 1);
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
    /* Whatever would make the view fail is met here, while the counters are still in place. */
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

/* Locks bar writes too, but windows_lock.c sees to that. */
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
