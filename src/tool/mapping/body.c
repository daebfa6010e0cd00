#include "tool/mapping/body.h"

#include "tool/binary/cursor.h"
#include "tool/common/index.h"

#include <stdlib.h>

static uint32_t take_file(struct cursor *cursor, struct file_numbers files)
{
    const uint32_t entry = take_below(cursor, files.count);
    return cursor->failed ? 0 : files.each[entry];
}

uint64_t body_digest(struct prf_span stored, struct file_numbers files)
{
    struct cursor cursor = {.rest = stored};
    uint64_t digest = 0;
    for (uint32_t left = take_count(&cursor); left; left--)
        digest = hash_word(digest, take_file(&cursor, files));
    return hash_bytes(digest, cursor.rest);
}

static bool is_expression(term which)
{
    return which % TERM_KINDS >= TERM_DIFFERENCE;
}

static term take_term(struct cursor *cursor, const struct body *body)
{
    const term which = take_below(cursor, UINT32_MAX);
    refuse_unless(cursor, !is_expression(which) || which / TERM_KINDS < body->expression_count);
    return cursor->failed ? TERM_ZERO : which;
}

static uint16_t take_condition_number(struct cursor *cursor)
{
    return (uint16_t)take_below(cursor, MOST_CONDITIONS + 1);
}

/* A first number that is a term makes a region of code. Others name the kind of region. */
static struct region take_kind(struct cursor *cursor, struct body *body)
{
    enum { EXPANDS = 4, VIEW_STEP = 8, SKIPPED = 16, BRANCH = 32, DECISION = 40, CONDITION = 48 };
    const term tag = take_term(cursor, body);
    struct region region = {0};
    if (!tag || tag % TERM_KINDS) {
        region.count = tag;
    } else if (tag & EXPANDS) {
        region = (struct region){.kind = REGION_EXPANSION, .detail = tag / VIEW_STEP};
        refuse_unless(cursor, region.detail && region.detail < body->view_count &&
                                  !body->views[region.detail].expanded);
        if (!cursor->failed)
            body->views[region.detail].expanded = true;
    } else if (tag == BRANCH || tag == CONDITION) {
        region.kind = tag == BRANCH ? REGION_BRANCH : REGION_CONDITION;
        region.count = take_term(cursor, body);
        region.false_count = take_term(cursor, body);
    } else if (tag == DECISION) {
        region.kind = REGION_DECISION;
        region.detail = take_below(cursor, UINT32_MAX);
        region.condition_count = take_condition_number(cursor);
        body->bitmap_by_bytes |= !region.detail;
    } else {
        region.kind = REGION_SKIPPED;
        refuse_unless(cursor, tag == SKIPPED);
    }
    if (region.kind == REGION_CONDITION) {
        region.detail = body->link_count;
        struct link *const link = APPEND(body->links, body->link_count);
        link->id = take_condition_number(cursor);
        link->next[true] = take_condition_number(cursor);
        link->next[false] = take_condition_number(cursor);
    }
    return region;
}

/* `line` is that of the view's last region. */
static struct region take_region(struct cursor *cursor, struct body *body, uint32_t *line)
{
    const uint32_t gap_flag = UINT32_C(1) << 31;
    const uint64_t any = UINT64_C(1) << 32;
    struct region region = take_kind(cursor, body);
    *line += take_below(cursor, MOST_LINES - *line + 1);
    uint32_t column = take_below(cursor, any);
    const uint32_t end_line = *line + take_below(cursor, MOST_LINES - *line + 1);
    uint32_t end_column = take_below(cursor, any);
    if (end_column & gap_flag && region.kind == REGION_CODE)
        region.kind = REGION_GAP;
    end_column &= ~gap_flag;
    if (!column && !end_column) { /* whole lines */
        column = 1;
        end_column = UINT32_MAX;
    }
    region.start = position_of(*line, column);
    region.end = position_of(end_line, end_column);
    refuse_unless(cursor, *line && region.start <= region.end);
    return region;
}

