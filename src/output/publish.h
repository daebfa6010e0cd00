/* Small files in formats that have no padding to hide behind: written under another name first. */
#ifndef PRF_OUTPUT_PUBLISH_H
#define PRF_OUTPUT_PUBLISH_H

#include "output/name.h"

/* Makes `path` appear whole. Unless `replace` is set, EEXIST if it is there already. */
int prf_publish(const struct prf_path *path, struct prf_span contents, bool replace,
                unsigned directory_mode, struct prf_path *temporary);

#endif
