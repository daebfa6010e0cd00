/* libprofile's clang configuration file links us into every program of a build. It names this
 * function with -u, so that programs which are not instrumented write nothing. */
#include "api/api.h"

__attribute__((constructor(100))) void prf_only_if_instrumented(void);

void prf_only_if_instrumented(void)
{
    prf_this_may_be_uninstrumented = true;
}
