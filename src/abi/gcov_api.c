/* One archive member has every gcov symbol, so that none of stock's is pulled in beside it. */
#include "abi/this_module.h"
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

static struct prf_gcov_client self = {.anchor = &prf_this_anchor};

__attribute__((destructor(100))) static void finish(void)
{
    prf_gcov_finish(&self);
}

/* Clang 11 passes three functions. Its second resets too, so two are enough. */
void llvm_gcov_init(prf_gcov_callback *report, prf_gcov_callback *reset)
{
    prf_gcov_register(&self, report, reset);
}

void llvm_register_writeout_function(prf_gcov_callback *report)
{
    prf_gcov_register(&self, report, NULL);
}

void llvm_register_reset_function(prf_gcov_callback *reset)
{
    prf_gcov_register(&self, NULL, reset);
}

void llvm_delete_reset_function_list(void)
{
    prf_gcov_forget_resets(&self);
}

/* Compiled code calls these two around exec. */
void llvm_writeout_files(void)
{
    prf_gcov_write_all();
}

void llvm_reset_counters(void)
{
    prf_gcov_reset_all();
}

/* Exported, as stock's are, so that a program can reach the copy in a library. */
__attribute__((visibility("default"))) void __gcov_dump(void)
{
    prf_gcov_write_all();
}

__attribute__((visibility("default"))) void __gcov_reset(void)
{
    prf_gcov_reset_all();
}

void __gcov_flush(void)
{
    prf_gcov_write_all();
}

int __gcov_fork(void)
{
    return prf_gcov_fork();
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
