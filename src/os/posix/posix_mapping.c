#include "os/posix/posix.h"

#include <sys/mman.h>

/* Without MAP_FIXED, `place` is only a wish. */
static int map(int descriptor, uint64_t at, int flags, uintptr_t place, struct prf_span *memory)
{
    const long address = PRF_WIDE_CALL(mmap, (void *)place, memory->size, PROT_READ | PROT_WRITE,
                                       flags, descriptor, (off_t)at);
    if (!prf_error_of(address))
        memory->data = (uint8_t *)address;
    return prf_error_of(address);
}

/* The page cache holds a large file in blocks of many pages, and one fault maps a block. If the
 * block spans two page tables, each page takes a fault that costs as much. Overlayfs does not keep
 * mappings from that, and ext4 only those of a huge page or more. */
static int map_aligned(int descriptor, uint64_t at, struct prf_span *memory)
{
    enum { HAS_LARGE_BLOCKS = 256 * 1024 };
    struct prf_span first = *memory;
    const int error = map(descriptor, at, MAP_SHARED, 0, &first);
    const uintptr_t place = (uintptr_t)first.data, skew = (place - (uintptr_t)at) % PRF_HUGE_PAGE;
    if (error || first.size < HAS_LARGE_BLOCKS || !skew ||
        place % PRF_HUGE_PAGE + first.size <= PRF_HUGE_PAGE) {
        *memory = first;
        return error;
    }
    prf_release(&first);
    return map(descriptor, at, MAP_SHARED, place - skew, memory);
}

int prf_os_map(const struct prf_file *file, uint64_t at, struct prf_span *memory)
{
    return memory->data
               ? map(file->descriptor, at, MAP_SHARED | MAP_FIXED, (uintptr_t)memory->data, memory)
               : map_aligned(file->descriptor, at, memory);
}

int prf_os_map_zeros(struct prf_span memory)
{
    return map(-1, 0, MAP_PRIVATE | MAP_ANON | MAP_FIXED, (uintptr_t)memory.data, &memory);
}
