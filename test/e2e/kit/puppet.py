"""A program that does what its arguments say, so that many tests can share one build."""

from contextlib import contextmanager

from kit.commands import run_profiled, start_profiled, unexpected
from kit.compilers import COVERAGE, Clang
from kit.programs import cached_build

PUPPET = r"""
void work(void) {}
void other(void) {}
void target_a(void) {}
void target_b(void) {}
void via(void (*target)(void)) { target(); }
void lib_work(void) __attribute__((weak));

static void *plugin;
static FILE *file;
static void call(const char *name) { ((void (*)(void))dlsym(plugin, name))(); }
static void use_up_descriptors(void) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16});
    while (dup(1) >= 0) {}
}

#define STEP(name, action) else if (!strcmp(step, name)) { action; }
#define MUST(condition) if (!(condition)) { perror(step); _exit(99); }
#define SHOW(number) dprintf(1, "%d\n", (int)(number))

int main(int argc, char **argv) {
    static char buffer[1 << 20];
    while (*++argv) {
        char *text = *argv, *step = strsep(&text, "=");
        long n = text ? atol(text) : 1;
        int status;
        size_t size;
        if (!strcmp(step, "fork{")) {
            if (fork())
                while (strcmp(*++argv, "}")) {}
        }
        STEP("}", exit(0))
        STEP("wait", while (wait(&status) > 0) MUST(!status || status == SIGKILL))
        STEP("daemon", MUST(!daemon(1, 1)))
        STEP("work", TIMES(n) work())
        STEP("other", TIMES(n) other())
        STEP("a", TIMES(n) via(target_a))
        STEP("b", TIMES(n) via(target_b))
        STEP("lib", TIMES(n) lib_work())
        STEP("load", MUST(plugin = dlopen(text, RTLD_NOW)))
        STEP("plug", TIMES(n) call("plugin_work"))
        STEP("call", call(text))
        STEP("unload", MUST(!dlclose(plugin)))
        STEP("write", SHOW(__llvm_profile_write_file()))
        STEP("dump", SHOW(__llvm_profile_dump()))
        STEP("set-dumped", __llvm_profile_set_dumped())
        STEP("reset", __llvm_profile_reset_counters())
        STEP("name", __llvm_profile_set_filename(text))
        STEP("show-name", dprintf(1, "%s\n", __llvm_profile_get_filename()))
        STEP("show-prefix", dprintf(1, "%s\n", __llvm_profile_get_path_prefix()))
        STEP("show-live", SHOW(__llvm_profile_is_continuous_mode_enabled()))
        STEP("show-pid", SHOW(getpid()))
        STEP("show-mode", SHOW(__llvm_profile_get_dir_mode()))
        STEP("mode", __llvm_profile_set_dir_mode(strtol(text, 0, 8)))
        STEP("open", MUST(file = fdopen(open(text, O_RDWR | O_CREAT, 0644), "r+b")))
        STEP("object", SHOW(__llvm_profile_set_file_object(file, n)))
        STEP("no-object", __llvm_profile_set_file_object(NULL, 0))
        STEP("close", fclose(file))
        STEP("buffer", size = __llvm_profile_get_size_for_buffer();
             MUST(!__llvm_profile_write_buffer(buffer));
             write(creat(text, 0644), buffer, size))
        STEP("merge", size = read(open(text, O_RDONLY), buffer, sizeof buffer);
             SHOW(__llvm_profile_merge_from_buffer(buffer, size)))
#ifndef STOCK
        STEP("write-all", SHOW(libprofile_write_all()))
        STEP("reset-all", libprofile_reset_all())
        STEP("live-on", __llvm_profile_enable_continuous_mode())
        STEP("live-off", __llvm_profile_disable_continuous_mode())
#endif
        STEP("pause", write(1, "paused\n", 7); MUST(read(0, buffer, 1) >= 0))
        STEP("sh", MUST(!system(text)))
        STEP("cd", MUST(!chdir(text)))
        STEP("raise", raise(n))
        STEP("kill", raise(SIGKILL))
        STEP("abort", abort())
        STEP("fault", *(volatile int *)8 = 0)
        STEP("_exit", _exit(0))
        STEP("quick_exit", quick_exit(0))
        STEP("exec", execv(text, argv); MUST(0))
        STEP("chroot", MUST(!chroot(text) && !chdir("/")))
        STEP("setuid", MUST(!setuid(n)))
        STEP("no-descriptors", use_up_descriptors())
        STEP("close-all", for (int i = 3; i < 1024; i++) close(i))
        else MUST(0)
    }
}
"""

_LIBRARY = "void lib_work(void) {}\n"
_PLUGIN = """
void plugin_work(void) {}
void plugin_write(void) { __llvm_profile_write_file(); }
void plugin_reset(void) { __llvm_profile_reset_counters(); }
"""


class Puppet:
    """Call it with a profile name and a string of steps. Unless `noisy`, stderr must be empty."""

    def __init__(self, path):
        self.path = path

    def __call__(self, name, steps, noisy=False, before=(), **more):
        words = steps.split() if isinstance(steps, str) else steps
        result = run_profiled(name, *before, self.path, *words, **more)
        assert noisy or result.stderr == ""
        return result

    @contextmanager
    def paused(self, name, steps, status=0, options=None):
        """Runs up to the first "pause". The rest runs when the block is left."""
        words = steps.split() if isinstance(steps, str) else steps
        with start_profiled(name, self.path, *words, options=options) as process:
            assert "paused\n" in iter(process.stdout.readline, "")
            yield process
            said = unexpected(process.communicate(timeout=60)[1])
            assert (said, process.returncode) == ("", status)


def successes(steps):
    """What the puppet prints when each of these steps that reports a result succeeds."""
    reporting = ("write", "write-all", "dump", "merge", "object")
    return "0\n" * sum(step.split("=")[0] in reporting for step in steps.split())


def _module(name, text, flags, runtime, version):
    stock = ["-DSTOCK"] if runtime == "stock" else []
    return cached_build(Clang(version), text, *flags, *stock, name=name, runtime=runtime)


def build_puppet(flags=COVERAGE, runtime="static", version=22, library=None):
    """`library` is the runtime of a linked shared library, if there is to be one."""
    if library:
        path = _module("library.so", _LIBRARY, [*flags, "-shared", "-fPIC"], library, version)
        flags = [*flags, "-Wl,--no-as-needed", path]
    return Puppet(_module("puppet", PUPPET, flags, runtime, version))


def build_plugin(flags=COVERAGE, runtime="static", version=22):
    """A path for the step "load"."""
    return _module("plugin.so", _PLUGIN, [*flags, "-shared", "-fPIC"], runtime, version)
