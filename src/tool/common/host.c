/* What the core asks of its surroundings, as far as the command uses the core. */
#include "support/host.h"

#include "tool/common/support.h"

#include <stdlib.h>

struct prf_span prf_allocate(size_t size)
{
    return (struct prf_span){allocate(size, 1), size};
}

void prf_release(struct prf_span *memory)
{
    free(memory->data);
    *memory = (struct prf_span){0};
}
