#include "tool/tests/places.h"

#include "tool/common/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NO_SOURCE UINT32_MAX

/* Takes a number, and the `mark` before it, off the end of `word`. Zero if there is none. */
static uint32_t take_number(char *word, char mark)
{
    char *const before = strrchr(word, mark), *end;
    const unsigned long number =
        before && isdigit((unsigned char)before[1]) ? strtoul(before + 1, &end, 10) : 0;
    if (!number || *end || before == word)
        return 0;
    *before = 0;
    return (uint32_t)prf_min(number, MOST_LINES + 1);
}

/* Returns the file's name as a new string. `lines->count` is zero if the word is no place. */
static char *split_place(const char *word, struct line_range *lines)
{
    word += strspn(word, " \t");
    size_t length = strlen(word);
    while (length && strchr(": \t\r\n", word[length - 1]))
        length--;
    char *const file = text("%.*s", (int)length, word);
    const uint32_t last = take_number(file, '-');
    uint32_t first = take_number(file, ':');
    if (first && !last && !is_regular(file)) {
        const uint32_t before_column = take_number(file, ':');
        first = before_column ? before_column : first;
    }
    *lines = (struct line_range){first, !first         ? 0
                                        : !last        ? 1
                                        : last < first ? 0
                                                       : last - first + 1};
    return file;
}

bool is_place(const char *word)
{
    struct line_range lines;
    free(split_place(word, &lines));
    return lines.count != 0;
}

static uint32_t source_at(const struct question *question, const char *path)
{
    const size_t place =
        path ? index_find(&question->build->source_at, hash_string(path)) : NOWHERE;
    return place != NOWHERE && question->residents[place].count ? (uint32_t)place : NO_SOURCE;
}

/* A name that leads to no file from here may be the end of a source's. */
static uint32_t source_named(const struct question *question, const char *name)
{
    const struct build *const build = question->build;
    char *const real = realpath(name, NULL);
    char *const ending = text("/%s", starts_with(name, "./") ? name + 2 : name);
    uint32_t found = source_at(question, real ? real : name);
    const bool is_sought = !real && found == NO_SOURCE;
    for (uint32_t i = 0; is_sought && i < build->source_count; i++) {
        if (!question->residents[i].count || !ends_with(build->sources[i].path, ending))
            continue;
        if (found != NO_SOURCE)
            fail("%s could be %s or %s; give more of its path", name, build->sources[found].path,
                 build->sources[i].path);
        found = i;
    }
    free(ending);
    free(real);
    return found;
}

static bool changed_since_built(const struct question *question, uint32_t source)
{
    const struct build *const build = question->build;
    const struct residents *const own = &question->residents[source];
    for (size_t i = 0; i < own->count; i++) {
        const size_t program = build->functions[own->functions[i]].first_program;
        if (program != NOWHERE && build->programs[program].built < build->sources[source].changed)
            return true;
    }
    return false;
}

static void ask(struct places *places, struct question *question, struct place place)
{
    want_lines(question, place.source, place.lines);
    *APPEND(places->each, places->count) = place;
}

static void name_unknown_file(struct places *places, const char *path)
{
    say("nothing is known of %s: no instrumented binary has code from it", path);
    places->has_unknown_file = true;
}

void add_place(struct places *places, struct question *question, const char *word)
{
    struct line_range lines;
    char *const name = split_place(word, &lines);
    const uint32_t source = source_named(question, name);
    if (source == NO_SOURCE)
        name_unknown_file(places, name);
    else
        ask(places, question, (struct place){source, lines, TYPED});
    if (source != NO_SOURCE && changed_since_built(question, source))
        say("%s has changed since it was compiled; its lines are numbered as they were then", name);
    free(name);
}

/* Where lines were only taken out, or only put in, those on each side stand for them. */
static struct line_range or_neighbours(struct line_range lines)
{
    if (lines.count)
        return lines;
    return lines.first > 1 ? (struct line_range){lines.first - 1, 2} : (struct line_range){1, 1};
}

static void add_side(struct places *places, struct question *question, uint32_t source,
                     const struct changed_file *file, enum side side)
{
    for (size_t i = 0; i < file->edit_count; i++) {
        const struct line_range *const lines = file->edits[i].lines;
        ask(places, question, (struct place){source, or_neighbours(lines[side]), CHANGED});
        if (file->edits[i].has_label)
            want_functions_at(question, source, or_neighbours(lines[side]));
        if (side == OLD && lines[NEW].count > lines[OLD].count)
            *APPEND(places->each, places->count) = (struct place){source, lines[NEW], NOT_BUILT};
    }
}

/* The file was compiled with none of the edits, or some, or all. So this wants each line at which
 * an edit can have been. */
