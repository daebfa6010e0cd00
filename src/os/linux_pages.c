/* The kernel knows which pages of a private mapping were ever written to. The others still hold
 * what the binary's file holds, and need not be read. */
#include "os/posix.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRESENT (UINT64_C(1) << 63)
#define SWAPPED (UINT64_C(1) << 62)
#define FROM_FILE (UINT64_C(1) << 61)

/* A shared page can be absent here and yet hold counts. Lines read "begin-end rwxp ...". */
static bool is_private(struct prf_span section, struct prf_span scratch)
{
    enum { READ_SIZE = 1024 };
    struct prf_file maps;
    if (prf_os_open("/proc/self/maps", PRF_OPEN_TO_READ, &maps))
        return false;
    uintptr_t covered = (uintptr_t)section.data;
    const uintptr_t end = covered + section.size;
    char line[48];
    size_t length = 0;
    bool shared = false;
    for (ssize_t size;
         covered < end && !shared && (size = read(maps.descriptor, scratch.data, READ_SIZE)) > 0;) {
        for (size_t i = 0; i < (size_t)size && covered < end; i++) {
            if (scratch.data[i] != '\n') {
                if (length < sizeof line - 1)
                    line[length++] = (char)scratch.data[i];
                continue;
            }
            line[length] = '\0';
            length = 0;
            char *rest = line;
            const uintptr_t first = strtoul(rest, &rest, 16);
            const uintptr_t last = *rest ? strtoul(rest + 1, &rest, 16) : 0;
            if (first <= covered && covered < last) {
                shared |= strlen(rest) < 5 || rest[4] != 'p';
                covered = last;
            }
        }
    }
    prf_os_close(&maps);
    return covered >= end && !shared;
}

/* An emulator's or a sandbox's map may describe other memory, or nothing. */
static bool shows_as_written(const struct prf_file *map, const void *address, size_t page_size)
{
    uint64_t entry = 0;
    return !prf_os_read(map, (uintptr_t)address / page_size * sizeof entry, &entry, sizeof entry) &&
           (entry & (PRESENT | FROM_FILE)) == PRESENT;
}

bool prf_os_find_written(struct prf_span section, const void *written, struct prf_span scratch,
                         prf_range_visitor *visit, void *context)
{
    struct prf_file map;
    if (!is_private(section, scratch) || prf_os_open("/proc/self/pagemap", PRF_OPEN_TO_READ, &map))
        return false;
    const size_t page_size = prf_os_page_size();
    const uintptr_t begin = (uintptr_t)section.data, end = begin + section.size;
    const size_t batch = prf_min(scratch.size, 4096) / sizeof(uint64_t);
    bool known =
        shows_as_written(&map, written, page_size) && shows_as_written(&map, &map, page_size);
    for (uintptr_t page = begin / page_size; known && page * page_size < end;) {
        const size_t count = prf_min(batch, (end - 1) / page_size + 1 - page);
        known = !prf_os_read(&map, (uint64_t)page * sizeof(uint64_t), scratch.data,
                             count * sizeof(uint64_t));
        for (size_t i = 0; known && i < count; i++, page++) {
            const uint64_t entry = prf_load_u64(scratch.data + i * sizeof(uint64_t));
            if (!(entry & SWAPPED) && (entry & (PRESENT | FROM_FILE)) != PRESENT)
                continue;
            const uintptr_t first = prf_max(page * page_size, begin);
            visit(context, first - begin, prf_min((page + 1) * page_size, end) - first);
        }
    }
    prf_os_close(&map);
    return known;
}
