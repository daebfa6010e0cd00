/* Giving back what the core allocated for a library.
 *
 * A destructor cannot tell dlclose from exit. At exit other threads run on, and later destructors
 * may call in. So only what no thread can be reading is given back, and the module stays usable. */
#ifndef PRF_CORE_UNLOAD_H
#define PRF_CORE_UNLOAD_H

#include "core/descriptor.h"

/* For the file layer, when it has closed the module. */
void prf_unload_closed(struct prf_binary *binary);

/* Does nothing while the file layer has the module open. */
void prf_unload(struct prf_binary *binary);

#endif