static void add_either_side(struct places *places, struct question *question, uint32_t source,
                            const struct changed_file *file)
{
    uint64_t most_up = 0, most_down = 0;
    for (size_t i = 0; i < file->edit_count; i++) {
        const struct line_range old = file->edits[i].lines[OLD], new = file->edits[i].lines[NEW];
        const uint64_t margin = !old.count || !new.count;
        const uint64_t first = old.first > most_up + margin ? old.first - most_up - margin : 1;
        const uint64_t end = old.first + most_down + prf_max(old.count, new.count);
        const struct line_range lines = {(uint32_t)first,
                                         (uint32_t)prf_min(end - first, MOST_LINES)};
        want_lines(question, source, lines);
        if (file->edits[i].has_label)
            want_functions_at(question, source, lines);
        most_up += old.count > new.count ? old.count - new.count : 0;
        most_down += new.count > old.count ? new.count - old.count : 0;
    }
    add_side(places, question, source, file, OLD);
}

static void add_change(struct places *places, struct question *question,
                       const struct changed_file *file)
{
    const char *const path = file->path[file->path[NEW] ? NEW : OLD];
    const uint32_t old = source_at(question, file->path[OLD]);
    const uint32_t new = source_at(question, file->path[NEW]);
    if (old == NO_SOURCE && new == NO_SOURCE) {
        name_unknown_file(places, path);
    } else if (!file->edit_count) {
        /* It was renamed or removed, or its diff has no text. */
        for (size_t side = 0; side < SIDES; side++)
            if ((side == OLD ? old : new) != NO_SOURCE)
                want_lines(question, side == OLD ? old : new, (struct line_range){1, MOST_LINES});
    } else if (!file->path[NEW]) {
        want_lines(question, old, (struct line_range){1, MOST_LINES});
    } else {
        if (old != NO_SOURCE && old != new)
            add_either_side(places, question, old, file);
        if (new != NO_SOURCE && (file->unapplied || changed_since_built(question, new)))
            add_either_side(places, question, new, file);
        else if (new != NO_SOURCE)
            add_side(places, question, new, file, NEW);
    }
}

void add_changes(struct places *places, struct question *question, const struct changes *changes)
{
    for (size_t i = 0; i < changes->file_count; i++)
        add_change(places, question, &changes->files[i]);
}

static void name_lines(const char *path, uint32_t first, uint32_t last, const char *cause)
{
    if (first == last)
        say("nothing is known of %s:%u: %s", path, first, cause);
    else
        say("nothing is known of %s:%u-%u: %s", path, first, last, cause);
}

/* A macro's counts tell only of its uses in functions. */
static void name_changed_macro(const struct place *place, const struct question *question)
{
    for (uint32_t i = 0; i < place->lines.count; i++)
        if (line_is_in_macro(question, place->source, place->lines.first + i)) {
            say("not all is known of %s:%u: a macro may also be used where no code is counted",
                question->build->sources[place->source].path, place->lines.first + i);
            return;
        }
}

/* Its code runs in the compiler, and no count tells which tests run the code that it writes. */
static void name_changed_rust_macros(const struct places *places, const struct build *build)
{
    bool *const in_macro = allocate(build->source_count, sizeof *in_macro);
    struct list changed = {0};
    for (const struct program *program = build->programs;
         program < build->programs + build->program_count; program++)
        for (size_t i = 0; program->is_rust_macro && i < program->member_count; i++)
            in_macro[source_of(&build->functions[program->members[i].function])] = true;
    for (const struct place *place = places->each; place < places->each + places->count; place++)
        if (place->kind == CHANGED && in_macro[place->source])
            list_add(&changed, "not all is known of %s", build->sources[place->source].path);
    say_each(&changed, ": it is part of a procedural macro, whose output any test may run");
    free(in_macro);
}

bool name_unknown_lines(const struct places *places, const struct question *question)
{
    bool any_known = false;
    name_changed_rust_macros(places, question->build);
    for (size_t i = 0; i < places->count; i++) {
        const struct place *const place = &places->each[i];
        const char *const path = question->build->sources[place->source].path;
        const uint32_t end = place->lines.first + place->lines.count;
        if (place->kind == CHANGED)
            name_changed_macro(place, question);
        if (place->kind == NOT_BUILT)
            name_lines(path, place->lines.first, end - 1, "it may be newer than the build");
        for (uint32_t line = place->lines.first; place->kind != NOT_BUILT && line < end; line++) {
            const uint32_t first = line;
            while (line < end && !line_has_code(question, place->source, line))
                line++;
            if (line > first)
                name_lines(path, first, line - 1, "no code that is counted was compiled there");
            any_known |= line < end;
        }
    }
    return any_known;
}
