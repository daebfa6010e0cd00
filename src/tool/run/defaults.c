#include "tool/run/defaults.h"

#include "tool/common/elf_file.h"
#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/run/linked/defaults.h"
#include "tool/run/shims.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OBJECT "libprofile/defaults.o"

bool has_defaults(const struct list *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (ends_with(words->items[i], "/" OBJECT))
            return true;
    return false;
}

static bool asks_for_build_id(const struct list *words)
{
    bool asks = false;
    for (size_t i = 0; i < words->count; i++)
        if (strstr(words->items[i], "--build-id"))
            asks = !strstr(words->items[i], "--build-id=none");
    return asks;
}

void add_installed(struct list *line, const char *name)
{
    char *const path = installed_path(name);
    list_add(line, "%s", path);
    free(path);
}

void add_defaults(struct list *words, const struct list *given, const char *to_driver,
                  const char *to_linker)
{
    char *const object = installed_path(OBJECT);
    list_add(words, "%s%s", to_driver, object);
    char *const spool = installed_path("libprofile/spool.o");
    list_add(words, "%s%s", to_driver, spool);
    free(spool);
    static const char *const variables[] = {"__llvm_profile_filename", "libprofile_llvm_major"};
    for (size_t i = 0; i < PRF_LENGTH(variables); i++) {
        list_add(words, "%s--wrap=%s", to_linker, variables[i]);
        /* The archive has the fallback, and for rustc it comes before the object. */
        list_add(words, "%s--undefined=%s", to_linker, variables[i]);
    }
    if (!asks_for_build_id(given))
        list_add(words, "%s--build-id=sha1", to_linker);
    free(object);
}

/* Zero if it has none. The mark may be among a program's constants too, as it is among ours. */
static off_t find_mark(const char *binary)
{
    struct prf_span bytes;
    struct elf elf;
    off_t place = 0;
    if (!is_regular(binary) || map_file(binary, &bytes))
        return 0;
    if (!elf_open(&elf, bytes)) {
        const struct prf_span data = elf_section(&elf, ".data").bytes;
        const struct prf_span part = data.size ? data : bytes;
        const uint8_t *const mark =
            memmem(part.data, part.size, PRF_DEFAULTS_MARK, sizeof PRF_DEFAULTS_MARK);
        place = mark ? mark - bytes.data : 0;
    }
    unmap_file(bytes);
    return place;
}

void write_into_binary(const char *binary, int64_t place, const void *data, size_t size)
{
    const int file = open(binary, O_WRONLY | O_CLOEXEC);
    if (file < 0 || pwrite(file, data, size, place) != (ssize_t)size || close(file))
        fail("cannot write %s: %s", binary, strerror(errno));
}

void fill_in_defaults(const char *binary, uint32_t llvm_major)
{
    const off_t place = find_mark(binary);
    if (!place)
        return;
    struct prf_link_defaults defaults = {.llvm_major = llvm_major};
    /* A profile name has no way to spell a percent sign. */
    const char *const folder = profile_folder();
    if (!strchr(folder, '%') && strlen(folder) < sizeof defaults.folder)
        prf_copy(defaults.folder, folder, strlen(folder));
    write_into_binary(binary, place, &defaults, sizeof defaults);
}
