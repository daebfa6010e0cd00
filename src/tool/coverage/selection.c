#include "tool/coverage/selection.h"

#include "tool/common/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* regcomp takes Perl's \d for a "d", and the \w of [\w] for two characters. */
static bool is_of_another_dialect(const char *pattern)
{
    const char *set = NULL; /* the first member of the open [...] */
    for (const char *at = pattern; *at; at++) {
        const bool names_a_class = *at == '\\' && isalpha((unsigned char)at[1]);
        if (names_a_class && (set || !strchr("wWsSbB", at[1])))
            return true;
        if (set && *at == '[' && at[1] == ':' && strstr(at, ":]"))
            at = strstr(at, ":]") + 1;
        else if (set && *at == ']' && at != set)
            set = NULL;
        else if (!set && *at == '[')
            set = at + 1 + (at[1] == '^');
        else if (!set && *at == '\\' && at[1])
            at++;
        else if (!set && *at == '(' && at[1] == '?')
            return true;
    }
    return false;
}

bool exclude_matches(struct selection *selection, const char *pattern)
{
    regex_t compiled;
    if (!*pattern || is_of_another_dialect(pattern) ||
        regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
        return false;
    *APPEND(selection->exclusions, selection->exclusion_count) = compiled;
    return true;
}

/* Cargo's home can have any name, but what it fetches is in FOLDER/NAME-HASH/. */
static bool is_in_cargo_folder(const char *path, const char *folder)
{
    enum { HASH = 16 };
    const char *const found = strstr(path, folder);
    const char *const name = found ? found + strlen(folder) : "";
    const size_t length = strcspn(name, "/");
    return length > HASH && name[length - HASH - 1] == '-' &&
           strspn(name + length - HASH, "0123456789abcdef") == HASH;
}

/* The standard library's macros expand in the program. */
static bool is_rust_dependency(const char *path)
{
    static const char rustc[] = "/rustc/";
    return (starts_with(path, rustc) && isxdigit((unsigned char)path[strlen(rustc)])) ||
           starts_with(path, "/usr/src/rustc-") || strstr(path, "/lib/rustlib/src/rust/") ||
           is_in_cargo_folder(path, "/registry/src/") ||
           is_in_cargo_folder(path, "/git/checkouts/");
}

bool is_included(const struct selection *selection, const char *path)
{
    for (size_t i = 0; i < selection->includes.count; i++)
        if (path_beneath(selection->includes.items[i], path))
            return true;
    return !selection->includes.count;
}

static bool is_asked_for(const struct selection *selection, const char *path)
{
    char *const real = selection->includes.count ? whole_path("/", path) : NULL;
    const bool asked = real && is_included(selection, real);
    free(real);
    return asked;
}

bool is_selected(const struct selection *selection, const char *path)
{
    if (is_rust_dependency(path) && !is_asked_for(selection, path))
        return false;
    for (size_t i = 0; i < selection->exclusion_count; i++)
        if (!regexec(&selection->exclusions[i], path, 0, NULL, 0))
            return false;
    return true;
}

void free_selection(struct selection *selection)
{
    for (size_t i = 0; i < selection->exclusion_count; i++)
        regfree(&selection->exclusions[i]);
    free(selection->exclusions);
    list_free(&selection->includes);
    free_path_map(&selection->map);
    *selection = (struct selection){0};
}
