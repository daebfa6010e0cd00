#include "os/posix.h"

#include <sys/mman.h>

static int map(int descriptor, uint64_t at, int flags, struct prf_span *memory)
{
    const long address =
        PRF_WIDE_CALL(mmap, memory->data, memory->size, PROT_READ | PROT_WRITE,
                      flags | (memory->data ? MAP_FIXED : 0), descriptor, (off_t)at);
    if (!prf_error_of(address))
        memory->data = (uint8_t *)address;
    return prf_error_of(address);
}

int prf_os_map(const struct prf_file *file, uint64_t at, struct prf_span *memory)
{
    return map(file->descriptor, at, MAP_SHARED, memory);
}

int prf_os_map_zeros(struct prf_span memory)
{
    return map(-1, 0, MAP_PRIVATE | MAP_ANON, &memory);
}
