#include "tool/changes/diff_names.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool is_octal(struct prf_span text, size_t at)
{
    return at < text.size && text.data[at] >= '0' && text.data[at] <= '7';
}

/* `*at` is after the backslash, and moves to the escape's last character. */
static uint8_t unescaped(struct prf_span text, size_t *at)
{
    static const char letters[] = "abtnvfr";
    const uint8_t first = text.data[*at];
    const char *const letter = first ? strchr(letters, first) : NULL;
    if (!is_octal(text, *at))
        return letter ? (uint8_t)('\a' + (letter - letters)) : first;
    unsigned value = first - (unsigned)'0';
    for (int digits = 1; digits < 3 && is_octal(text, *at + 1); digits++)
        value = 8 * value + text.data[++*at] - '0';
    return (uint8_t)value;
}

char *unquoted(struct prf_span spelling)
{
    uint8_t *const name = allocate(spelling.size + 1, 1);
    const bool quoted = spelling.size && spelling.data[0] == '"';
    for (size_t at = quoted, size = 0;
         at < spelling.size && spelling.data[at] != (quoted ? '"' : '\t'); at++)
        if (quoted && spelling.data[at] == '\\' && at + 1 < spelling.size) {
            at++;
            name[size++] = unescaped(spelling, &at);
        } else {
            name[size++] = spelling.data[at];
        }
    return (char *)name;
}

static const char *after_first_folder(const char *name)
{
    return strchr(name, '/') ? strchr(name, '/') + 1 : name;
}

void name_by_git_header(struct file_diff *diff, struct prf_span names)
{
    /* A space in a name is not quoted, so each is tried as the one between the two. */
    for (size_t i = 0; i < names.size && names.size <= (size_t)8 * PATH_MAX && !diff->name[NEW];
         i++) {
        if (names.data[i] != ' ')
            continue;
        char *const old = unquoted((struct prf_span){names.data, i});
        char *const new = unquoted(prf_span_from(names, i + 1));
        const bool has_prefixes = !equal(old, new);
        if (equal(after_first_folder(old), after_first_folder(new)))
            for (enum side side = OLD; side < SIDES; side++)
                diff->name[side] = text("%s", has_prefixes ? after_first_folder(new) : new);
        free(old);
        free(new);
    }
}

/* How much of `name` comes before the parts that `other` ends with too. Zero if there are none. */
static size_t differing_start(const char *name, const char *other)
{
    size_t i = strlen(name), j = strlen(other), start = 0;
    while (i && j && name[i - 1] == other[j - 1]) {
        i--;
        j--;
        if ((!i || name[i - 1] == '/') && (!j || other[j - 1] == '/'))
            start = i;
    }
    return start;
}

void name_by_labels(struct file_diff *diff, const struct prf_span labels[SIDES])
{
    char *const old = unquoted(labels[OLD]), *const new = unquoted(labels[NEW]);
    const bool exists[SIDES] = {!equal(old, "/dev/null"), !equal(new, "/dev/null")};
    /* Either may be the copy: "x.c.orig" and "x.c", or "x.c" and "x.c.new". */
    const bool by_old = !exists[NEW] || (is_source_name(old) && !is_source_name(new));
    const char *const name = by_old ? old : new;
    const bool has_prefixes =
        (!exists[OLD] || starts_with(old, "a/")) && (!exists[NEW] || starts_with(new, "b/"));
    const size_t prefix = has_prefixes ? (size_t)(after_first_folder(name) - name) : 0;
    const size_t start = exists[OLD] && exists[NEW] ? differing_start(name, by_old ? new : old)
                                                    : (size_t)(after_first_folder(name) - name);
    diff->tree_length = start > prefix ? start - prefix : 0;
    for (enum side side = OLD; side < SIDES; side++)
        diff->name[side] = exists[side] ? text("%s", name + prefix) : NULL;
    free(old);
    free(new);
}
