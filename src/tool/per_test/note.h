/* What a process says of itself when it starts under `run --per-test`, and the names made of it. */
#ifndef PRF_TOOL_PER_TEST_NOTE_H
#define PRF_TOOL_PER_TEST_NOTE_H

#include "tool/common/support.h"

struct note {
    uint64_t time;
    struct list ancestors; /* "PID.START" */
    char *command;         /* one line that a shell can run in the folder `home` */
};

/* False if it is not there, or is damaged. */
bool read_note(const char *path, const char *home, struct note *note);
void free_note(struct note *note);

/* A new string: as much of a command as is safe in a file's name, on any system. */
char *file_name_for(const char *command);

#endif
