/* The driver's -u __llvm_profile_runtime pulls this in. A program that defines the symbol itself
 * gets no start-up. With the shared library this file is always linked, so the value tells. */
#include "abi/this_module.h"

enum { OURS = 0x70726F66 };

__attribute__((weak)) int __llvm_profile_runtime = OURS;

#if __STDC_HOSTED__
#include "output/client.h"

/* Before the program's constructors, which may set a name, start a thread or exit. */
__attribute__((constructor(101))) static void start(void)
{
    if (__llvm_profile_runtime != OURS)
        return;
    prf_start(&prf_this_client);
    prf_expect_exit(&prf_this_client);
}

/* After them, so that the handler runs before the destructors that they register. */
__attribute__((constructor)) static void register_exit_handler(void)
{
    if (__llvm_profile_runtime == OURS)
        __llvm_profile_register_write_file_atexit();
}
#endif
