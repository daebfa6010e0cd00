/* Gives the runtime a file name and a version hint, where the program has none of its own. The
 * link has --wrap for both variables, so no definition of the program's can clash with these. */
#include "tool/run/linked/defaults.h"

#include "support/abi.h"
#include "tool/run/linked/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

enum { LONGEST_NAME = 4095 };

extern const char __real___llvm_profile_filename[] HIDDEN;
extern const unsigned __real_libprofile_llvm_major HIDDEN;
HIDDEN char __wrap___llvm_profile_filename[LONGEST_NAME + 2];
HIDDEN unsigned __wrap_libprofile_llvm_major;

static volatile struct prf_link_defaults defaults = {.mark = PRF_DEFAULTS_MARK};

/* The program may have replaced libc's functions, so none is called but syscall. */
static size_t add_to_name(size_t length, const volatile char *part)
{
    while (*part && length <= LONGEST_NAME)
        __wrap___llvm_profile_filename[length++] = *part++;
    return length;
}

/* Compilers name the profile default_%m.profraw, or the like, when the project does not. */
static bool is_chosen(const char *name)
{
    const char *usual = "default_%m";
    if (!*name)
        return false;
    while (*usual && *name == *usual)
        name++, usual++;
    return *usual;
}

/* A binary that was moved to another machine writes where it would have without `run`. */
static bool folder_is_there(void)
{
    const int error = errno;
    const long folder =
        syscall(SYS_openat, AT_FDCWD, defaults.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        syscall(SYS_close, folder);
    errno = error;
    return folder >= 0;
}

/* Before the runtime's first constructor, which has 101. */
__attribute__((constructor(100))) static void apply_defaults(void)
{
    const char *const own = __real___llvm_profile_filename;
    const char *const of_test = prf_join_spool(defaults.folder, is_chosen(own));
    if (of_test)
        add_to_name(add_to_name(add_to_name(0, PRF_OUTRANKING_NAME), of_test),
                    "/%c" PRF_RUN_FILE_NAME);
    else if (!is_chosen(own) && *defaults.folder && folder_is_there())
        add_to_name(add_to_name(0, defaults.folder), "/%c" PRF_RUN_FILE_NAME);
    else
        add_to_name(0, own);
    const unsigned hint = __real_libprofile_llvm_major;
    __wrap_libprofile_llvm_major = hint ? hint : defaults.llvm_major;
}
