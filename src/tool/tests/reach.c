#include "tool/tests/reach.h"

#include "tool/coverage/segments.h"

#include <stdlib.h>

enum { WANTED = 1, FUNCTION_WANTED = 2, HAS_CODE = 4, IN_MACRO = 8 };

struct line_marks {
    uint8_t *of_line; /* NULL if none is wanted */
    size_t size;
};

/* A function, in one source. */
struct probe {
    const struct function *function;
    uint32_t source;
    struct span *nested; /* such as its lambdas, which have counters of their own */
    size_t nested_count;
    bool is_whole; /* any call of it counts */
    size_t next;   /* of the same function, or NOWHERE */
};

struct alias {
    uint64_t code_hash;
    size_t function;
    size_t next; /* with the same key, or NOWHERE */
};

struct question new_question(const struct build *build)
{
    return (struct question){.build = build,
                             .residents = list_residents(build),
                             .marks = allocate(build->source_count, sizeof(struct line_marks))};
}

void free_question(struct question *question)
{
    for (size_t i = 0; i < question->build->source_count; i++)
        free(question->marks[i].of_line);
    for (size_t i = 0; i < question->probe_count; i++)
        free(question->probes[i].nested);
    free_residents(question->build, question->residents);
    free(question->marks);
    free(question->probes);
    free(question->aliases);
    index_free(&question->probe_of);
    index_free(&question->first_alias);
    index_free(&question->build_ids);
}

static uint32_t last_line(const struct question *question, uint32_t source)
{
    const struct residents *const own = &question->residents[source];
    uint32_t last = 0;
    for (size_t i = 0; i < own->count; i++) {
        const struct body *const body = &question->build->functions[own->functions[i]].body;
        for (const struct view *view = body->views; view < body->views + body->view_count; view++)
            for (size_t n = view->first; view->file == source && n < view->first + view->count; n++)
                last = (uint32_t)prf_max(last, line_of(body->regions[n].end));
    }
    return last;
}

static void mark_lines(struct question *question, uint32_t source, struct line_range lines,
                       uint8_t mark)
{
    struct line_marks *const marks = &question->marks[source];
    if (!marks->of_line) {
        marks->size = (size_t)last_line(question, source) + 1;
        marks->of_line = allocate(marks->size, 1);
    }
    for (size_t line = lines.first; line < marks->size && line - lines.first < lines.count; line++)
        marks->of_line[line] |= mark;
}

void want_lines(struct question *question, uint32_t source, struct line_range lines)
{
    mark_lines(question, source, lines, WANTED);
}

void want_functions_at(struct question *question, uint32_t source, struct line_range lines)
{
    mark_lines(question, source, lines, WANTED | FUNCTION_WANTED);
}

bool line_has_code(const struct question *question, uint32_t source, uint32_t line)
{
    const struct line_marks *const marks = &question->marks[source];
    return line < marks->size && marks->of_line[line] & HAS_CODE;
}

bool line_is_in_macro(const struct question *question, uint32_t source, uint32_t line)
{
    const struct line_marks *const marks = &question->marks[source];
    return line < marks->size && marks->of_line[line] & IN_MACRO;
}

/* As a report counts them. With no `values`, all of the function ran. */
static struct line_counts count_lines(const struct probe *probe, const struct values *values)
{
    const struct body *const body = &probe->function->body;
    struct span *const spans = allocate(body->region_count + probe->nested_count, sizeof *spans);
    size_t count = 0;
    for (const struct view *view = body->views; view < body->views + body->view_count; view++)
        for (size_t i = 0; view->file == probe->source && i < view->count; i++) {
            const struct region *const region = &body->regions[view->first + i];
            if (region->kind <= REGION_GAP)
                spans[count++] = (struct span){region->start, region->end,
                                               !values || value_of_term(values, region->count) > 0,
                                               region->kind};
        }
    for (size_t i = 0; i < probe->nested_count; i++)
        spans[count++] = probe->nested[i];
    struct line_counts lines = {0};
    struct stretches missed = {0};
    count_spans(spans, count, &lines, &missed, NULL);
    free(missed.each);
    free(spans);
    return lines;
}

