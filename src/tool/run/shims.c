#include "tool/run/shims.h"

#include "tool/common/files.h"
#include "tool/common/opt_out.h"
#include "tool/common/programs.h"
#include "tool/run/plugin/name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCRATCH "LIBPROFILE_RUN"
#define FOLDER "LIBPROFILE_RUN_FOLDER"
#define PROFILE "LIBPROFILE_RUN_PROFILE"
#define USERS_RUSTC "LIBPROFILE_RUN_RUSTC"

static const char *mode_name(enum mode mode)
{
    if (mode == AS_IT_IS)
        return "plain";
    return mode == ADD_COVERAGE ? COVERAGE_MODE : mode == ADD_PGO ? "pgo" : "use";
}

bool is_under_run(void)
{
    return *variable(SCRATCH);
}

enum mode current_mode(void)
{
    for (enum mode mode = ADD_COVERAGE; is_under_run() && mode <= USE_PGO; mode++)
        if (equal(variable(MODE), mode_name(mode)))
            return mode;
    return AS_IT_IS;
}

const char *users_rustc(void)
{
    return variable(USERS_RUSTC);
}

const char *profile_folder(void)
{
    return variable(FOLDER);
}

const char *profile_to_use(void)
{
    return variable(PROFILE);
}

static char *event_path(enum event event)
{
    return text("%s/event-%d", variable(SCRATCH), (int)event);
}

void tell_run(enum event event)
{
    char *const path = event_path(event);
    const int descriptor = is_under_run() ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (descriptor >= 0)
        close(descriptor);
    free(path);
}

