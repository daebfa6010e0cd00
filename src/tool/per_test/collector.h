/* The part of `run --per-test` that turns what each process leaves in the spool into a test's file,
 * and adds its counts to the ordinary profiles. A thread does this while the command runs, so the
 * spool holds little more than the processes that are alive. */
#ifndef PRF_TOOL_PER_TEST_COLLECTOR_H
#define PRF_TOOL_PER_TEST_COLLECTOR_H

struct collector;

/* Both are the real paths of folders. */
struct collector *start_collector(const char *profiles, const char *tests);

/* The name of the folder, within that of the profiles, which processes are to be told. */
const char *spool_name(const struct collector *collector);

/* Collects the rest, says what is missing, and frees the collector. */
void finish_collector(struct collector *collector);

#endif
