/* Which function the counters of each record of a profile belong to. */
#ifndef PRF_TOOL_COVERAGE_OWNERS_H
#define PRF_TOOL_COVERAGE_OWNERS_H

#include "tool/coverage/build.h"

/* An owner is a place in `build.functions`, or NOWHERE, or this. */
#define DISPUTED (NOWHERE - 1)

/* The first record of a name and hash, or NOWHERE. */
size_t find_record(const struct sum_module *module, const struct member *member);

/* Enters the program's claims in `owners`, which has a place for each of the module's functions. */
void claim_records(const struct build *build, const struct program *program,
                   const struct sum_module *module, size_t *owners);

bool record_ran(const struct sum *sum, const struct sum_module *module, size_t record);

/* Evaluates the function with the record's counters, and adds that to its counts. */
void add_record(struct function *function, const struct sum *sum, const struct sum_module *module,
                size_t record);

#endif
