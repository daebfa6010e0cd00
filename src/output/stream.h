/* Destinations that can only be added to: pipes, devices, and the program's own FILE. */
#ifndef PRF_OUTPUT_STREAM_H
#define PRF_OUTPUT_STREAM_H

#include "output/attempt.h"

/* Sends the counts of the attempt's request, then the annex if there is one, and sets the outcome.
 */
void prf_send_to_stream(struct prf_attempt *attempt, const struct prf_annex *annex);

#endif
