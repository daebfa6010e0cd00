/* Finds the loaded ELF modules, and reads section headers from their files. */
#include "os/linux/linux.h"
#include "os/posix/posix.h"
#include "support/abi.h"

#include <stdlib.h>

bool prf_os_runs_in_main_program(void)
{
    extern const uint8_t __ehdr_start[] __attribute__((weak, visibility("hidden")));
    return prf_is_main_program(__ehdr_start);
}

bool prf_os_program_keeps_variables(void)
{
    const ElfW(Phdr) *const segments = (const void *)PRF_AUXILIARY(AT_PHDR);
    const size_t count = PRF_AUXILIARY(AT_PHNUM);
    /* PT_PHDR comes before any PT_LOAD, so the bias is known in time. */
    uintptr_t bias = 0;
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type == PT_PHDR)
            bias = (uintptr_t)segments - segment->p_vaddr;
        const uintptr_t begin = bias + segment->p_vaddr;
        if ((uintptr_t)getenv - begin < segment->p_memsz ||
            (uintptr_t)setenv - begin < segment->p_memsz)
            return true;
    }
    return false;
}

/* The kernel puts the initial environ on the stack, just below the bytes of AT_RANDOM. */
bool prf_is_first_environment(char *const *list)
{
    enum { LARGEST_LIST = 1024 * 1024 };
    return PRF_AUXILIARY(AT_RANDOM) - (uintptr_t)list < LARGEST_LIST;
}

struct search {
    const ElfW(Phdr) * segments;
    const char *path;
};

static int find_path(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *const search = context;
    if (module->dlpi_phdr == search->segments)
        search->path = module->dlpi_name;
    return search->path != NULL;
}

const char *prf_os_module_path(const void *image)
{
    if (!image || prf_is_main_program(image))
        return (const char *)PRF_AUXILIARY(AT_EXECFN);
    /* From glibc 2.35 on, this finds a module without a walk over all the others. */
    extern int find_object(const void *address, void *result) __asm__("_dl_find_object")
        __attribute__((weak));
    struct {
        uint64_t flags;
        void *begin, *end;
        struct link_map *module;
        uint64_t rest[12];
    } found;
    if (find_object && !find_object(image, &found))
        return found.module->l_name;
    struct search search = {prf_elf_segments(image), NULL};
    dl_iterate_phdr(find_path, &search);
    return search.path;
}

/* Compares the ELF headers, since the file may have been replaced after it was loaded. */
static bool open_if_loaded(const char *path, const ElfW(Ehdr) * loaded, struct prf_file *file)
{
    ElfW(Ehdr) header;
    if (!path || prf_os_open(path, PRF_OPEN_TO_READ, file).error)
        return false;
    const bool same = !prf_os_read(file, 0, &header, sizeof header) &&
                      __builtin_memcmp(&header, loaded, sizeof header) == 0;
    if (!same)
        prf_os_close(file);
    return same;
}

/* Sections are listed only in the module's file. */
struct sections {
    struct prf_file file;
    uint64_t at;
    size_t count, names_index;
};

static bool read_sections(const struct sections *table, size_t index, size_t count, void *headers)
{
    return !prf_os_read(&table->file, table->at + index * sizeof(ElfW(Shdr)), headers,
                        count * sizeof(ElfW(Shdr)));
}

/* If e_shnum is zero, the counts are in the first section header, which is read into `first`. */
static bool open_sections(const ElfW(Ehdr) * header, struct sections *table, ElfW(Shdr) * first)
{
    if (!header || !header->e_shoff ||
        !(open_if_loaded(prf_os_module_path(header), header, &table->file) ||
          open_if_loaded("/proc/self/exe", header, &table->file)))
        return false;
    table->at = header->e_shoff;
    table->count = header->e_shnum;
    table->names_index = header->e_shstrndx;
    if (!table->count && read_sections(table, 0, 1, first)) {
        table->count = first->sh_size;
        table->names_index = table->names_index == SHN_XINDEX ? first->sh_link : table->names_index;
    }
    if (table->names_index >= table->count)
        prf_os_close(&table->file);
    return table->names_index < table->count;
}

static bool is_comment(const struct prf_file *file, uint64_t names_at, const ElfW(Shdr) * section)
{
    char name[sizeof ".comment"];
    return section->sh_type == SHT_PROGBITS && !(section->sh_flags & SHF_ALLOC) &&
           !prf_os_read(file, names_at + section->sh_name, name, sizeof name) &&
           __builtin_memcmp(name, ".comment", sizeof name) == 0;
}

/* Searches from the end, where linkers put .comment. `space` takes a batch of headers. */
static bool find_comment(const struct sections *table, struct prf_span space, ElfW(Shdr) * section)
{
    const size_t batch = space.size / sizeof *section;
    uint64_t names_at = 0;
    for (size_t end = table->count, count; (count = prf_min(end, batch)); end -= count) {
        if (!read_sections(table, end - count, count, space.data))
            return false;
        /* The header of the section names is as a rule in the first batch. */
        const size_t names_index = table->names_index - (end - count);
        if (!names_at && names_index < count)
            prf_copy(section, space.data + names_index * sizeof *section, sizeof *section);
        else if (!names_at && !read_sections(table, table->names_index, 1, section))
            return false;
        names_at = names_at ? names_at : section->sh_offset;
        for (size_t i = 0; i < count; i++) {
            prf_copy(section, space.data + i * sizeof *section, sizeof *section);
            if (is_comment(&table->file, names_at, section))
                return true;
        }
    }
    return false;
}

size_t prf_os_read_comment(const void *image, size_t at, struct prf_span buffer)
{
    struct sections table;
    ElfW(Shdr) section;
    if (!open_sections(image, &table, &section))
        return 0;
    const bool found = find_comment(&table, buffer, &section) && at < section.sh_size;
    size_t size = found ? prf_min(buffer.size, section.sh_size - at) : 0;
    if (size && prf_os_read(&table.file, section.sh_offset + at, buffer.data, size))
        size = 0;
    prf_os_close(&table.file);
    return size;
}

size_t prf_os_bytes_in_sections(const void *image, struct prf_span memory)
{
    struct sections table;
    ElfW(Shdr) section;
    if (!open_sections(image, &table, &section))
        return SIZE_MAX;
    size_t occupied = 0, index = 1;
    for (; index < table.count && read_sections(&table, index, 1, &section); index++)
        if (section.sh_flags & SHF_ALLOC)
            occupied += prf_overlap(
                memory, (struct prf_span){(uint8_t *)(prf_elf_load_bias(image) + section.sh_addr),
                                          section.sh_size});
    prf_os_close(&table.file);
    return index == table.count ? occupied : SIZE_MAX;
}

static int read_shared_state(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    void **const found = context;
    const struct prf_span note =
        prf_elf_find_note(module->dlpi_phdr, module->dlpi_phnum, module->dlpi_addr,
                          PRF_ANCHOR_NOTE_OWNER, sizeof PRF_ANCHOR_NOTE_OWNER, PRF_ABI);
    if (note.size == sizeof(int32_t))
        *found = *(void **)((uintptr_t)note.data + (uintptr_t)(int32_t)prf_load_u32(note.data));
    return *found != NULL;
}

void *prf_os_find_anchored(void)
{
    void *found = NULL;
    dl_iterate_phdr(read_shared_state, (void *)&found);
    return found;
}

const char *prf_os_live_obstacle(void)
{
    return "the counters share a page with other data (name libprofile first on the link line "
           "too, or build with -mllvm -runtime-counter-relocation)";
}
