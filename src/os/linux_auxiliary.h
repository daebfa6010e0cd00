/* What the kernel tells a program at its start. */
#ifndef PRF_OS_LINUX_AUXILIARY_H
#define PRF_OS_LINUX_AUXILIARY_H

#include <sys/auxv.h>

#ifdef __GLIBC__
/* The name that programs do not mock. Other C libraries do not export it. */
unsigned long __getauxval(unsigned long type);
#define PRF_AUXILIARY __getauxval
#else
#define PRF_AUXILIARY getauxval
#endif

#endif