/* Whether a wanted line has a count. Those that do are marked as code. */
static bool meets_wanted_line(const struct question *question, const struct probe *probe,
                              const struct values *values)
{
    const struct line_marks *const marks = &question->marks[probe->source];
    const struct line_counts lines = count_lines(probe, values);
    bool meets = false;
    for (size_t i = 0; i < lines.count; i++) {
        const struct line_coverage line = lines.lines[i];
        if (line.count && line.line < marks->size && marks->of_line[line.line] & WANTED) {
            marks->of_line[line.line] |= HAS_CODE;
            meets = true;
        }
    }
    free(lines.lines);
    return meets;
}

/* Only those that came with it count: another build may have other text at the same place. */
static void find_nested(const struct question *question, struct probe *probe)
{
    const struct function *const outer = probe->function;
    const struct residents *const own = &question->residents[probe->source];
    for (size_t i = 0; source_of(outer) == probe->source && i < own->count; i++) {
        const struct function *const inner = &question->build->functions[own->functions[i]];
        if (source_of(inner) == probe->source && inner->start > outer->start &&
            inner->end < outer->end && inner->first_program == outer->first_program)
            *APPEND(probe->nested, probe->nested_count) =
                (struct span){inner->start, inner->end, 0, SPAN_HIDDEN};
    }
}

/* Marks the lines of the macros that it uses, and sees whether all of it is wanted. */
static void survey(const struct question *question, struct probe *probe)
{
    const struct line_marks *const marks = &question->marks[probe->source];
    const struct body *const body = &probe->function->body;
    for (const struct view *view = body->views; view < body->views + body->view_count; view++)
        for (size_t i = 0; view->file == probe->source && i < view->count; i++) {
            const struct region *const region = &body->regions[view->first + i];
            for (size_t line = line_of(region->start); line <= line_of(region->end); line++) {
                marks->of_line[line] |= view == body->views ? 0 : IN_MACRO;
                probe->is_whole |= (marks->of_line[line] & FUNCTION_WANTED) != 0;
            }
        }
}

static void add_probe(struct question *question, uint32_t source, size_t function)
{
    struct probe probe = {&question->build->functions[function], source, .next = NOWHERE};
    if (probe.function->first_program == NOWHERE || !meets_wanted_line(question, &probe, NULL))
        return;
    survey(question, &probe);
    find_nested(question, &probe);
    if (!index_add_new(&question->probe_of, hash_word(0, function), question->probe_count)) {
        struct probe *const first =
            &question->probes[index_find(&question->probe_of, hash_word(0, function))];
        probe.next = first->next;
        first->next = question->probe_count;
    }
    *APPEND(question->probes, question->probe_count) = probe;
}

/* `id` is the digest of a program's build id, or zero for any program. */
static void add_alias(struct question *question, uint64_t id, const struct member *member)
{
    const uint64_t key = hash_word(id, member->name_hash);
    size_t last = NOWHERE;
    for (size_t i = index_find(&question->first_alias, key); i != NOWHERE;
         last = i, i = question->aliases[i].next)
        if (question->aliases[i].function == member->function &&
            question->aliases[i].code_hash == member->code_hash)
            return;
    if (last == NOWHERE)
        index_add(&question->first_alias, key, question->alias_count);
    else
        question->aliases[last].next = question->alias_count;
    *APPEND(question->aliases, question->alias_count) =
        (struct alias){member->code_hash, member->function, NOWHERE};
}

struct members {
    struct member *each;
    size_t count;
};

static void add_aliases(struct question *question, uint64_t id, const struct members *members)
{
    for (size_t i = 0; i < members->count; i++)
        add_alias(question, id, &members->each[i]);
}

