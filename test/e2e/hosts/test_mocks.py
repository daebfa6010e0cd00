"""A program that has replaced libc's functions, at link time or by preloading."""

import pytest
from kit.commands import run, run_profiled
from kit.compilers import PGO, each_runtime
from kit.gcov import build_gcov, gcov_calls
from kit.outputs import each_name, profiles
from kit.programs import WORK, build_main, cached_build, cached_object

MOCKED = """
    open open64 openat creat close read write pread pread64 pwrite pwrite64 readv writev lseek
    lseek64 stat stat64 lstat fstat fstat64 fstatat statx fstatfs access fcntl fcntl64 flock
    ioctl ftruncate ftruncate64 fallocate posix_fallocate fsync mkdir rename link unlink remove
    readlink realpath getcwd chdir dup dup2 dup3 mmap mmap64 munmap mprotect madvise msync
    fgetxattr fsetxattr futimens utimensat getpid getppid gettid getuid geteuid getgid getegid
    uname gethostname prctl kill raise getrlimit sysconf getpagesize syscall time clock_gettime
    gettimeofday nanosleep usleep sleep sched_yield getrandom rand getenv secure_getenv setenv
    sigaction signal sigprocmask pthread_sigmask pthread_self pthread_once pthread_mutex_init
    pthread_mutex_lock pthread_mutex_unlock pthread_mutex_trylock malloc calloc realloc free
    strdup fopen fdopen fclose fread fwrite fseek ftell fflush fileno fprintf snprintf vsnprintf
    strlen strcmp strncmp strchr strrchr strtol atoi memcpy memmove memset memcmp memchr qsort
""".split()
MOCK_CALLED = 99

BODY = """if (argc > 1) close(-1);
    void (*volatile f)(void) = work;
    TIMES(2) f(); __llvm_profile_write_file(); f(); __llvm_profile_dump();
    __llvm_profile_reset_counters(); __llvm_profile_set_filename(NEW_NAME); TIMES(4) f();"""


def mocks(prefix, names):
    """Each names itself and ends the program, with no help from libc."""
    return """static void call(long number, long a, const char *b, long c) {
        __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c)
                         : "rcx", "r11", "memory");
    }""" + "".join(
        f'void mock_{name}(void) __asm__("{prefix}{name}");\n'
        f'void mock_{name}(void) {{ call(1, 2, "{name}", {len(name)}); '
        f'call(231, {MOCK_CALLED}, 0, 0); }}\n'
        for name in names)


def wrapping(clang, names=MOCKED):
    return [cached_object(clang, mocks("__wrap_", names), "-fPIC", prelude=False),
            "-Wl," + ",".join(f"--wrap={name}" for name in names)]


def preloading(clang, names=MOCKED):
    library = cached_build(clang, mocks("", names), "-shared", "-fPIC", runtime="stock")
    return {"LD_PRELOAD": library}


@pytest.mark.parametrize("way", ["wrap", "preload"])
@each_runtime
@each_name
def test_no_mock_is_called(clang, name, way, runtime):
    flags, env = (wrapping(clang), {}) if way == "wrap" else ([], preloading(clang))
    app = build_main(clang, BODY, *PGO, *flags, f'-DNEW_NAME="new/{name}"', runtime=runtime)
    for _ in range(2):
        assert run_profiled(name, app, env=env).stderr == ""
    runs = 2 if "%m" in name else 1
    for directory, calls in ("out", 3 * runs), ("new", 4 * 2):
        profile = clang.read(*profiles(directory))
        assert (profile["work"], profile.values()) == (calls, {"work": calls})
    assert run_profiled(name, app, "call one", env=env, status=MOCK_CALLED).stderr == "close"


@each_runtime
def test_no_mock_is_called_for_a_message(clang, runtime):
    app = build_main(clang, "work();", runtime=runtime)
    said = run_profiled("/dev/null/p.profraw", app, env=preloading(clang)).stderr
    assert said.count("\n") == said.count("Not a directory") == 1


@each_runtime
def test_no_mock_but_getenv_is_called_for_gcov(clang, runtime):
    names = [name for name in MOCKED if name != "getenv"]
    text = WORK + "int main(int argc, char **argv) { if (argc > 1) close(-1); work(); }"
    app = build_gcov(clang, text, runtime=runtime)
    run(app, env=preloading(clang, names))
    clang.link("main", "main.o", "--coverage", *wrapping(clang, names), runtime=runtime)
    run(app)
    assert gcov_calls(clang)["work"] == 2
    assert run(app, "call one", status=MOCK_CALLED).stderr == "close"
