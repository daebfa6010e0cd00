#include "tool/run/link_line.h"

#include "tool/common/elf_file.h"
#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/run/shims.h"

#include <stdlib.h>
#include <string.h>

#define START_UP "-u__llvm_profile_runtime"

struct link {
    const char *stock; /* clang names it in every instrumented link */
    const char *output;
    struct list folders, inputs; /* an input is a path, or -lNAME */
    const char *libc;
    bool libc_follows_stock, partial, has_start_files, starts_runtime;
};

static bool is_stock(const char *word)
{
    const char *const name = base_name(word);
    return (starts_with(name, "libclang_rt.profile") && ends_with(name, ".a")) ||
           (starts_with(name, "clang_rt.profile") && ends_with(name, ".lib"));
}

static bool is_libc(const char *word)
{
    const char *const name = base_name(word);
    return equal(word, "-lc") || equal(name, "libc.a") || starts_with(name, "libc.so");
}

static struct link read_link(const struct list *line)
{
    struct link link = {.output = ""};
    for (size_t i = 0; i < line->count; i++) {
        const char *const word = line->items[i];
        const bool has_value = i + 1 < line->count;
        link.partial |= equal(word, "-r") || equal(word, "--relocatable");
        link.starts_runtime |= equal(word, START_UP);
        if (is_libc(word)) {
            link.libc = word;
            link.libc_follows_stock = link.stock != NULL;
        }
        link.has_start_files |= strstr(base_name(word), "crtbegin") != NULL;
        if (is_stock(word))
            link.stock = word;
        else if (equal(word, "-o") && has_value)
            link.output = line->items[++i];
        else if (equal(word, "-L") && has_value)
            list_add(&link.folders, "%s", line->items[++i]);
        else if (starts_with(word, "-L"))
            list_add(&link.folders, "%s", word + 2);
        else if ((equal(word, "-plugin") || ends_with(word, "-dynamic-linker")) && has_value)
            i++;
        else if (*word != '-' || starts_with(word, "-l"))
            list_add(&link.inputs, "%s", word);
    }
    return link;
}

static bool is_for_linux(const char *stock)
{
    return strstr(stock, "linux") && ends_with(stock, ".a");
}

/* Our archive was built for the same kind of machine as this program. */
static bool is_for_this_machine(const struct link *link)
{
    if (link->stock && (!is_for_linux(link->stock) || strstr(base_name(link->stock), "android")))
        return false;
    for (size_t i = 0; i < link->inputs.count; i++)
        if (file_starts_like(link->inputs.items[i], has_elf_magic))
            return is_for_our_machine(link->inputs.items[i]);
    return true;
}

#ifdef __GLIBC__
#define BUILT_FOR_GLIBC true
#else
#define BUILT_FOR_GLIBC false
#endif

/* glibc's linker script and shared object have the first name, and its archive the second. */
static bool is_glibc(const char *path)
{
    struct prf_span bytes;
    const bool found = !map_file(path, &bytes) && (span_contains(bytes, "libc.so.6") ||
                                                   span_contains(bytes, "gnu_get_libc_version"));
    unmap_file(bytes);
    return found;
}

/* Our archive serves only the kind of libc that it was built for. */
static bool has_other_libc(const struct link *link)
{
    if (!equal(link->libc, "-lc"))
        return is_regular(link->libc) && is_glibc(link->libc) != BUILT_FOR_GLIBC;
    bool found = false, other = false;
    for (size_t i = 0; !found && i < 2 * link->folders.count; i++) {
        char *const path = text("%s/libc.%s", link->folders.items[i / 2], i % 2 ? "a" : "so");
        found = is_regular(path);
        other = found && is_glibc(path) != BUILT_FOR_GLIBC;
        free(path);
    }
    return other;
}

/* An object or archive that is instrumented names the counter section, as ELF or COFF does. */
static bool holds_counters(const char *path)
{
    struct prf_span bytes;
    struct elf elf;
    if (!is_regular(path) || map_file(path, &bytes))
        return false;
    const bool is_shared = !elf_open(&elf, bytes) && elf_is_linked(&elf);
    const bool found =
        !is_shared && (span_contains(bytes, "__llvm_prf_cnts") || span_contains(bytes, ".lprfc$M"));
    unmap_file(bytes);
    return found;
}

static bool has_thin_magic(struct prf_span start)
{
    return span_contains(start, "!<thin>\n");
}

/* A thin archive has only its members' paths, each on a line that ends in a slash. */
static bool has_counters(const char *path)
{
    struct buffer archive = {0};
    if (!file_starts_like(path, has_thin_magic) || read_file(path, &archive))
        return holds_counters(path);
    char *const folder = folder_of(path);
    const char *line = (const char *)archive.data, *const end = line + archive.size;
    bool found = false;
    for (const char *next; !found && (next = memchr(line, '\n', (size_t)(end - line)));
         line = next + 1) {
        if (next == line || next[-1] != '/')
            continue;
        char *const member =
            text("%s/%.*s", *line == '/' ? "" : folder, (int)(next - line - 1), line);
        found = holds_counters(member);
        free(member);
    }
    free(folder);
    free(archive.data);
    return found;
}

