#include "tool/run/link_line.h"

#include "tool/common/elf_file.h"
#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/run/defaults.h"
#include "tool/run/link_inputs.h"
#include "tool/run/per_thread.h"
#include "tool/run/plugin/name.h"
#include "tool/run/shims.h"
#include "tool/run/trial.h"

#include <stdlib.h>
#include <string.h>

#define START_UP "-u__llvm_profile_runtime"

struct link {
    const char *stock; /* clang names it in every instrumented link */
    const char *output;
    struct link_inputs inputs;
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
    struct link link = {.output = "a.out"};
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
        else if (starts_with(word, "--output="))
            link.output = word + strlen("--output=");
        else if (equal(word, "-L") && has_value)
            list_add(&link.inputs.folders, "%s", line->items[++i]);
        else if (starts_with(word, "-L"))
            list_add(&link.inputs.folders, "%s", word + 2);
        else if ((equal(word, "-plugin") || ends_with(word, "-dynamic-linker")) && has_value)
            i++;
        else if (*word != '-' || starts_with(word, "-l"))
            list_add(&link.inputs.names, "%s", word);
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
    for (size_t i = 0; i < link->inputs.names.count; i++)
        if (file_starts_like(link->inputs.names.items[i], has_elf_magic))
            return is_for_our_machine(link->inputs.names.items[i]);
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
    for (size_t i = 0; !found && i < 2 * link->inputs.folders.count; i++) {
        char *const path =
            text("%s/libc.%s", link->inputs.folders.items[i / 2], i % 2 ? "a" : "so");
        found = is_regular(path);
        other = found && is_glibc(path) != BUILT_FOR_GLIBC;
        free(path);
    }
    return other;
}

/* gcov's code calls the runtime itself, so clang does not ask for its start-up. */
static bool is_gcov(const struct link *link)
{
    return link->stock && !link->starts_runtime;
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
    const bool asked = instruments(current_mode());
    if (!link->stock && !(asked && !link->partial && has_instrumented_input(&link->inputs))) {
        if (!is_trial(link->output))
            tell_run(by_gcc ? SAW_GCC : SAW_PLAIN_BUILD);
        return LEAVE_ALONE;
    }
    const bool hosted = link->libc && link->has_start_files;
    if (!is_for_this_machine(link)) {
        /* For other systems, only the project's own flags instrument. */
        if (asked && link->stock &&
            (is_for_linux(link->stock) ? !hosted || !is_regular(link->stock)
                                       : !has_instrumented_input(&link->inputs)))
            return USE_NOTHING;
        if (link->stock)
            tell_run(KEPT_STOCK);
        return LEAVE_ALONE;
    }
    if (link->partial)
        return asked ? USE_NOTHING : USE_OURS;
    if (asked && (!hosted || is_trial(link->output)))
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
    tell_run(is_gcov(link) ? LINKED_GCOV : LINKED_OURS);
    return USE_OURS;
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

/* Before glibc 2.34, threads and dlsym are in libraries of their own, which the link may lack. */
static bool has_old_glibc(const struct link *link)
{
    bool found = false;
    for (size_t i = 0; !found && i < link->inputs.folders.count; i++) {
        char *const path = text("%s/libdl.so", link->inputs.folders.items[i]);
        found = is_regular(path);
        free(path);
    }
    return found;
}

/* The object for --per-thread has weak definitions, of which the first wins. So it comes before a
 * sanitizer's, and otherwise at `place`, after any archive with the program's own. */
static size_t place_for_threads(const struct list *line, const struct link *link, size_t place)
{
    if (!wants_per_thread() || list_has(line, "-shared") || list_has(line, "--shared") ||
        list_has(line, "-Bshareable") || has_old_glibc(link))
        return SIZE_MAX;
    for (size_t i = 0; i < place; i++)
        if (starts_with(base_name(line->items[i]), "libclang_rt."))
            return i;
    return place;
}

static void add_threads(struct list *edited, const struct list *line, bool by_gcc)
{
    bool optimises = false, has_option = false, has_loader = false;
    for (size_t i = 0; i < line->count; i++) {
        optimises |= !by_gcc && starts_with(line->items[i], "-plugin-opt=");
        /* "-static" would not tell, as it may be meant for one library. */
        has_loader |= equal(line->items[i], "-dynamic-linker") ||
                      starts_with(line->items[i], "--dynamic-linker");
        has_option |= strstr(line->items[i], SINK_OPTION) != NULL;
    }
    if (optimises && !has_option)
        list_add(edited, "-plugin-opt=" SINK_OPTION "=false");
    add_per_thread(edited, !has_loader, "", "");
}

/* Clang's linker wrapper writes "-l c" for "-lc". */
static void join_values(struct list *line)
{
    struct list joined = {0};
    for (char **next = line->items; *next; next++) {
        const bool is_split = next[1] && equal(*next, "-l");
        list_add(&joined, "%s%s", *next, is_split ? next[1] : "");
        next += is_split;
    }
    list_free(line);
    *line = joined;
}

struct link_edit edit_link_line(struct list *line, bool by_gcc, uint32_t clang)
{
    join_values(line);
    struct link link = read_link(line);
    const enum plan plan = choose_plan(&link, by_gcc);
    struct link_edit edit = {0};
    struct list *const edited = &edit.line;
    /* A link for rustc has them already. */
    if (plan == USE_OURS && !link.partial && !is_gcov(&link) && !has_defaults(line)) {
        edit.binary = link.output;
        edit.llvm_major = release_of_inputs(&link.inputs, clang);
    }
    /* Where stock would be: after the program's objects and libraries, and before libc. */
    size_t place = line->count;
    for (size_t i = 0; i < line->count; i++)
        if (link.stock ? is_stock(line->items[i]) : is_libc(line->items[i]))
            place = i;
    const size_t threads = edit.binary ? place_for_threads(line, &link, place) : SIZE_MAX;
    for (size_t i = 0; plan != LEAVE_ALONE && line->items && i <= line->count; i++) {
        const char *const word = line->items[i];
        if (i == threads)
            add_threads(edited, line, by_gcc);
        if (i == place && edit.binary)
            add_defaults(edited, line, "", "");
        if (i == place)
            add_runtime(edited, &link, plan);
        if (word && !is_stock(word) && (plan == USE_OURS || !equal(word, START_UP)) &&
            !(edit.binary && equal(word, "--build-id=none")))
            list_add(edited, "%s", word);
    }
    /* The project may have named libprofile itself, earlier than live mode can bear. */
    if (plan == USE_OURS && !link.partial)
        add_installed(edited, "libprofile/page_end.o");
    list_free(&link.inputs.folders);
    list_free(&link.inputs.names);
    return edit;
}
