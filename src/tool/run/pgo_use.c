#include "tool/run/pgo_use.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/merge/raw_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAKE_ONE "\"libprofile report\" makes pgo.profdata from the profiles of \"run --pgo\"."

/* Raw and indexed profiles both have their flags in the second word. */
static bool is_of_pgo(struct prf_span start)
{
    return start.size >= 16 && prf_load_u64(start.data + 8) & LIBPROFILE_VARIANT_IR;
}

/* A raw profile's magic number has an "r" or "R" there, in either byte order. */
static bool is_indexed(struct prf_span start)
{
    return has_profile_magic(start) && start.data[6] == 'i';
}

/* Clang crashes on such a file. The fifth word leads to a table that starts with its length. */
static bool is_cut_short(const char *path)
{
    enum { TABLE_AT = 32, TABLE_HEADER = 16, WORD = 8 };
    struct prf_span bytes;
    bool cut = map_file(path, &bytes) || bytes.size < TABLE_AT + WORD;
    const uint64_t table = cut ? 0 : prf_load_u64(bytes.data + TABLE_AT);
    cut = cut || table > bytes.size - TABLE_HEADER ||
          prf_load_u64(bytes.data + table) > (bytes.size - TABLE_HEADER - table) / WORD;
    unmap_file(bytes);
    return cut;
}

/* Frees `words`. A compiler that fails for another reason is left for the build to find. */
static void try_compiler(struct list *words, const char *path)
{
    char *const answer = ask_program(words->items[0], words->items);
    const char *const complaint = strstr(answer, base_name(path));
    if (strstr(answer, "profile format version"))
        fail("%s is too new for %s. Make it again, with LLVM_PROFDATA set to the llvm-profdata of "
             "that compiler's LLVM release.",
             path, words->items[0]);
    if (complaint && (strstr(complaint, "profile data") || strstr(complaint, "truncated") ||
                      strstr(complaint, "malformed")))
        fail("%s cannot read %.*s", words->items[0], (int)strcspn(complaint, "\n"), complaint);
    free(answer);
    list_free(words);
}

void try_profile_on_rustc(const char *rustc, const char *path)
{
    struct list words = {0};
    list_add(&words, "%s", rustc);
    list_add(&words, "-Cprofile-use=%s", path);
    list_add_split(&words, "--crate-type=lib --crate-name=trial --emit=asm=- /dev/null", " ");
    try_compiler(&words, path);
}

/* `compiler` may have a launcher before it, and flags after it. */
static void try_profile_on_clang(const char *compiler, const char *path)
{
    struct list parts = {0}, words = {0};
    list_add_split(&parts, compiler, " \t");
    for (size_t i = 0; !words.count && i < parts.count; i++)
        if (strstr(base_name(parts.items[i]), "clang"))
            list_add(&words, "%s", parts.items[i]);
    list_free(&parts);
    if (!words.count)
        return;
    list_add(&words, "-fprofile-use=%s", path);
    list_add_split(&words, "-S -o - -x c /dev/null", " ");
    try_compiler(&words, path);
}

/* Only a compiler that is known to be used may refuse. Any other does at its first file. */
static void try_named_compilers(const char *path, char *const *command)
{
    const char *const program = base_name(command[0]);
    if (starts_with(program, "clang")) {
        try_profile_on_clang(command[0], path);
        return;
    }
    static const char *const names[] = {"CC", "CXX"};
    for (size_t i = 0; i < PRF_LENGTH(names); i++) {
        char *const setting = text("%s=", names[i]);
        const char *compiler = equal(program, "cargo") ? "" : variable(names[i]);
        for (char *const *word = command; *word; word++)
            if (strstr(*word, setting) || strstr(*word, "_COMPILER="))
                compiler = starts_with(*word, setting) ? *word + strlen(setting) : "";
        try_profile_on_clang(compiler, path);
        free(setting);
    }
}

char *check_profile_to_use(const char *path, char *const *command)
{
    char *const real = realpath(path, NULL);
    if (!real || access(real, R_OK))
        fail("cannot read %s: %s", path, strerror(errno));
    if (is_folder(real))
        fail("%s is a folder. " MAKE_ONE, path);
    if (!file_starts_like(real, has_profile_magic))
        fail("%s is not a profile. " MAKE_ONE, path);
    if (!file_starts_like(real, is_indexed))
        fail("%s is a raw profile, which no compiler reads. " MAKE_ONE, path);
    if (!file_starts_like(real, is_of_pgo))
        fail("%s is a profile for coverage, not for PGO. " MAKE_ONE, path);
    if (is_cut_short(real))
        fail("%s is cut short", path);
    try_named_compilers(real, command);
    return real;
}