bool has_happened(enum event event)
{
    char *const path = event_path(event);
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
static char *by_plain_name(const char *path, const char *scratch, const char *name)
{
    if (is_plain_name(path))
        return text("%s", path);
    char *const link = text("%s/%s", scratch, name);
    if (!is_plain_name(link))
        fail("cannot pass the name %s to a compiler. Set TMPDIR to a writable folder.", path);
    if (symlink(path, link))
        fail("cannot make %s: %s", link, strerror(errno));
    return link;
}

/* The project's flags that clang refuses beside ours, or that would spoil what ours do. */
#define OTHER_PROFILES "profile-(instr-)?use|profile-generate(-cold-function-coverage)?"
#define FRONT_END_FLAGS "profile-instr-generate|coverage-(mapping|mcdc)"
#define SAMPLES "profile-sample-use|auto-profile"

/* "^" puts a flag first, so that a project can still opt a file out. "s" puts it in place of those
 * that clash: removing one would leave behind the -Xarch_host that it may follow. */
static char *flag_edits(const char *flag, const char *clashing)
{
    return text("s/^-f(%s)(=.*)?$/%s/ ^%s", clashing, flag, flag);
}

static char *mode_edits(struct run run, const char *shims)
{
    if (run.mode == AS_IT_IS)
        return text("%s", "");
    if (run.mode == ADD_PGO)
        return flag_edits("-fprofile-generate",
                          OTHER_PROFILES "|" FRONT_END_FLAGS "|" SAMPLES
                                         "|cs-profile-generate|memory-profile-use");
    char *first, *all;
    if (run.mode == ADD_COVERAGE) {
        first = flag_edits("-fprofile-instr-generate", OTHER_PROFILES "|cs-profile-generate");
        /* The usual way to opt out is refused too, unless -fno-coverage-mapping goes with it. */
        all = text("%s s/^-fno-profile-instr-generate$/-fprofile-list=%s/" OPT_OUT_LIST "/ "
                   "^-fcoverage-mapping",
                   first, shims);
    } else {
        char *const profile = by_plain_name(run.profile, run.scratch, "pgo.profdata");
        char *const flag = text("-fprofile-use=%s", profile);
        first = flag_edits(flag, OTHER_PROFILES "|" FRONT_END_FLAGS "|" SAMPLES);
        /* Two programs' functions of one name, such as main, make clang warn of a mismatch. */
        all = text("%s ^-Wno-error=backend-plugin", first);
        free(flag);
        free(profile);
    }
    free(first);
    return all;
}

/* An installation for -m32 has a plugin that the system's programs cannot load. The warning is
 * clang-cl's, which has no -B. */
static char *plugin_edits(enum mode mode, const char *shims)
{
    if (mode == AS_IT_IS)
        return text("%s", "");
    if (!is_for_our_machine("/bin/sh"))
        return text("%s" QUIET_EDIT, mode == ADD_COVERAGE ? " ^-fprofile-update=atomic" : "");
    return text(QUIET_EDIT " ^-Wno-unknown-argument ^%s/" PRF_PLUGIN_NAME
                           " ^-Xclang ^-load ^-Xclang",
                shims);
}

/* Edits do not reach into a configuration file. Our own --ld-path would override the one there, but
 * is not for every build: clang 11 refuses it, and it hides from clang which linker it has. */
static bool configuration_names_linker(char *const *command)
{
    static const char *const names[] = {"CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS"};
    static const char separators[] = " \t\n=;'\"";
    struct list words = {0};
    struct buffer contents = {0};
    bool found = false;
    for (size_t i = 0; i < PRF_LENGTH(names); i++)
        list_add_split(&words, variable(names[i]), separators);
    for (; *command; command++)
        list_add_split(&words, *command, separators);
    for (size_t i = 1; i < words.count; i++)
        found |= equal(words.items[i - 1], "--config") && is_regular(words.items[i]) &&
                 !read_file(words.items[i], &contents) &&
                 span_contains(buffer_span(&contents), "--ld-path=");
    free(contents.data);
    list_free(&words);
    return found;
}

static void engage_clang(struct run run, const char *shims)
{
    if (!is_under_run())
        set_variable(USERS_EDITS, text("%s", variable(EDITS)));
    /* "#" keeps clang from listing the edits. A linker that is named by its path or release would
     * pass the shims by; they find out later which one was meant. */
    const char *const own = variable(USERS_EDITS);
    char *const flags = mode_edits(run, shims);
    char *const plugin = plugin_edits(run.mode, shims);
    set_variable(EDITS, text("#%s %s %s ^-B%s/linkers "
                             "s/^--ld-path=.*/--ld-path=%s/linkers/ld/ "
                             "s/^-fuse-ld=[^[:alnum:]].*/-fuse-ld=%s/linkers/ld/ "
                             "s/^-fuse-ld=lld-[0-9]+$/-fuse-ld=lld/%s",
                             own + (*own == '#'), flags,
                             configuration_names_linker(run.command)
                                 ? "^--end-no-unused-arguments ^--ld-path=ld "
                                   "^--start-no-unused-arguments"
                                 : "",
                             shims, shims, shims, plugin));
    free(plugin);
    free(flags);
}

static void engage_other_links(enum mode mode, const char *shims)
{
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

/* Go takes a variable from this file of settings only if the environment lacks it. */
static char *go_setting(const char *name)
{
    char *const path = *variable("GOENV") ? text("%s", variable("GOENV"))
                       : *variable("XDG_CONFIG_HOME")
                           ? text("%s/go/env", variable("XDG_CONFIG_HOME"))
                           : text("%s/.config/go/env", variable("HOME"));
    struct buffer contents = {0};
    struct list lines = {0};
    const char *value = variable(name);
    if (!*value && is_regular(path) && !read_file(path, &contents))
        list_add_split(&lines, (const char *)contents.data, "\n");
    for (size_t i = 0; i < lines.count; i++)
        if (starts_with(lines.items[i], name) && lines.items[i][strlen(name)] == '=')
            value = lines.items[i] + strlen(name) + 1;
    char *const copy = text("%s", value);
    list_free(&lines);
    free(contents.data);
    free(path);
    return copy;
}

/* No cache sees the edits, so each would mix our objects up with ordinary ones. */
static void inform_caches(struct run run)
{
    struct stat profile = {0};
    if (run.profile)
        stat(run.profile, &profile);
    set_variable(BUILD_KEY, text("%s%s_%jx_%jx_%lx", mode_name(run.mode), variable(PER_THREAD),
                                 (uintmax_t)profile.st_ino, (uintmax_t)profile.st_mtime,
                                 profile.st_mtim.tv_nsec));
    if (run.mode == AS_IT_IS)
        return;
    char *const go_flags = go_setting("CGO_CPPFLAGS");
    set_variable("CGO_CPPFLAGS", text("%s -DLIBPROFILE_RUN_%s", go_flags, variable(BUILD_KEY)));
    static const char sccache[] = "SCCACHE_C_CUSTOM_CACHE_BUSTER";
    set_variable(sccache, text("%s%s", variable(sccache), variable(BUILD_KEY)));
    set_variable("CCACHE_DISABLE", text("1"));
    free(go_flags);
}

void engage_shims(struct run run)
{
    char *const installed = installed_path("libprofile");
    char *const shims = by_plain_name(installed, run.scratch, "shims");
    if (run.mode != AS_IT_IS || !is_under_run())
        set_variable(PER_THREAD, text("%s", run.per_thread ? "1" : ""));
    if (run.mode == AS_IT_IS && (run.mode = current_mode()) == USE_PGO)
        run.profile = profile_to_use();
    engage_clang(run, shims);
    engage_other_links(run.mode, shims);
    engage_rustc(shims);
    inform_caches(run);
    set_variable(MODE, text("%s", mode_name(run.mode)));
    set_variable(PROFILE, text("%s", run.profile ? run.profile : ""));
    set_variable(FOLDER, text("%s", run.folder ? run.folder : ""));
    set_variable(SCRATCH, text("%s", run.scratch));
    free(shims);
    free(installed);
}

/* Takes the folders whose `tool` is this program out of a search path. An empty entry stays. */
static void remove_from_path(const char *name, const char *tool)
{
    char *kept = NULL;
    for (const char *next = variable(name), *end = next; *end; next = end + 1) {
        end = strchrnul(next, ':');
        const int length = (int)(end - next);
        char *const path = text("%.*s/%s", length, next, tool);
        if (!is_same_file(path, THIS_PROGRAM)) {
            char *const longer = text("%s%s%.*s", kept ? kept : "", kept ? ":" : "", length, next);
            free(kept);
            kept = longer;
        }
        free(path);
    }
    set_variable(name, kept ? kept : text("%s", ""));
}

void hide_linker_shims(void)
{
    if (is_under_run())
        set_variable(EDITS, text("%s", variable(USERS_EDITS)));
    remove_from_path("COMPILER_PATH", "ld");
    remove_from_path("PATH", "ld");
}

void hide_rustc_shim(void)
{
    if (is_same_file(variable("RUSTC"), THIS_PROGRAM))
        set_variable("RUSTC", text("%s", users_rustc()));
    remove_from_path("PATH", "rustc");
}
