#include "tool/common/command.h"

#include "tool/binary/binary.h"
#include "tool/binary/inspect.h"
#include "tool/common/files.h"
#include "tool/common/libraries.h"
#include "tool/merge/foreign.h"
#include "tool/merge/raw_file.h"
#include "tool/threads/prove.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const struct syntax syntax = {
    "h", (const struct option[]){HELP_OPTION, {0}},
    "usage: libprofile check FILE...\n"
    "\n"
    "For an ELF binary and the libraries that it needs, without running it: which profile runtime\n"
    "each has, its raw version, which llvm-profdata reads that, and whether live mode will work.\n"
    "For a raw profile of any machine: its version, its modules, and any damage. A folder stands\n"
    "for the instrumented binaries and the profiles beneath it.\n"
    "\n"
    "Exits with 1, and gives the cure, if an instrumented module has the stock runtime or none,\n"
    "or if a file cannot be read or is damaged.\n"};

PRINTF(2) static void item(const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("  %s:%*s", label, (int)(sizeof "raw version" - strlen(label)), "");
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

static void print_versions(prf_version_set versions)
{
    const struct prf_format *format;
    for (uint32_t n = LIBPROFILE_OLDEST_RAW_VERSION; (format = prf_format_of(n)); n++) {
        if (!prf_set_has(versions, format))
            continue;
        char *const readers = readers_text(format);
        item("raw version", "%u, read by %s", n, readers);
        free(readers);
    }
}

static bool is_one(prf_version_set versions)
{
    return !(versions & (versions - 1));
}

static bool check_version(const struct inspection *found)
{
    if (!found->versions) {
        item("problem", "its objects have different raw versions, so it writes no usable profile");
        item("cure", "compile them all with one LLVM release, or move some to a shared library");
        return false;
    }
    print_versions(found->versions);
    if (!is_one(found->versions))
        item("note", "it is one of these: the file no longer says which compiler made it");
    return true;
}

static void print_live_mode(enum live_mode live)
{
    if (live == LIVE) {
        item("live mode", "yes");
        return;
    }
    item("live mode", "no: the counters share a page with other data, and are written at exit%s",
         live == LIVE_IF_RELOCATED ? " (unless it was compiled with counter relocation)" : "");
    item("note", "for live mode, link it under \"libprofile run\" or add "
                 "lib/libprofile/page_end.o to the end of its link line");
}

/* Says nothing of a binary that was not linked for it. */
static void print_per_thread(const char *path)
{
    struct prf_span bytes;
    struct elf elf;
    struct prf_proof proof;
    const uint8_t *const place =
        map_file(path, &bytes) || elf_open(&elf, bytes) ? NULL : find_proof(&elf);
    prf_copy_or_zero(&proof, place, sizeof proof);
    if (*proof.obstacle)
        item("per thread", "no: %.*s", (int)sizeof proof.obstacle, proof.obstacle);
    else if (place)
        item("per thread", "yes, at %ju increment%s; shared libraries stay atomic",
             (uintmax_t)proof.increments, plural((size_t)proof.increments));
    unmap_file(bytes);
}

static bool check_module(const char *path, const struct inspection *found)
{
    static const char *const kinds[] = {[NOT_INSTRUMENTED] = "not instrumented",
                                        [COUNTERS] = "instrumented, without a coverage mapping",
                                        [COVERAGE] = "instrumented for coverage",
                                        [GCOV] = "instrumented for gcov",
                                        [NO_SECTIONS] = "has no section table to tell more by"};
    static const char *const runtimes[] = {
        [NO_RUNTIME] = "none", [STOCK_RUNTIME] = "stock", [OUR_RUNTIME] = "libprofile"};
    printf("%s: %s\n", path, kinds[found->instrumentation]);
    if (found->instrumentation == NOT_INSTRUMENTED)
        return true;
    item("runtime", "%s", runtimes[found->runtime]);
    const bool has_version = !has_counters(found) || check_version(found);
    if (found->runtime == OUR_RUNTIME) {
        if (has_counters(found) && has_version)
            print_live_mode(found->live);
        print_per_thread(path);
        return has_version;
    }
    if (has_counters(found))
        item("live mode", "no");
    item("problem", "%s",
         found->runtime ? "it has the compiler's own runtime, libclang_rt.profile"
                        : "nothing in it writes its profile");
    item("cure", "link it again under \"libprofile run -- COMMAND\", or with \"-noprofilelib "
                 "-u __llvm_profile_runtime\" and libprofile.a after its objects");
    return false;
}

static bool refuse(const char *path, const char *fault, const char *cure)
{
    printf("%s: %s\n", path, fault);
    if (cure)
        item("cure", "%s", cure);
    return false;
}

static bool check_library(const char *path)
{
    struct inspection found;
    const char *const fault = inspect_file(path, &found);
    if (fault)
        return refuse(path, fault, "build it again");
    return found.instrumentation == NOT_INSTRUMENTED || check_module(path, &found);
}

/* `shown` has the real paths of the binaries so far. */
static bool check_binary(const char *path, const struct inspection *found, struct list *shown)
{
    if (!found->linked)
        return refuse(path, "is an ELF file, but not an executable or a shared library",
                      "check the binary that it is linked into");
    char *const real = realpath(path, NULL);
    list_add(shown, "%s", real ? real : path);
    free(real);

    struct list libraries = {0}, missing = {0};
    bool sound = check_module(path, found);
    find_libraries(path, &libraries, &missing);
    for (size_t i = 0; i < missing.count; i++)
        item("note", "it needs %s, which was not found and not checked; set LD_LIBRARY_PATH",
             missing.items[i]);
    for (size_t i = 0; i < libraries.count; i++)
        if (!list_has(shown, libraries.items[i])) {
            list_add(shown, "%s", libraries.items[i]);
            sound &= check_library(libraries.items[i]);
        }
    list_free(&libraries);
    list_free(&missing);
    return sound;
}

static const char damage_cure[] =
    "remove it and run the program again; \"libprofile merge\" and \"report\" skip such files";

struct module {
    struct identity identity;
    size_t functions; /* the most that one of its profiles has */
};

static void print_module(const struct module *module)
{
    const struct prf_span build_id = module->identity.build_id;
    char id[2 * 32 + 1] = "none";
    for (size_t i = 0; i < prf_min(build_id.size, sizeof id / 2); i++)
        snprintf(id + 2 * i, 3, "%02x", build_id.data[i]);
    if (module->identity.counter_count)
        item("module", "its functions are listed in the binary, build id %s", id);
    else
        item("module", "%zu function%s, build id %s", module->functions, plural(module->functions),
             id);
}

/* Fills `modules`, and returns their number; or zero if the names of one are damaged. */
static size_t list_modules(const struct raw_file *file, struct module *modules)
{
    size_t count = 0;
    for (const struct prf_profile *next = file->profiles; next < file->profiles + file->count;
         next++) {
        const struct identity identity = identity_of(next);
        size_t place = 0;
        while (place < count && !same_identity(&modules[place].identity, &identity))
            place++;
        if (!names_are_sound(next, place < count ? &modules[place].identity : NULL) ||
            !names_are_complete(next))
            return 0;
        count += place == count;
        modules[place] =
            (struct module){identity, prf_max(modules[place].functions, next->records.count)};
    }
    return count;
}

static bool print_profiles(const char *path, const struct raw_file *file, struct module *modules)
{
    const size_t count = list_modules(file, modules);
    if (!count)
        return refuse(path, "is damaged, in its function names", damage_cure);
    prf_version_set versions = 0;
    uint64_t variant = 0;
    const uint64_t magic = magic_of(&file->profiles[0]);
    bool one_machine = true;
    for (size_t i = 0; i < file->count; i++) {
        versions |= UINT32_C(1) << file->profiles[i].layout.format->version;
        variant |= prf_layout_variant(&file->profiles[i].layout);
        one_machine &= magic_of(&file->profiles[i]) == magic;
    }
    printf("%s: %zu %s profile%s of %zu module%s\n", path, file->count, variant_text(variant),
           plural(file->count), count, plural(count));
    print_versions(versions);
    if (one_machine && magic != PRF_MAGIC)
        item("machine", "%s", machine_text(magic));
    for (size_t i = 0; i < count; i++)
        print_module(&modules[i]);
    if (is_one(versions) && one_machine)
        return true;
    item("problem", "no llvm-profdata reads a file that mixes %s",
         one_machine ? "raw versions" : "pointer widths or byte orders");
    item("cure", "\"libprofile merge\" gives it one %s", one_machine ? "version" : "of each");
    return false;
}

static bool check_profile(const char *path, struct prf_span bytes)
{
    struct raw_file file = raw_file_parse(bytes);
    struct module *const modules = allocate(file.count, sizeof *modules);
    const bool sound = file.fault
                           ? refuse(path, file.fault, file.only_for_llvm ? NULL : damage_cure)
                           : print_profiles(path, &file, modules);
    free(modules);
    raw_file_free(&file);
    return sound;
}

static bool check_data(const char *path)
{
    struct buffer contents = {0};
    const char *const error = read_file_if(path, has_profile_magic, &contents);
    const struct prf_span bytes = buffer_span(&contents);
    bool sound = false;
    if (error)
        refuse(path, error, NULL);
    else if (ends_with(path, ".profraw") || has_profile_magic(bytes))
        sound = check_profile(path, bytes);
    else if (starts_with((const char *)bytes.data, "#!") && span_contains(bytes, "libtool"))
        refuse(path, "is libtool's wrapper script", "check the program in .libs/ beside it");
    else
        refuse(path, bytes.size ? "is neither an ELF binary nor a raw profile" : "is empty", NULL);
    free(contents.data);
    return sound;
}

static bool check_file(const char *path, bool named, struct list *shown)
{
    struct inspection found = {0};
    const char *const fault =
        file_starts_like(path, has_code_magic) ? inspect_file(path, &found) : NULL;
    if (found.other_format) {
        printf("%s: is a %s binary, and check reads only ELF binaries\n", path, found.other_format);
        item("note", "it does read the raw profiles that this one writes");
        return !named;
    }
    if (!file_starts_like(path, has_elf_magic))
        return check_data(path);
    return fault ? refuse(path, fault, "build it again") : check_binary(path, &found, shown);
}

static bool is_worth_checking(const char *path)
{
    return is_raw_file(path) || may_be_instrumented(path);
}

static bool check_folder(const char *folder, struct list *shown)
{
    struct list files = {0};
    bool sound = true;
    find_files(&files, folder, is_worth_checking);
    if (!files.count)
        printf("%s: holds no instrumented binary and no raw profile\n", folder);
    for (size_t i = 0; i < files.count; i++) {
        char *const real = realpath(files.items[i], NULL);
        if (!real || !list_has(shown, real))
            sound &= check_file(files.items[i], false, shown);
        free(real);
    }
    list_free(&files);
    return sound;
}

int check_command(int count, char **words)
{
    next_option(count, words, &syntax);
    if (optind == count)
        misused(&syntax, "name a binary or a profile");
    struct list shown = {0};
    bool sound = true;
    for (int i = optind; i < count; i++)
        sound &= is_folder(words[i]) ? check_folder(words[i], &shown)
                                     : check_file(words[i], true, &shown);
    list_free(&shown);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
