/* Getting counts into the current destination: its file, open and locked, and then its siblings.
 *
 *     while (prf_attempt_next(attempt))
 *         prf_attempt_store(attempt, request);
 */
#ifndef PRF_OUTPUT_ATTEMPT_H
#define PRF_OUTPUT_ATTEMPT_H

#include "output/output.h"
#include "store/store.h"

struct prf_attempt {
    const struct prf_call *call;
    struct prf_output *output;
    struct prf_span scratch;
    bool claims, exiting;

    uint32_t count;
    uint64_t sibling;
    const char *name; /* for messages */
    struct prf_path *path;
    struct prf_opened opened;
    bool is_open, blind, unguarded;
    bool ledger_changed; /* on meeting this file, so that a difference must be taken anew */
    enum prf_reason first_refusal;
    struct prf_request request;
    struct prf_placement placement;
    struct prf_outcome outcome;
};

/* The attempt lies in `scratch`, and has the rest of it. */
struct prf_attempt *prf_attempt_begin(const struct prf_call *call, struct prf_output *output,
                                      struct prf_span scratch);

/* Closes the last file, and opens the one that its outcome calls for. False when there is none. */
bool prf_attempt_next(struct prf_attempt *attempt);

/* Stores what the caller has put in `attempt->request`, and if that succeeds writes the receipt. */
bool prf_attempt_store(struct prf_attempt *attempt);

/* After a chroot the name means another place, and says nothing about a live file. */
struct prf_file_id prf_root_directory(void);

#endif
