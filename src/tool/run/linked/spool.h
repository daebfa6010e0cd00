/* Under `run --per-test`, each process counts in a folder of its own, beneath a spool in the folder
 * of profiles. `run` empties that folder once the process has ended.
 *
 *   SPOOL/PID.START.HASH/note          who the process is; HASH is of its command line
 *   SPOOL/PID.START.HASH/KEY/          one module's live file, and a mark if it ended in good order
 *   SPOOL/.spare/KEY.N/                such a file with no counts, to save the next one making it
 *
 * A note is three strings, each with a zero byte after it, and then the command line as /proc has
 * it. They are: the time in nanoseconds, "PID.START " for each ancestor, and the working folder. */
#ifndef PRF_TOOL_RUN_LINKED_SPOOL_H
#define PRF_TOOL_RUN_LINKED_SPOOL_H

#include <stdbool.h>

#define PRF_SPOOL_PREFIX ".tests-"
#define PRF_SPOOL_LINK ".tests" /* for a process that has lost its environment */
#define PRF_SPARES ".spare"
#define PRF_NOTE_NAME "note"
#define PRF_MARK_COUNTED "counted"
#define PRF_MARK_IDLE "idle"

/* A variable that names a file with the working folder and command line for notes to have. */
#define PRF_TEST_NAME "LIBPROFILE_RUN_TEST_NAME"

enum { PRF_MOST_SPARES = 32 };

/* For a module that is starting. Returns the folder that it is to count in, or NULL. `remembered`
 * is the folder of profiles that it was linked with, and `has_name` whether its project gave it a
 * file name. */
__attribute__((visibility("hidden"))) const char *prf_join_spool(const volatile char *remembered,
                                                                 bool has_name);

#endif
