/* Prints the nanoseconds of one buffer call, once its memory has been touched. */
#include "clock.h"
#include "module.h"

#include <libprofile/instr_prof.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    enum { CALLS = 3 };
    const char *const call = arguments[1], *const share = arguments[count - 1];
    run_functions(share);
    const uint64_t size = __llvm_profile_get_size_for_buffer();
    char *const buffer = malloc(size);
    int failed = !buffer || __llvm_profile_write_buffer(buffer);
    int64_t elapsed = 0;
    for (int i = 0; i < CALLS && !failed; i++) {
        run_functions(share);
        const int64_t start = now();
        if (strcmp(call, "merge") == 0)
            failed = __llvm_profile_merge_from_buffer(buffer, size);
        else if (strcmp(call, "check") == 0)
            failed = __llvm_profile_check_compatibility(buffer, size);
        else if (strcmp(call, "write") == 0)
            failed = __llvm_profile_write_buffer(buffer);
        else
            __llvm_profile_reset_counters();
        elapsed = now() - start;
    }
    /* So that there are counts to compare after a reset too. */
    run_functions(share);
    printf("%lld\n", (long long)elapsed);
    free(buffer);
    return failed;
}
