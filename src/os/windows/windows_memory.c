/* Memory and PE headers: all that a program with only buffer calls needs from Windows. The last
 * error is preserved, since a value hook may run between a call and its GetLastError. */
#include "os/windows/windows.h"
#include "support/abi.h"

/* Live mode frees a block for a moment to map a file there. Other threads allocate from the bottom
 * up, so a block that can be mapped over comes from the top, where they will not take it. */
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

/* At exit, Windows ends all other threads before it unloads a library. */
bool prf_is_only_thread(void)
{
    return true;
}

/* Offsets in the headers of a 64-bit image, and sizes of their entries. */
enum {
    PE_HEADER_AT = 0x3C,
    SECTION_COUNT = 6,
    OPTIONAL_HEADER_SIZE = 20,
    OPTIONAL_HEADER = 24,
    DEBUG_DIRECTORY = OPTIONAL_HEADER + 112 + 6 * 8,
    SECTION_ADDRESS = 12,
    SECTION_ENTRY = 40,
    DEBUG_TYPE = 12,
    DEBUG_SIZE = 16,
    DEBUG_ADDRESS = 20,
    DEBUG_ENTRY = 28
};

static const uint8_t *header_of(const uint8_t *image)
{
    return image + prf_load_u32(image + PE_HEADER_AT);
}

/* The build id is the CodeView GUID, by which a debugger finds the image's symbols. */
struct prf_span prf_build_id(const void *image)
{
    enum { CODEVIEW = 2, TAG_SIZE = 4, ID_SIZE = 16 };
    const uint8_t *const base = image, *const directory = header_of(base) + DEBUG_DIRECTORY;
    const uint8_t *entry = base + prf_load_u32(directory);
    for (size_t left = prf_load_u32(directory + 4) / DEBUG_ENTRY; left;
         left--, entry += DEBUG_ENTRY) {
        const uint8_t *const data = base + prf_load_u32(entry + DEBUG_ADDRESS);
        if (prf_load_u32(entry + DEBUG_TYPE) == CODEVIEW &&
            prf_load_u32(entry + DEBUG_SIZE) >= TAG_SIZE + ID_SIZE &&
            __builtin_memcmp(data, "RSDS", TAG_SIZE) == 0 &&
            (prf_load_u64(data + TAG_SIZE) || prf_load_u64(data + TAG_SIZE + 8)))
            return (struct prf_span){(uint8_t *)(uintptr_t)data + TAG_SIZE, ID_SIZE};
    }
    return (struct prf_span){0};
}

const struct prf_anchored *prf_anchored_in(const void *image)
{
    _Static_assert(sizeof PRF_ANCHOR_PE_SECTION == 8, "fills a section's name");
    const uint8_t *const header = header_of(image);
    const uint8_t *entry = header + OPTIONAL_HEADER + prf_load_u16(header + OPTIONAL_HEADER_SIZE);
    for (size_t left = prf_load_u16(header + SECTION_COUNT); left; left--, entry += SECTION_ENTRY) {
        if (__builtin_memcmp(entry, PRF_ANCHOR_PE_SECTION, sizeof PRF_ANCHOR_PE_SECTION) != 0)
            continue;
        /* An incremental link may put zeros first. */
        const uintptr_t *word =
            (const void *)((const uint8_t *)image + prf_load_u32(entry + SECTION_ADDRESS));
        while (!*word)
            word++;
        return (const void *)word;
    }
    return NULL;
}