/* False if an expression depends on itself. */
static bool order_expressions(struct body *body)
{
    enum { UNSEEN, OPEN, DONE };
    uint8_t *const state = allocate(body->expression_count, 1);
    uint32_t *const stack = allocate(body->expression_count, sizeof *stack);
    uint32_t done = 0;
    bool sound = true;
    body->order = allocate(body->expression_count, sizeof *body->order);
    for (uint32_t first = 0; sound && first < body->expression_count; first++) {
        size_t depth = state[first] == UNSEEN;
        for (stack[0] = first; sound && depth;) {
            const uint32_t top = stack[depth - 1];
            const struct expression expression = body->expressions[top];
            const bool left_is_due =
                is_expression(expression.left) && state[expression.left / TERM_KINDS] != DONE;
            const term next = left_is_due ? expression.left : expression.right;
            state[top] = OPEN;
            if (!is_expression(next) || state[next / TERM_KINDS] == DONE) {
                state[top] = DONE;
                body->order[done++] = top;
                depth--;
            } else if ((sound = state[next / TERM_KINDS] == UNSEEN)) {
                stack[depth++] = next / TERM_KINDS;
            }
        }
    }
    free(stack);
    free(state);
    return sound;
}

/* A macro's use has the count of the first region that it expands to. */
static bool count_expansions(struct body *body)
{
    struct region *const regions = body->regions;
    for (size_t use = 0; use < body->region_count; use++) {
        size_t first = use;
        for (size_t depth = 0; first != NOWHERE && regions[first].kind == REGION_EXPANSION;
             depth++) {
            const struct view *const view = &body->views[regions[first].detail];
            if (depth == MOST_NESTED_MACROS)
                return false;
            first = view->count ? view->first : NOWHERE;
        }
        regions[use].count = first == NOWHERE ? TERM_ZERO : regions[first].count;
    }
    return true;
}

const char *read_body(struct prf_span stored, struct file_numbers files, struct body *body)
{
    struct cursor cursor = {.rest = stored};
    *body = (struct body){.view_count = take_count(&cursor)};
    body->views = allocate(body->view_count, sizeof *body->views);
    for (uint32_t i = 0; i < body->view_count; i++)
        body->views[i].file = take_file(&cursor, files);

    body->expression_count = take_count(&cursor);
    body->expressions = allocate(body->expression_count, sizeof *body->expressions);
    for (uint32_t i = 0; i < body->expression_count; i++) {
        body->expressions[i].left = take_term(&cursor, body);
        body->expressions[i].right = take_term(&cursor, body);
    }
    for (struct view *view = body->views; view < body->views + body->view_count; view++) {
        view->first = body->region_count;
        view->count = take_count(&cursor);
        for (uint32_t i = 0, line = 0; i < view->count && !cursor.failed; i++) {
            const struct region region = take_region(&cursor, body, &line);
            *APPEND(body->regions, body->region_count) = region;
        }
    }
    if (cursor.failed || !order_expressions(body))
        return "has a coverage mapping that is damaged, or goes past line 10,000,000";
    return count_expansions(body) ? NULL : "has macros that nest more than 10,000 deep";
}

void free_body(struct body *body)
{
    free(body->views);
    free(body->regions);
    free(body->links);
    free(body->expressions);
    free(body->order);
    *body = (struct body){0};
}

int64_t value_of_term(const struct values *values, term which)
{
    const struct prf_span bytes = values->counters.bytes;
    const size_t number = which / TERM_KINDS;
    switch (which % TERM_KINDS) {
    case TERM_COUNTER:
        if (values->counters.single_byte)
            return number < bytes.size && !bytes.data[number];
        return number < bytes.size / 8 ? (int64_t)prf_load_u64(bytes.data + 8 * number) : 0;
    case TERM_DIFFERENCE:
        return (int64_t)(values->operands[number].left - values->operands[number].right);
    case TERM_SUM:
        return (int64_t)(values->operands[number].left + values->operands[number].right);
    default:
        return 0;
    }
}

struct values evaluate(const struct body *body, struct counters counters)
{
    const struct values values = {counters,
                                  allocate(body->expression_count, sizeof *values.operands)};
    for (uint32_t i = 0; i < body->expression_count; i++) {
        const struct expression expression = body->expressions[body->order[i]];
        values.operands[body->order[i]] =
            (struct operands){(uint64_t)value_of_term(&values, expression.left),
                              (uint64_t)value_of_term(&values, expression.right)};
    }
    return values;
}
