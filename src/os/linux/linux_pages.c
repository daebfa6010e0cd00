/* Asks /proc/self/pagemap which pages of a section were ever written to. The others still hold what
 * the binary's file holds, so a save need not read them. */
#include "os/posix/posix.h"

#define PRESENT (UINT64_C(1) << 63)
#define SWAPPED (UINT64_C(1) << 62)
#define FROM_FILE (UINT64_C(1) << 61)

struct mapping {
    uintptr_t begin, end;
    bool shared;
    struct prf_file_id file; /* its inode is zero if there is none */
};

/* Takes a number, and the character after it, off a line. */
static uint64_t take_number(const char **line, unsigned base)
{
    uint64_t number = 0;
    for (char digit; (digit = **line) >= '0' && digit != ':'; ++*line)
        number = number * base + (unsigned)(digit >= 'a' ? digit - 'a' + 10 : digit - '0');
    *line += **line != '\0';
    return number;
}

/* "begin-end rwxp offset major:minor inode ..." */
static struct mapping parse_mapping(const char *line)
{
    struct mapping mapping;
    mapping.begin = (uintptr_t)take_number(&line, 16);
    mapping.end = (uintptr_t)take_number(&line, 16);
    mapping.shared = line[3] != 'p';
    line += sizeof "rwxp";
    take_number(&line, 16);
    mapping.file.device = take_number(&line, 16) << 32;
    mapping.file.device |= take_number(&line, 16);
    mapping.file.inode = take_number(&line, 10);
    return mapping;
}

/* An unwritten page can hold counts if it is shared, or comes from a file other than the module's,
 * as when a program moves its data to huge pages. */
static bool is_as_loaded(struct prf_span section, uintptr_t image, struct prf_span scratch)
{
    enum { READ_SIZE = 1024 };
    struct prf_file maps;
    if (prf_os_open("/proc/self/maps", PRF_OPEN_TO_READ, &maps).error)
        return false;
    uintptr_t covered = (uintptr_t)section.data;
    const uintptr_t end = covered + section.size;
    struct prf_file_id binary = {0};
    char line[96] = "";
    size_t length = 0;
    bool replaced = false;
    for (size_t size;
         covered < end && !replaced && (size = prf_os_receive(&maps, scratch.data, READ_SIZE));) {
        for (size_t i = 0; i < size && covered < end; i++) {
            if (scratch.data[i] != '\n') {
                if (length < sizeof line - 1)
                    line[length++] = (char)scratch.data[i];
                continue;
            }
            line[length] = '\0';
            length = 0;
            const struct mapping mapping = parse_mapping(line);
            if (mapping.begin <= image && image < mapping.end)
                binary = mapping.file;
            if (mapping.begin <= covered && covered < mapping.end) {
                replaced |=
                    mapping.shared || (mapping.file.inode && !prf_same_file(mapping.file, binary));
                covered = mapping.end;
            }
        }
    }
    prf_os_close(&maps);
    return covered >= end && !replaced;
}

/* Tests pagemap on memory known to be written: under an emulator it may describe other memory. */
static bool shows_as_written(const struct prf_file *map, const void *address, size_t page_size)
{
    uint64_t entry = 0;
    return !prf_os_read(map, (uintptr_t)address / page_size * sizeof entry, &entry, sizeof entry) &&
           (entry & (PRESENT | FROM_FILE)) == PRESENT;
}

bool prf_find_written_pages(struct prf_span section, const void *image, const void *written,
                            struct prf_span scratch, prf_range_visitor *visit, void *context)
{
    struct prf_file map;
    if (!is_as_loaded(section, (uintptr_t)image, scratch) ||
        prf_os_open("/proc/self/pagemap", PRF_OPEN_TO_READ, &map).error)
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
