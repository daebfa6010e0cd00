/* The indexed profiles that compilers and llvm-cov read. llvm-profdata makes them. */
#ifndef PRF_TOOL_REPORT_PROFDATA_H
#define PRF_TOOL_REPORT_PROFDATA_H

#include "tool/coverage/build.h"
#include "tool/merge/gather.h"

/* Stages the file `name`, if there is an llvm-profdata that can make it. */
void write_coverage_profdata(const struct build *build, const struct sum *sum, const char *name);

/* Writes pgo.profdata in the folder, or fails. Returns its whole path, as a new string. */
char *write_pgo_profdata(const struct build *build, const struct sum *sum,
                         const struct unsummed *unsummed, const char *folder);

#endif
