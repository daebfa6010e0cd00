/* What a report needs of a program that is about to be deleted, as rustdoc's doctests are. Excerpts
 * are kept with the profiles, and are sought only there.
 *
 * The file is a magic line, the time of the link, 1 if the program is big-endian or else 0, the
 * build id, and one section of each kind. Each of the last four follows its size. Numbers have 8
 * bytes, little-endian. */
#ifndef PRF_TOOL_BINARY_EXCERPT_H
#define PRF_TOOL_BINARY_EXCERPT_H

#include "tool/binary/binary.h"

#include <stdio.h>

#define EXCERPT_FOLDER "doctests"
#define EXCERPT_ENDING ".mapping"

struct excerpt {
    struct binary binary; /* a linked one */
    int64_t built;        /* a copy of the file may not keep its time */
};

void write_excerpt(FILE *file, const struct excerpt *excerpt);

/* Writes it beneath a folder of profiles, or fails. */
void save_excerpt(const struct excerpt *excerpt, const char *profiles);

/* Free its binary, also if that is marked as damaged. */
struct excerpt read_excerpt(struct prf_span bytes);

#endif
