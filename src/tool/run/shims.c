#include "tool/run/shims.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/run/plugin/name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Clang applies the edits in this variable to its arguments, whoever calls it. */
#define EDITS "CCC_OVERRIDE_OPTIONS"

#define SCRATCH "LIBPROFILE_RUN"
#define MODE "LIBPROFILE_RUN_MODE"
#define USERS_EDITS "LIBPROFILE_RUN_EDITS"
#define USERS_RUSTC "LIBPROFILE_RUN_RUSTC"

const char *mode_name(enum mode mode)
{
    return mode == ADD_COVERAGE ? "coverage" : mode == ADD_PGO ? "pgo" : "as it is";
}

bool is_under_run(void)
{
    return *variable(SCRATCH);
}

enum mode current_mode(void)
{
    for (enum mode mode = ADD_COVERAGE; is_under_run() && mode <= ADD_PGO; mode++)
        if (equal(variable(MODE), mode_name(mode)))
            return mode;
    return AS_IT_IS;
}

const char *users_rustc(void)
{
    return variable(USERS_RUSTC);
}

static char *event_path(const char *scratch, enum event event)
{
    return text("%s/event-%d", scratch, (int)event);
}

void tell_run(enum event event)
{
    char *const path = event_path(variable(SCRATCH), event);
    const int descriptor = is_under_run() ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (descriptor >= 0)
        close(descriptor);
    free(path);
}

bool happened(const char *scratch, enum event event)
{
    char *const path = event_path(scratch, event);
    const bool found = !access(path, F_OK);
    free(path);
    return found;
}

static void put_first(const char *name, const char *shims, const char *folder)
{
    const char *const rest = variable(name);
    set_variable(name, text("%s/%s%s%s", shims, folder, *rest ? ":" : "", rest));
}

/* Edits, search paths and libtool all split names, so an awkward one is reached through a link. */
static char *shims_by_plain_name(const char *scratch)
{
    char *const shims = installed_path("libprofile");
    if (is_plain_name(shims))
        return shims;
    char *const link = text("%s/shims", scratch);
    if (symlink(shims, link))
        fail("cannot make %s: %s", link, strerror(errno));
    free(shims);
    return link;
}

/* "^" puts a flag first, so that a project can still opt a file out, and "s" replaces those that
 * clang would refuse beside ours. */
static char *instrumenting_edits(enum mode mode, const char *shims)
{
    static const char quiet[] = "-Qunused-arguments"; /* for assembly, and for -E */
    if (mode == ADD_PGO)
        return text("s/^-f((cs-)?profile-(instr-)?(generate|use)|coverage-(mapping|mcdc))(=.*)?$/"
                    "%s/ ^%s ^-fprofile-generate",
                    quiet, quiet);
    /* The usual way to opt out is among those, unless -fno-coverage-mapping goes with it. */
    if (mode == ADD_COVERAGE)
        return text("s/^-f(cs-)?profile-(generate|use|instr-use)(=.*)?$/%s/ "
                    "s/^-fno-profile-instr-generate$/-fprofile-list=%s/nothing.list/ "
                    "^%s ^-fprofile-instr-generate ^-fcoverage-mapping",
                    quiet, shims, quiet);
    return text("%s", "");
}

/* An installation for -m32 has a plugin that the system's programs cannot load. The warning is
 * clang-cl's, which has no -B. */
static char *sparing_edits(enum mode mode, const char *shims)
{
    char *const plugin = text("%s/" PRF_PLUGIN_NAME, shims);
    char *const edits =
        mode != AS_IT_IS && is_for_our_machine("/bin/sh")
            ? text("^-Wno-unknown-argument ^-fno-integrated-cc1 ^%s ^-Xclang ^-load ^-Xclang",
                   plugin)
            : text("%s", "");
    free(plugin);
    return edits;
}

static void engage_linkers(enum mode mode, const char *shims)
{
    if (!is_under_run())
        set_variable(USERS_EDITS, text("%s", variable(EDITS)));
    /* "#" keeps clang from listing the edits. A linker that is named by its path or release would
     * pass the shims by; they find out later which one was meant. */
    const char *const own = variable(USERS_EDITS);
    char *const instrumenting = instrumenting_edits(mode, shims);
    char *const sparing = sparing_edits(mode, shims);
    set_variable(EDITS, text("#%s %s %s ^-B%s/linkers "
                             "s/^--ld-path=.*/--ld-path=%s/linkers/ld/ "
                             "s/^-fuse-ld=[^[:alnum:]].*/-fuse-ld=%s/linkers/ld/ "
                             "s/^-fuse-ld=lld-[0-9]+$/-fuse-ld=lld/",
                             own + (*own == '#'), instrumenting, sparing, shims, shims, shims));
    free(sparing);
    free(instrumenting);
    /* gcc may be the one to link what clang was made to instrument. */
    if (mode != AS_IT_IS)
        put_first("COMPILER_PATH", shims, "linkers");
    /* PGO code calls the runtime, so a link by ld itself needs us too. */
    char *const ld = find_program("ld");
    if (mode == ADD_PGO && ld)
        put_first("PATH", shims, "only_ld");
    free(ld);
}

static void engage_rustc(const char *shims)
{
    /* Without Rust, a build must not come to think that there is one. */
    char *const on_path = find_program("rustc");
    if (on_path)
        put_first("PATH", shims, "rust");
    if (!is_same_file(variable("RUSTC"), THIS_PROGRAM))
        set_variable(USERS_RUSTC, text("%s", variable("RUSTC")));
    /* rustup may put its own folder first in PATH again. The dot tells the shim that it stands for
     * RUSTC, and not for the rustc on PATH. */
    if (on_path || *users_rustc())
        set_variable("RUSTC", text("%s/rust/./rustc", shims));
    /* Cargo would remember what the shim said about itself in another mode. */
    set_variable("CARGO_CACHE_RUSTC_INFO", text("0"));
    free(on_path);
}

void engage_shims(enum mode mode, const char *scratch)
{
    char *const shims = shims_by_plain_name(scratch);
    if (mode == AS_IT_IS)
        mode = current_mode();
    engage_linkers(mode, shims);
    engage_rustc(shims);
    /* ccache does not see the edits, and would mix instrumented objects up with others. */
    if (mode != AS_IT_IS)
        set_variable("CCACHE_DISABLE", text("1"));
    set_variable(MODE, text("%s", mode_name(mode)));
    set_variable(SCRATCH, text("%s", scratch));
    free(shims);
}

void hide_shims(void)
{
    if (is_under_run())
        set_variable(EDITS, text("%s", variable(USERS_EDITS)));
    struct list folders = {0};
    char *kept = text("%s", "");
    list_add_split(&folders, variable("COMPILER_PATH"), ":");
    for (size_t i = 0; i < folders.count; i++) {
        char *const linker = text("%s/ld", folders.items[i]);
        if (!is_same_file(linker, THIS_PROGRAM)) {
            char *const longer = text("%s%s%s", kept, *kept ? ":" : "", folders.items[i]);
            free(kept);
            kept = longer;
        }
        free(linker);
    }
    set_variable("COMPILER_PATH", kept);
    list_free(&folders);
}
