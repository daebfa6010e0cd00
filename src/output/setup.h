/* The beginning and the end of a module's output. */
#ifndef PRF_OUTPUT_SETUP_H
#define PRF_OUTPUT_SETUP_H

#include "output/output.h"

/* Makes the output a member of the process, which does what `act` does. */
void prf_open_output(const struct prf_call *call, const struct prf_client *client, prf_actor *act);

/* Reads the environment. The program's constructors may change it, so start-up does this again. */
void prf_configure(const struct prf_call *call, struct prf_output *output);

void prf_close_output(const struct prf_call *call, struct prf_output *output);

#endif
