/* How a module asks for a variable that the program may supply by replacing getenv. */
#ifndef PRF_OS_GETENV_H
#define PRF_OS_GETENV_H

#include <stddef.h>

typedef char *prf_getenv(const char *name);

#ifdef _WIN32
#define PRF_GETENV NULL /* its answers are not in UTF-8 */
#else
#include <stdlib.h>
#define PRF_GETENV getenv
#endif

#endif
