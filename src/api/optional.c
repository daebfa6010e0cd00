/* The clang configuration file asks for this member. It links us into every program of a build, and
 * those that are not instrumented are to write nothing. */
#include "api/api.h"

__attribute__((constructor(100))) void prf_only_if_instrumented(void);

void prf_only_if_instrumented(void)
{
    prf_this_may_be_uninstrumented = true;
}
