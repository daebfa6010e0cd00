/* A profile of this 64-bit machine, as another would have written it. */
#ifndef TEST_ABROAD_H
#define TEST_ABROAD_H

#include "support/support.h"

/* `ours` is one sound profile. The result is on the heap. */
struct prf_span written_abroad(struct prf_span ours, bool narrow, bool swapped);

#endif
