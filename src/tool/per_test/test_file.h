/* What one test process ran. A raw profile would be nine times the size, as it needs each function's
 * record and name, and a report would count it a second time.
 *
 *   file:     TEST_MAGIC, 1 if counts are missing or else 0, the number of commands, those, modules
 *   command:  its size and its text. The first is the test's, and the others are its callers'
 *   module:   the size of its build id, that, the size of a counter, the number of functions, those
 *   function: the hashes of its name and of its code, the number of counters, those
 *
 * Hashes have 8 bytes, little-endian. All other numbers are LEB128. */
#ifndef PRF_TOOL_PER_TEST_TEST_FILE_H
#define PRF_TOOL_PER_TEST_TEST_FILE_H

#include "tool/merge/raw_file.h"

#define TEST_MAGIC "libprofile test 1\n"
#define TEST_ENDING ".test"
#define UNFINISHED_ENDING ".unfinished" /* marks a folder that a `run` has yet to complete */

/* A process and each of its forked children has its own, as their counters do not add up. */
struct test_module {
    struct prf_span build_id;
    size_t counter_size, function_count;
    struct prf_span functions; /* for take_function */
};

struct test_function {
    uint64_t name_hash, code_hash;
    struct buffer counters; /* as in a profile */
};

struct test_file {
    /* Its own is empty if it stands for all the processes that did not say who they were. */
    struct list commands;
    bool incomplete;
    struct test_module *modules;
    size_t module_count;
};

/* Adds the functions of `profile` that ran to `modules`. False, with no change, if none did. */
bool add_test_module(struct buffer *modules, const struct prf_profile *profile);

/* The bytes of a file. */
struct buffer encode_test(const struct list *commands, bool incomplete, struct prf_span modules);

/* False if it is damaged. The result points into `bytes`; free it either way. */
bool parse_test(struct prf_span bytes, struct test_file *file);
void free_test(struct test_file *file);

/* Takes the next off a parsed module's `functions`. `function` is all zeros, or the last. */
bool take_function(struct test_module *module, struct test_function *function);

#endif
