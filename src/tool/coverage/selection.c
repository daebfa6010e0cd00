#include "tool/coverage/selection.h"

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

bool is_selected(const struct selection *selection, const char *path)
{
    /* Rust's standard library, whose macros expand in the program, comes without its sources. */
    static const char rust[] = "/rustc/";
    if (starts_with(path, rust) && isxdigit((unsigned char)path[strlen(rust)]))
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
    *selection = (struct selection){0};
}
