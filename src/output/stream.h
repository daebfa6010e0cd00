/* Destinations that can only be added to: pipes, devices, and the program's own FILE. */
#ifndef PRF_OUTPUT_STREAM_H
#define PRF_OUTPUT_STREAM_H

#include "output/delivery.h"

int prf_deliver_to_stream(struct prf_output *output, struct prf_delivery *delivery);

#endif