/* A linker keeps one mapping for a name. Those of its namesakes are in the program's objects. */
static void name_probes(struct question *question)
{
    const struct build *const build = question->build;
    struct members *const wanted = allocate(build->program_count, sizeof *wanted);
    struct index object_with_list = {0};
    for (size_t i = 0; i < build->program_count; i++) {
        const struct program *const program = &build->programs[i];
        for (size_t n = 0; !program->replaced && n < program->member_count; n++) {
            const size_t function = program->members[n].function;
            if (!build->functions[function].unused &&
                index_find(&question->probe_of, hash_word(0, function)) != NOWHERE)
                *APPEND(wanted[i].each, wanted[i].count) = program->members[n];
        }
        add_aliases(question, 0, &wanted[i]);
        if (!program->linked && wanted[i].count)
            index_add(&object_with_list, program->list_hashes[0], i);
    }
    for (size_t i = 0; i < build->program_count; i++) {
        const struct program *const program = &build->programs[i];
        if (!program->linked || !program->id_digest || !program->mapped || program->replaced)
            continue;
        index_add(&question->build_ids, program->id_digest, i);
        add_aliases(question, program->id_digest, &wanted[i]);
        for (size_t n = 0; n < program->list_count; n++) {
            const size_t object = index_find(&object_with_list, program->list_hashes[n]);
            if (object != NOWHERE)
                add_aliases(question, program->id_digest, &wanted[object]);
        }
    }
    for (size_t i = 0; i < build->program_count; i++)
        free(wanted[i].each);
    free(wanted);
    index_free(&object_with_list);
}

void prepare_question(struct question *question)
{
    for (uint32_t source = 0; source < question->build->source_count; source++)
        for (size_t i = 0; question->marks[source].of_line && i < question->residents[source].count;
             i++)
            add_probe(question, source, question->residents[source].functions[i]);
    name_probes(question);
}

bool is_out_of_date(const struct question *question, const struct test_module *module)
{
    return module->build_id.size &&
           index_find(&question->build_ids, hash_bytes(0, module->build_id)) == NOWHERE;
}

/* Most counts are found by subtraction. That fails for a function which was entered before a
 * checkpoint, or in which a call returned twice. */
static bool is_consistent(const struct body *body, const struct values *values)
{
    for (uint32_t i = 0; i < body->region_count; i++)
        if (body->regions[i].kind == REGION_CODE &&
            value_of_term(values, body->regions[i].count) < 0)
            return false;
    return value_of_term(values, TERM_COUNTER) > 0; /* the first counter, that of its entry */
}

static bool function_reaches(const struct question *question, size_t function,
                             struct counters counters)
{
    const struct body *const body = &question->build->functions[function].body;
    const struct values values = evaluate(body, counters);
    bool reaches = !is_consistent(body, &values);
    for (size_t i = index_find(&question->probe_of, hash_word(0, function));
         !reaches && i != NOWHERE; i = question->probes[i].next)
        reaches = question->probes[i].is_whole ||
                  meets_wanted_line(question, &question->probes[i], &values);
    free(values.operands);
    return reaches;
}

bool module_reaches(const struct question *question, struct test_module module)
{
    const bool is_known = module.build_id.size && !is_out_of_date(question, &module);
    const uint64_t id = is_known ? hash_bytes(0, module.build_id) : 0;
    struct test_function ran = {0};
    bool reaches = false;
    while (!reaches && take_function(&module, &ran)) {
        const struct counters counters = {buffer_span(&ran.counters), module.counter_size == 1};
        const size_t first = index_find(&question->first_alias, hash_word(id, ran.name_hash));
        bool has_same_code = false;
        for (size_t i = first; !reaches && i != NOWHERE; i = question->aliases[i].next)
            if (question->aliases[i].code_hash == ran.code_hash) {
                has_same_code = true;
                reaches = function_reaches(question, question->aliases[i].function, counters);
            }
        /* The function has changed since, so its counters do not say which lines ran. */
        reaches |= !is_known && first != NOWHERE && !has_same_code;
    }
    free(ran.counters.data);
    return reaches;
}
