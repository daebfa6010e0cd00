#include "tool/run/arguments.h"

#include "tool/common/files.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

void parse_arguments(struct list *words, const char *quoted)
{
    char *const word = allocate(strlen(quoted) + 1, 1);
    while (*(quoted += strspn(quoted, " \t\n\v\f\r"))) {
        size_t length = 0;
        for (char quote = 0; *quoted && (quote || !isspace((unsigned char)*quoted)); quoted++) {
            if (*quoted == '\\' && quoted[1])
                word[length++] = *++quoted;
            else if (*quoted == quote)
                quote = 0;
            else if (!quote && (*quoted == '"' || *quoted == '\''))
                quote = *quoted;
            else
                word[length++] = *quoted;
        }
        list_add(words, "%.*s", (int)length, word);
    }
    free(word);
}

struct list arguments_of(pid_t process)
{
    char *const path = text("/proc/%ld/cmdline", (long)process);
    struct buffer all = {0};
    struct list words = {0};
    const size_t size = read_file(path, &all) ? 0 : all.size;
    for (size_t at = 0; at < size; at += strlen((char *)all.data + at) + 1)
        list_add(&words, "%s", all.data + at);
    free(all.data);
    free(path);
    return words;
}

/* Expands one level. Reading a pipe would take its contents from the tool, so that is left. */
static bool expand_once(struct list *words)
{
    struct list expanded = {0};
    struct buffer contents = {0};
    bool found = false;
    for (size_t i = 0; i < words->count; i++) {
        const char *const word = words->items[i];
        if (*word == '@' && is_regular(word + 1) && !read_file(word + 1, &contents)) {
            parse_arguments(&expanded, (const char *)contents.data);
            found = true;
        } else {
            list_add(&expanded, "%s", word);
        }
    }
    free(contents.data);
    list_free(words);
    *words = expanded;
    return found;
}

bool expand_arguments(struct list *expanded, char *const *words)
{
    enum { DEEPEST = 8 }; /* a file may name itself */
    size_t depth = 0;
    list_add_all(expanded, words);
    while (depth < DEEPEST && expand_once(expanded))
        depth++;
    return depth > 0;
}

void print_arguments(FILE *file, const struct list *words)
{
    for (size_t i = 0; i < words->count; i++) {
        fputc('"', file);
        for (const char *next = words->items[i]; *next; next++)
            fprintf(file, *next == '"' || *next == '\\' ? "\\%c" : "%c", *next);
        fputs("\"\n", file);
    }
}

void add_arguments(struct list *command, const struct list *words, bool packed)
{
    static FILE *file; /* stays open for the program that we become */
    if (!packed) {
        list_add_all(command, words->items);
        return;
    }
    if ((file = tmpfile()))
        print_arguments(file, words);
    if (!file || fflush(file) || ferror(file))
        fail("cannot write a response file: %s", strerror(errno));
    list_add(command, "@/proc/self/fd/%d", fileno(file));
}
