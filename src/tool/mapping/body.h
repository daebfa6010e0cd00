/* The body of a function's record: regions of source text, and how to get their counts. */
#ifndef PRF_TOOL_MAPPING_BODY_H
#define PRF_TOOL_MAPPING_BODY_H

#include "tool/mapping/mapping.h"

enum { MOST_LINES = 10000000, MOST_NESTED_MACROS = 10000, MOST_CONDITIONS = 32767 };

/* A line and a column, which count from 1, in one number that sorts as they do. */
typedef uint64_t position;

static inline position position_of(uint32_t line, uint32_t column)
{
    return (position)line << 32 | column;
}

static inline uint32_t line_of(position place)
{
    return (uint32_t)(place >> 32);
}

static inline uint32_t column_of(position place)
{
    return (uint32_t)place;
}

/* Its low two bits are one of these. The rest is the number of a counter or of an expression. */
typedef uint32_t term;
enum { TERM_ZERO, TERM_COUNTER, TERM_DIFFERENCE, TERM_SUM, TERM_KINDS };

/* Where regions cover the very same text, the earliest of the first four kinds counts. */
enum region_kind {
    REGION_CODE,
    REGION_EXPANSION, /* a macro's name, where it is used */
    REGION_SKIPPED,   /* comments, blank lines, and what #if leaves out */
    REGION_GAP,       /* the space before a statement */
    REGION_BRANCH,
    REGION_CONDITION, /* a branch that is part of a decision */
    REGION_DECISION,  /* a Boolean expression, for MC/DC */
};

struct region {
    position start, end; /* the end is not part of it */
    term count;          /* of a branch: that of "true" */
    term false_count;
    uint32_t detail; /* an expansion's view; a decision's bitmap index; a condition's link */
    uint16_t condition_count; /* of a decision */
    uint8_t kind;
};

/* View 0 is the function itself. Each use of a macro is a further one. */
struct view {
    uint32_t file;
    uint32_t first, count; /* its regions */
    bool expanded;         /* by exactly one region */
};

/* A condition's number in its decision, from 1, and the one that follows each outcome, or 0. */
struct link {
    uint16_t id, next[2];
};

struct body {
    struct view *views;
    struct region *regions;
    struct link *links;
    struct expression {
        term left, right;
    } *expressions;
    uint32_t *order; /* the expressions, each after those that it uses */
    uint32_t view_count, region_count, link_count, expression_count;
    /* Clang 18's bitmap index is the byte at which a decision's bits start, so the first is 0.
     * Later ones give the bit after its last. */
    bool bitmap_by_bytes;
};

/* `files` gives each entry of the record's list a number, which the views get. */
struct file_numbers {
    const uint32_t *each;
    size_t count;
};

/* Equal for bodies that say the same of the same files. Much quicker than read_body. */
uint64_t body_digest(struct prf_span stored, struct file_numbers files);

/* NULL, or words to follow the binary's name. Free the body either way. */
const char *read_body(struct prf_span stored, struct file_numbers files, struct body *body);
void free_body(struct body *body);

/* A function's counters in a profile. One that is not there is zero. */
struct counters {
    struct prf_span bytes;
    bool single_byte;
};

/* The values of all terms for one set of counters. They are negative if the counters disagree. */
struct values {
    struct counters counters;
    struct operands {
        uint64_t left, right;
    } *operands;
};

/* Free `operands` afterwards. */
struct values evaluate(const struct body *body, struct counters counters);
int64_t value_of_term(const struct values *values, term which);

#endif
