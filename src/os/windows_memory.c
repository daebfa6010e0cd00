/* The core's needs. A value hook may come here amid the program's own calls of the system. */
#include "os/windows.h"

/* The system hands out addresses from the bottom up. Taking ours from the top keeps other threads
 * off them while windows_mapping.c has them vacant. Only whole views' worth can be mapped over. */
struct prf_span prf_allocate(size_t size)
{
    enum { MEM_TOP_DOWN = 0x100000, VIEW_UNIT = 64 * 1024 };
    const int error = errno;
    const uint32_t type = MEM_RESERVE | MEM_COMMIT | (size % VIEW_UNIT ? 0 : MEM_TOP_DOWN);
    uint8_t *const data = size ? VirtualAlloc(NULL, size, type, PAGE_READWRITE) : NULL;
    errno = error;
    return (struct prf_span){data, data ? size : 0};
}

void prf_release(struct prf_span *memory)
{
    const int error = errno;
    if (memory->data && !VirtualFree(memory->data, 0, MEM_RELEASE))
        UnmapViewOfFile(memory->data);
    *memory = (struct prf_span){0};
    errno = error;
}

void prf_hand_over(const void *data, size_t size)
{
    (void)data, (void)size;
}

/* At exit, Windows ends all other threads before it unloads a library. */
bool prf_is_only_thread(void)
{
    return true;
}
