/* Adding a profile to the end of a file, which stays readable if we are killed at any moment.
 *
 * Readers skip zeros between profiles and bytes that a profile calls padding, and a write within
 * one page happens whole or not at all. So a tiny profile, the cover, goes first and is stretched
 * over the space; the body is written underneath; and the real first page replaces the cover. */
#ifndef PRF_STORE_APPEND_H
#define PRF_STORE_APPEND_H

#include "core/writer.h"
#include "os/os.h"

struct prf_file_end {
    size_t size;  /* of the file so far */
    size_t room;  /* zeros to leave after the profile */
    bool lasting; /* the next run is not expected to empty the file */
};

/* Plans the draft, which gets its start, and writes it. On failure the file is cut back to its
 * size.  */
int prf_append(const struct prf_file *file, struct prf_file_end end, struct prf_draft *draft,
               struct prf_span scratch);

/* The same for a file without locks: one write to wherever its end is by then, which a kill can
 * cut. */
int prf_append_at_once(const struct prf_file *file, size_t size, struct prf_draft *draft,
                       struct prf_span scratch);

#endif