static bool library_has_counters(const struct link *link, const char *name)
{
    bool found = false;
    for (size_t i = 0; !found && i < link->folders.count; i++) {
        char *const path = *name == ':' ? text("%s/%s", link->folders.items[i], name + 1)
                                        : text("%s/lib%s.a", link->folders.items[i], name);
        found = has_counters(path);
        free(path);
    }
    return found;
}

static bool has_instrumented_input(const struct link *link)
{
    for (size_t i = 0; i < link->inputs.count; i++) {
        const char *const input = link->inputs.items[i];
        if (starts_with(input, "-l") ? library_has_counters(link, input + 2) : has_counters(input))
            return true;
    }
    return false;
}

/* What configure, Meson and CMake run to try the compiler is no part of the project. */
static bool is_probe(const struct link *link)
{
    const char *const name = base_name(link->output);
    return equal(name, "conftest") || starts_with(name, "cmTC_") ||
           strstr(link->output, "meson-private/");
}

enum plan {
    LEAVE_ALONE,
    USE_OURS,
    /* These are for links that are instrumented only because `run` asked, and must still work. */
    USE_IDLE_HOOKS,
    USE_NOTHING
};

static enum plan choose_plan(const struct link *link, bool by_gcc)
{
    const bool asked = current_mode() != AS_IT_IS;
    if (!link->stock && !(asked && !link->partial && has_instrumented_input(link))) {
        if (!is_probe(link))
            tell_run(by_gcc ? SAW_GCC : SAW_PLAIN_BUILD);
        return LEAVE_ALONE;
    }
    const bool hosted = link->libc && link->has_start_files;
    if (!is_for_this_machine(link)) {
        /* For other systems, only the project's own flags instrument. */
        if (asked && link->stock &&
            (is_for_linux(link->stock) ? !hosted || !is_regular(link->stock)
                                       : !has_instrumented_input(link)))
            return USE_NOTHING;
        if (link->stock)
            tell_run(KEPT_STOCK);
        return LEAVE_ALONE;
    }
    if (link->partial)
        return asked ? USE_NOTHING : USE_OURS;
    if (asked && (!hosted || is_probe(link)))
        return USE_IDLE_HOOKS;
    const bool other_libc = hosted && has_other_libc(link);
    /* Stock is in a folder that names the libc, if it was built for musl. */
    if (other_libc && asked &&
        !(link->stock && strstr(link->stock, "musl") && is_regular(link->stock))) {
        tell_run(SAW_OTHER_LIBC);
        return USE_IDLE_HOOKS;
    }
    if (!hosted || other_libc) {
        tell_run(KEPT_STOCK);
        return LEAVE_ALONE;
    }
    /* gcov's code calls the runtime itself, so clang does not ask for its start-up. */
    tell_run(link->stock && !link->starts_runtime ? LINKED_GCOV : LINKED_OURS);
    return USE_OURS;
}

static void add_installed(struct list *line, const char *name)
{
    char *const path = installed_path(name);
    list_add(line, "%s", path);
    free(path);
}

static void add_runtime(struct list *edited, const struct link *link, enum plan plan)
{
    if (plan == USE_IDLE_HOOKS)
        add_installed(edited, "libprofile/idle_hooks.o");
    /* The program may use gcov, or make calls of its own. */
    if (plan != USE_NOTHING)
        add_installed(edited, "libprofile.a");
    if (plan == USE_OURS && !link->stock)
        list_add(edited, START_UP);
    /* libtool names libc itself for C++, too early to supply the runtime's atexit. */
    if (plan != USE_NOTHING && link->stock && link->libc && !link->libc_follows_stock)
        list_add(edited, "%s", link->libc);
}

bool edit_link_line(const struct list *line, bool by_gcc, struct list *edited)
{
    struct link link = read_link(line);
    const enum plan plan = choose_plan(&link, by_gcc);
    /* Where stock would be: after the program's objects and libraries, and before libc. */
    size_t place = line->count;
    for (size_t i = 0; i < line->count; i++)
        if (link.stock ? is_stock(line->items[i]) : is_libc(line->items[i]))
            place = i;
    for (size_t i = 0; plan != LEAVE_ALONE && i <= line->count; i++) {
        const char *const word = line->items[i];
        if (i == place)
            add_runtime(edited, &link, plan);
        if (word && !is_stock(word) && (plan == USE_OURS || !equal(word, START_UP)))
            list_add(edited, "%s", word);
    }
    /* The project may have named libprofile itself, earlier than live mode can bear. */
    if (plan == USE_OURS && !link.partial)
        add_installed(edited, "libprofile/page_end.o");
    list_free(&link.folders);
    list_free(&link.inputs);
    return plan != LEAVE_ALONE;
}
