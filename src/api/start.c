/* Start-up, which the driver's -u __llvm_profile_runtime pulls in. A program that defines the
 * symbol itself gets none. The shared library always links this file, so the value is checked. */
#include "api/api.h"

enum { OURS = 0x70726F66 };

PRF_WEAK_IN_ARCHIVE int __llvm_profile_runtime = OURS;

#if __STDC_HOSTED__
#include "output/client.h"

/* Before the program's constructors, which may start a thread or exit. No file is touched yet. */
__attribute__((constructor(101))) static void prepare(void)
{
    if (__llvm_profile_runtime == OURS)
        prf_expect_exit(&prf_this_module_info);
}

/* After the program's constructors, so that they can choose the name, and so that our exit handler
 * runs before the destructors that they register. */
__attribute__((constructor)) static void start(void)
{
    if (__llvm_profile_runtime != OURS)
        return;
    prf_start(&prf_this_module_info);
    prf_this_register_exit();
}
#endif
