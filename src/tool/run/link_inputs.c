#include "tool/run/link_inputs.h"

#include "tool/common/elf_file.h"
#include "tool/common/files.h"

#include <stdlib.h>
#include <string.h>

static bool has_thin_magic(struct prf_span start)
{
    return span_contains(start, "!<thin>\n");
}

/* A thin archive has only its members' paths, each on a line that ends in a slash. */
static void add_file(struct list *files, const char *path)
{
    struct buffer archive = {0};
    if (!file_starts_like(path, has_thin_magic) || read_file(path, &archive)) {
        if (is_regular(path))
            list_add(files, "%s", path);
        return;
    }
    char *const folder = folder_of(path);
    const char *line = (const char *)archive.data, *const end = line + archive.size;
    for (const char *next; (next = memchr(line, '\n', (size_t)(end - line))); line = next + 1)
        if (next != line && next[-1] == '/')
            list_add(files, "%s/%.*s", *line == '/' ? "" : folder, (int)(next - line - 1), line);
    free(folder);
    free(archive.data);
}

static void add_library(struct list *files, const struct list *folders, const char *name)
{
    const size_t before = files->count;
    for (size_t i = 0; files->count == before && i < folders->count; i++) {
        char *const path = *name == ':' ? text("%s/%s", folders->items[i], name + 1)
                                        : text("%s/lib%s.a", folders->items[i], name);
        add_file(files, path);
        free(path);
    }
}

static struct list list_files(const struct link_inputs *inputs)
{
    struct list files = {0};
    for (size_t i = 0; i < inputs->names.count; i++)
        if (starts_with(inputs->names.items[i], "-l"))
            add_library(&files, &inputs->folders, inputs->names.items[i] + 2);
        else
            add_file(&files, inputs->names.items[i]);
    return files;
}

/* Empty unless it is an object or archive that names the counter section, as ELF or COFF does. */
static struct prf_span map_if_instrumented(const char *path)
{
    struct prf_span bytes;
    struct elf elf;
    if (map_file(path, &bytes))
        return bytes;
    const bool is_shared = !elf_open(&elf, bytes) && elf_is_linked(&elf);
    if (!is_shared && (span_contains(bytes, "__llvm_prf_cnts") || span_contains(bytes, ".lprfc$M")))
        return bytes;
    unmap_file(bytes);
    return (struct prf_span){0};
}

bool has_instrumented_input(const struct link_inputs *inputs)
{
    struct list files = list_files(inputs);
    bool found = false;
    for (size_t i = 0; !found && i < files.count; i++) {
        const struct prf_span bytes = map_if_instrumented(files.items[i]);
        found = bytes.size;
        unmap_file(bytes);
    }
    list_free(&files);
    return found;
}

uint32_t take_clang_release(struct prf_span *bytes)
{
    static const char mark[] = "clang version ";
    uint32_t release = 0;
    for (const uint8_t *at; !release && bytes->size &&
                            (at = memmem(bytes->data, bytes->size, mark, sizeof mark - 1));) {
        char digits[4] = {0};
        *bytes = prf_span_from(*bytes, (size_t)(at - bytes->data) + sizeof mark - 1);
        prf_copy(digits, bytes->data, prf_min(bytes->size, sizeof digits - 1));
        release = (uint32_t)strtoul(digits, NULL, 10);
    }
    return release;
}

uint32_t release_of_inputs(const struct link_inputs *inputs, uint32_t presumed)
{
    struct list files = list_files(inputs);
    uint32_t named = 0;
    bool agree = true;
    for (size_t i = 0; agree && i < files.count; i++) {
        const struct prf_span bytes = map_if_instrumented(files.items[i]);
        struct prf_span rest = bytes;
        agree = !span_contains(bytes, "rustc version ");
        for (uint32_t release; (release = take_clang_release(&rest)); named = release)
            agree &= !named || named == release;
        unmap_file(bytes);
    }
    list_free(&files);
    return !agree ? 0 : named ? named : presumed;
}
