#include "tool/run/rust/rustc_line.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/* In a response file, each line is one argument. */
static struct list expand(char *const *words)
{
    struct list expanded = {0};
    struct buffer contents = {0};
    for (; *words; words++)
        if (**words == '@' && is_regular(*words + 1) && !read_file(*words + 1, &contents))
            list_add_split(&expanded, (const char *)contents.data, "\r\n");
        else
            list_add(&expanded, "%s", *words);
    free(contents.data);
    return expanded;
}

static void add_codegen(struct list *line, const char *setting)
{
    list_add(line, "-C=%s", setting);
    for (char *next = line->items[line->count - 1] + strlen("-C="); *next && *next != '='; next++)
        if (*next == '_')
            *next = '-';
}

/* These two return whether the option took the `next` word as its value. */
static bool add_long(struct list *line, const char *word, const char *next)
{
    if (equal(word, "--test") || equal(word, "--verbose") || equal(word, "--version") ||
        equal(word, "--help")) {
        list_add(line, "%s=", word);
        return false;
    }
    const int length = (int)strcspn(word, "=");
    const char *const value = word[length] ? word + length + 1 : next;
    if (starts_with(word, "--codegen"))
        add_codegen(line, value);
    else
        list_add(line, "%.*s=%s", length, word, value);
    return !word[length];
}

static bool add_short(struct list *line, const char *letters, const char *next)
{
    for (; *letters && strchr("gOvVh", *letters); letters++)
        list_add(line, *letters == 'V' ? "--version=" : *letters == 'v' ? "--verbose=" : "-");
    if (!*letters)
        return false;
    const char *const value = letters[1] ? letters + 1 : next;
    if (*letters == 'C')
        add_codegen(line, value);
    else
        list_add(line, "-%c=%s", *letters, value);
    return !letters[1];
}

struct list read_rustc_line(char *const *words)
{
    struct list line = {0}, expanded = expand(words);
    for (size_t i = 0; i < expanded.count; i++) {
        const char *const word = expanded.items[i];
        const char *const next = i + 1 < expanded.count ? expanded.items[i + 1] : "";
        if (*word != '-' || !word[1])
            list_add(&line, "input=%s", word);
        else if (word[1] == '-' ? add_long(&line, word, next) : add_short(&line, word + 1, next))
            i++;
    }
    list_free(&expanded);
    return line;
}

const char *rustc_value(const struct list *line, const char *start)
{
    for (size_t i = line->count; i--;)
        if (starts_with(line->items[i], start))
            return line->items[i] + strlen(start);
    return NULL;
}

bool rustc_has_codegen(const struct list *line, const char *name)
{
    char *const start = text("-C=%s", name);
    const char *const rest = rustc_value(line, start);
    free(start);
    return rest && !equal(rest, "=off") && !equal(rest, "=no") && !equal(rest, "=n") &&
           !equal(rest, "=false") && !equal(rest, "=0");
}

/* Such an option may be repeated, and each may hold a list. */
static struct list all_values(const struct list *line, const char *start)
{
    struct list values = {0};
    for (size_t i = 0; i < line->count; i++)
        if (starts_with(line->items[i], start))
            list_add_split(&values, line->items[i] + strlen(start), ",");
    return values;
}

bool rustc_is_static(const struct list *line)
{
    struct list features = all_values(line, "-C=target-feature=");
    bool is_static = false;
    for (size_t i = 0; i < features.count; i++)
        if (ends_with(features.items[i], "crt-static"))
            is_static = *features.items[i] == '+';
    list_free(&features);
    return is_static || list_has(line, "-C=link-arg=-static");
}

char *rustc_emits(const struct list *line, const char *kind)
{
    struct list kinds = all_values(line, "--emit=");
    if (!kinds.count)
        list_add(&kinds, "link");
    const char *const rest = rustc_value(&kinds, kind);
    char *const path = rest ? text("%s", rest + (*rest == '=')) : NULL;
    list_free(&kinds);
    return path;
}

bool rustc_links(const struct list *line)
{
    struct list types = all_values(line, "--crate-type=");
    bool links = !types.count || rustc_value(line, "--test=");
    for (size_t i = 0; i < types.count; i++)
        links |= !equal(types.items[i], "lib") && !equal(types.items[i], "rlib") &&
                 !equal(types.items[i], "staticlib");
    char *const output = rustc_emits(line, "link");
    links &= output != NULL;
    free(output);
    list_free(&types);
    return links;
}

bool is_for_this_machine(const struct list *line)
{
    struct utsname system;
    uname(&system);
    const char *const target = rustc_value(line, "--target=");
    char *const gnu = text("%s-unknown-linux-gnu", system.machine);
    const bool same = !target || equal(target, gnu);
    free(gnu);
    return same;
}

bool is_hosted(const struct list *line)
{
    for (size_t i = 0; i < line->count; i++)
        if (starts_with(line->items[i], "-C=link-arg") &&
            (strstr(line->items[i], "-nostartfiles") || strstr(line->items[i], "-nostdlib")))
            return false;
    return true;
}

bool calls_linker_itself(const struct list *line)
{
    const char *const flavor = rustc_value(line, "-C=linker-flavor=");
    const char *const linker = rustc_value(line, "-C=linker=");
    if (flavor)
        return !ends_with(flavor, "cc");
    const char *const name = base_name(linker ? linker : "cc");
    return equal(name, "ld") || starts_with(name, "ld.") || ends_with(name, "-ld") ||
           ends_with(name, "lld");
}

uint32_t llvm_release(char *rustc)
{
    static const char mark[] = "LLVM version: ";
    char *const answer = ask_program(rustc, (char *[]){rustc, "-vV", NULL});
    const char *const place = strstr(answer, mark);
    const uint32_t release = place ? (uint32_t)strtoul(place + strlen(mark), NULL, 10) : 0;
    free(answer);
    return release;
}
