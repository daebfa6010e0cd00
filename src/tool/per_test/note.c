#include "tool/per_test/note.h"

#include "tool/common/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_bare(const char *word, bool is_first)
{
    for (const char *at = word; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_-+.,/:@%", *at) && (is_first || *at != '='))
            return false;
    return *word;
}

static void print_word(FILE *line, const char *word, bool is_first)
{
    bool has_controls = false;
    for (const char *at = word; *at; at++)
        has_controls |= iscntrl((unsigned char)*at) != 0;
    if (is_bare(word, is_first)) {
        fputs(word, line);
        return;
    }
    /* Only $'...' can keep a line break off the line. */
    fputs(has_controls ? "$'" : "'", line);
    for (const char *at = word; *at; at++)
        if (has_controls && (iscntrl((unsigned char)*at) || *at == '\'' || *at == '\\'))
            fprintf(line, "\\%03o", (unsigned char)*at);
        else if (*at == '\'')
            fputs("'\\''", line);
        else
            fputc(*at, line);
    fputc('\'', line);
}

/* "./check" in two folders is two tests. */
static char *command_of(const char *folder, const char *home, const char *words, const char *end)
{
    char *command = NULL;
    size_t size;
    FILE *const line = open_memstream(&command, &size);
    if (!line)
        fail("out of memory");
    if (*folder == '/' && !equal(folder, home)) {
        const bool is_inside = starts_with(folder, home) && folder[strlen(home)] == '/';
        fputs("env -C ", line);
        print_word(line, is_inside ? folder + strlen(home) + 1 : folder, false);
        fputc(' ', line);
    }
    for (const char *word = words; word < end; word += strlen(word) + 1) {
        fputs(word == words ? "" : " ", line);
        print_word(line, word, word == words);
    }
    if (fclose(line))
        fail("out of memory");
    return command;
}

bool read_note(const char *path, const char *home, struct note *note)
{
    enum { TIME, ANCESTORS, FOLDER, WORDS, PARTS };
    struct buffer bytes = {0};
    const char *parts[PARTS];
    size_t count = 0;
    if (!read_file(path, &bytes))
        for (size_t at = 0; count < PARTS && at < bytes.size; at += strlen(parts[count++]) + 1)
            parts[count] = (const char *)bytes.data + at;
    if (count == PARTS) {
        *note = (struct note){.time = strtoull(parts[TIME], NULL, 10),
                              .command = command_of(parts[FOLDER], home, parts[WORDS],
                                                    (const char *)bytes.data + bytes.size)};
        list_add_split(&note->ancestors, parts[ANCESTORS], " ");
    }
    free(bytes.data);
    return count == PARTS;
}

void free_note(struct note *note)
{
    list_free(&note->ancestors);
    free(note->command);
}

char *file_name_for(const char *command)
{
    enum { LONGEST = 120 };
    char *const name = text("%s", command);
    size_t size = 0;
    for (const char *at = command; *at; at++)
        if (isalnum((unsigned char)*at) || (size && *at == '.'))
            name[size++] = *at;
        else if (size && name[size - 1] != '_')
            name[size++] = '_';
    /* Commands differ most at their ends. */
    size_t start = size > LONGEST ? size - LONGEST : 0;
    while (start < size && !isalnum((unsigned char)name[start]))
        start++;
    char *const end = text("%.*s", (int)(size - start), name + start);
    free(name);
    return end;
}
