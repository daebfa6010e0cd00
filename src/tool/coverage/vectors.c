/* MC/DC. A decision's conditions are a graph, and a test vector is a path through it. Each path has
 * a bit in the function's bitmap, whose number is the sum of weights along the path. */
#include "tool/coverage/merging.h"

#include <stdlib.h>
#include <string.h>

struct node {
    size_t column; /* its place among the decision's conditions */
    uint16_t next[2];
    uint32_t arrivals; /* the edges to it that have not been taken yet */
    uint64_t paths;    /* to it */
    uint64_t weight[2];
};

struct ending {
    struct node *from;
    bool outcome;
    size_t order;
};

/* Nodes count from 1. False if the links are not a graph. */
static bool make_graph(struct node *nodes, const struct body *body,
                       const struct region *const *conditions, size_t count)
{
    for (size_t i = 0; i <= count; i++)
        nodes[i].column = NOWHERE;
    for (size_t i = 0; i < count; i++) {
        const struct link link = body->links[conditions[i]->detail];
        if (!link.id || link.id > count || nodes[link.id].column != NOWHERE ||
            link.next[false] > count || link.next[true] > count)
            return false;
        nodes[link.id].column = i;
        for (size_t side = 0; side < 2; side++) {
            nodes[link.id].next[side] = link.next[side];
            nodes[link.next[side]].arrivals++;
        }
    }
    return !nodes[1].arrivals;
}

static int most_paths_first(const void *a, const void *b)
{
    const struct ending *const one = a, *const other = b;
    return one->from->paths != other->from->paths
               ? compare_numbers(other->from->paths, one->from->paths)
               : compare_numbers(one->order, other->order);
}

/* Sets the weights of clang 19 and later, under which the paths are numbered from 0 with no hole.
 * Returns their number; zero if the graph has a cycle, or more than `limit` paths. */
static uint64_t weigh_edges(struct node *nodes, size_t count, uint64_t limit)
{
    struct node **const queue = allocate(count, sizeof *queue);
    struct ending *const endings = allocate(2 * count, sizeof *endings);
    size_t queued = 1, ending_count = 0;
    uint64_t paths = 0;
    queue[0] = &nodes[1];
    nodes[1].paths = 1;
    for (size_t i = 0; i < queued && queue[i]->paths <= limit; i++)
        for (size_t side = 0; side < 2; side++) {
            struct node *const from = queue[i], *const to = &nodes[from->next[side]];
            if (to == nodes) {
                endings[ending_count] = (struct ending){from, side, ending_count};
                ending_count++;
                continue;
            }
            from->weight[side] = to->paths;
            to->paths += from->paths;
            if (!--to->arrivals)
                queue[queued++] = to;
        }
    SORT(endings, ending_count, most_paths_first);
    for (size_t i = 0; i < ending_count; i++) {
        endings[i].from->weight[endings[i].outcome] = paths;
        paths += endings[i].from->paths;
    }
    const bool sound = queued == count && ending_count == nodes[0].arrivals && paths <= limit;
    free(queue);
    free(endings);
    return sound ? paths : 0;
}

struct step {
    const struct node *node;
    uint64_t bit; /* so far */
    size_t sides_taken;
};

static void walk_paths(struct decision_coverage *decision, struct index *known, uint64_t key,
                       const struct node *nodes, uint64_t first_bit, struct prf_span bitmap)
{
    const size_t count = decision->condition_count;
    struct step *const path = allocate(count, sizeof *path);
    char *const vector = allocate(count + 2, 1);
    memset(vector, '-', count);
    path[0] = (struct step){&nodes[1], first_bit, 0};
    for (size_t depth = 1; depth;) {
        struct step *const step = &path[depth - 1];
        const size_t side = step->sides_taken++;
        vector[step->node->column] = "FT-"[side];
        if (side == 2) {
            depth--;
            continue;
        }
        const uint64_t bit = step->bit + step->node->weight[side];
        if (step->node->next[side]) {
            path[depth++] = (struct step){&nodes[step->node->next[side]], bit, 0};
        } else if (bit / 8 < bitmap.size && bitmap.data[bit / 8] >> bit % 8 & 1) {
            vector[count] = "FT"[side];
            if (index_add_new(known, hash_word(key, hash_string(vector)), 0))
                *APPEND(decision->vectors, decision->vector_count) = text("%s", vector);
        }
    }
    free(vector);
    free(path);
}

void add_vectors(struct decision_coverage *decision, struct index *known, uint64_t key,
                 const struct function *function, const struct region *region,
                 const struct region *const *conditions)
{
    enum { MOST_IN_CLANG_18 = 6 };
    const size_t count = decision->condition_count;
    struct node *const nodes = allocate(count + 1, sizeof *nodes);
    const uint64_t paths = make_graph(nodes, &function->body, conditions, count)
                               ? weigh_edges(nodes, count, 8 * (uint64_t)function->bitmap.size)
                               : 0;
    uint64_t first_bit = region->detail - paths;
    if (function->body.bitmap_by_bytes && count <= MOST_IN_CLANG_18) {
        first_bit = 8 * (uint64_t)region->detail;
        for (size_t id = 1; id <= count; id++) {
            nodes[id].weight[false] = 0;
            nodes[id].weight[true] = UINT64_C(1) << (id - 1);
        }
    }
    if (paths)
        walk_paths(decision, known, key, nodes, first_bit, buffer_span(&function->bitmap));
    free(nodes);
}

/* The one condition that both vectors evaluate, and in which they differ; or NOWHERE. */
static size_t only_difference(const char *a, const char *b, size_t count)
{
    size_t found = NOWHERE;
    for (size_t i = 0; i < count; i++) {
        if (a[i] == b[i] || a[i] == '-' || b[i] == '-')
            continue;
        if (found != NOWHERE)
            return NOWHERE;
        found = i;
    }
    return found;
}

void find_pairs(struct decision_coverage *decision)
{
    const size_t count = decision->condition_count;
    size_t left = count;
    for (uint32_t b = 1; left && b < decision->vector_count; b++)
        for (uint32_t a = 0; a < b; a++) {
            const char *const one = decision->vectors[a], *const other = decision->vectors[b];
            const size_t i =
                one[count] == other[count] ? NOWHERE : only_difference(one, other, count);
            if (i == NOWHERE || decision->conditions[i].covered)
                continue;
            decision->conditions[i].covered = true;
            decision->conditions[i].pair[0] = a;
            decision->conditions[i].pair[1] = b;
            left--;
        }
}
