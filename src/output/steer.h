/* What a module's output does when it is told to, whether by the module or by another. */
#ifndef PRF_OUTPUT_STEER_H
#define PRF_OUTPUT_STEER_H

#include "output/save.h"

/* Enters, and opens the module's output the first time. If NULL there is nothing to leave. */
struct prf_output *prf_enter_output(const struct prf_client *client, struct prf_entry *entry);

/* Runs the statement that follows with `output` entered in `call`, if it can be. */
#define PRF_WITH_OUTPUT(client)                                                                    \
    struct prf_entry entry;                                                                        \
    const struct prf_call *const call __attribute__((unused)) = &entry.call;                       \
    for (struct prf_output *output = prf_enter_output(client, &entry); output;                     \
         prf_leave(&entry), output = NULL)

/* Makes the current destination ready: emptied if it is a new run's, and live if that is wanted.
 * `old_name` is the name that was in use until now, if any. */
void prf_settle(const struct prf_call *call, struct prf_output *output,
                const struct prf_name *old_name);

/* A save, with all that it may call for. These return 0, or -1 after saying why. */
int prf_save_module(const struct prf_call *call, struct prf_output *output,
                    enum prf_occasion occasion, bool dumps);
int prf_perform(const struct prf_call *call, struct prf_output *output, struct prf_order order);

#endif
