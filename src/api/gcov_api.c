/* The calls for --coverage, in one archive member so that none of stock's is linked beside it. */
#include "api/api.h"
#include "gcov/gcov.h"

void llvm_gcov_init(prf_gcov_callback *report, prf_gcov_callback *reset);
void llvm_register_writeout_function(prf_gcov_callback *report);
void llvm_register_reset_function(prf_gcov_callback *reset);
void llvm_delete_reset_function_list(void);
void llvm_writeout_files(void);
void llvm_reset_counters(void);
void llvm_gcda_start_file(const char *name, uint32_t version, uint32_t stamp);
void llvm_gcda_emit_function(uint32_t id, uint32_t line_checksum, uint32_t graph_checksum);
void llvm_gcda_emit_arcs(uint32_t count, uint64_t *counters);
void llvm_gcda_summary_info(void);
void llvm_gcda_end_file(void);
void __gcov_flush(void);
int __gcov_fork(void);

static struct prf_gcov_info self = {.anchor = &prf_this_anchor, .read_variable = PRF_GETENV};

/* Stock-linked modules register in these two exported lists, and a dump or a reset calls every
 * node. We join them, so that either runtime reaches the other's modules. */
struct node {
    uintptr_t owner;
    prf_gcov_callback *call;
    struct node *next;
};

struct list {
    struct node *head, *tail;
};

PRF_EXPORTED struct list writeout_fn_list, reset_fn_list;

static void write_own(void)
{
    prf_gcov_write(&self);
}

static void reset_own(void)
{
    prf_gcov_reset(&self);
}

/* Stock's owners are addresses. Ours is the ABI number, by which we skip the nodes of this release:
 * prf_gcov_write(NULL) has reached those modules already. */
static struct node write_node = {PRF_ABI, write_own, NULL};
static struct node reset_node = {PRF_ABI, reset_own, NULL};

static void add_node(struct list *list, struct node *node)
{
    struct node **link = &list->head;
    while (*link && *link != node)
        link = &(*link)->next;
    if (!*link)
        *link = list->tail = node;
}

static void remove_node(struct list *list, const struct node *node)
{
    list->tail = NULL;
    for (struct node **link = &list->head; *link;) {
        if (*link == node)
            *link = node->next;
        else
            link = &(list->tail = *link)->next;
    }
}

static void call_other_runtimes(const struct list *list)
{
    for (const struct node *node = list->head; node; node = node->next)
        if (node->owner != PRF_ABI)
            node->call();
}

PRF_DESTRUCTOR(100, finish)
{
    /* Write first, in case one of the remaining destructors ends the process. */
    PRF_AWAIT_DESTRUCTORS(write_own());
    remove_node(&writeout_fn_list, &write_node);
    remove_node(&reset_fn_list, &reset_node);
    prf_gcov_finish(&self);
}

static void register_callbacks(prf_gcov_callback *report, prf_gcov_callback *reset)
{
    prf_this_may_be_uninstrumented = true;
    prf_gcov_register(&self, report, reset);
    add_node(&writeout_fn_list, &write_node);
    add_node(&reset_fn_list, &reset_node);
}

/* Clang 11 passes three functions. Its second resets too, so two are enough. */
void llvm_gcov_init(prf_gcov_callback *report, prf_gcov_callback *reset)
{
    register_callbacks(report, reset);
}

void llvm_register_writeout_function(prf_gcov_callback *report)
{
    register_callbacks(report, NULL);
}

void llvm_register_reset_function(prf_gcov_callback *reset)
{
    register_callbacks(NULL, reset);
}

void llvm_delete_reset_function_list(void)
{
    prf_gcov_forget_resets(&self);
}

/* Compiled code calls these two around exec, which would end every module with nothing written. */
void llvm_writeout_files(void)
{
    prf_gcov_write(NULL);
}

void llvm_reset_counters(void)
{
    reset_own();
}

/* Exported, as stock's are, so that a program can reach the copy in a library. */
PRF_EXPORTED void __gcov_dump(void)
{
    prf_gcov_write(NULL);
    call_other_runtimes(&writeout_fn_list);
}

PRF_EXPORTED void __gcov_reset(void)
{
    prf_gcov_reset(NULL);
    call_other_runtimes(&reset_fn_list);
}

/* Weak, since stock dropped it in version 12, and programs have supplied their own. */
__attribute__((weak)) void __gcov_flush(void)
{
    __gcov_dump();
    call_other_runtimes(&reset_fn_list);
}

int __gcov_fork(void)
{
    return prf_gcov_fork(&self, PRF_FORK);
}

void llvm_gcda_start_file(const char *name, uint32_t version, uint32_t stamp)
{
    prf_gcov_start_file(&self, name, version, stamp);
}

void llvm_gcda_emit_function(uint32_t id, uint32_t line_checksum, uint32_t graph_checksum)
{
    prf_gcov_function(&self, id, line_checksum, graph_checksum);
}

void llvm_gcda_emit_arcs(uint32_t count, uint64_t *counters)
{
    prf_gcov_arcs(&self, count, counters);
}

void llvm_gcda_summary_info(void)
{
    prf_gcov_summary(&self);
}

void llvm_gcda_end_file(void)
{
    prf_gcov_end_file(&self);
}
