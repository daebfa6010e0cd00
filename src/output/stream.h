/* Destinations that can only be added to: pipes, devices, and the program's own FILE. */
#ifndef PRF_OUTPUT_STREAM_H
#define PRF_OUTPUT_STREAM_H

#include "output/attempt.h"

/* Sends the counts of the attempt's request, and sets its outcome. */
void prf_send_to_stream(struct prf_attempt *attempt);

#endif
