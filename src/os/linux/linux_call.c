/* Makes a system call without libc's wrappers, and repeats it after EINTR. */
#include "os/posix/posix.h"

#include <unistd.h>

static inline long call_once(long a, long b, long c, long d, long e, long f, long number)
{
    long result;
#ifndef PRF_KNOWS_KERNEL
    const int saved = errno;
    result = syscall(number, a, b, c, d, e, f);
    result = result == -1 ? -errno : result;
    errno = saved;
#elif defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    result = x0;
#endif
    return result;
}

long prf_system_call(long a, long b, long c, long d, long e, long f, long number)
{
    long result;
    /* An interrupted close has closed, and must not be repeated. */
    while ((result = call_once(a, b, c, d, e, f, number)) == -EINTR)
        if (number == SYS_close)
            return 0;
    return result;
}
