"""The program cannot tell that the runtime is there."""

import os
import re
import socket
import subprocess
from pathlib import Path

import pytest
from kit.commands import run, run_profiled, start_profiled
from kit.compilers import COVERAGE, PGO, each_runtime
from kit.environments import needs, once
from kit.outputs import LIVE, PLAIN, POOL, each_name, file_names, profiles
from kit.programs import build_main, many_functions

UNWRITABLE = "/dev/null/p.profraw"

# Prints all that a program could notice.
OBSERVE = """
#include <dirent.h>
#include <stdio.h>
void list(const char *path) {
    struct dirent **entries;
    TIMES(scandir(path, &entries, 0, alphasort)) putchar('+');
    puts(path);
}
void observe(void) {
    printf("errno %d\\n", errno);
    for (char **variable = environ; *variable; variable++)
        if (!strstr(*variable, "__LLVM_PROFILE_RT_INIT_ONCE=")) puts(*variable);
    sigset_t blocked, pending;
    sigprocmask(0, 0, &blocked);
    sigpending(&pending);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, 0, &action);
        printf("%p %d %d\\n", action.sa_handler, sigismember(&blocked, number),
               sigismember(&pending, number));
    }
    mode_t mask = umask(0);
    umask(mask);
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancellation);
    printf("%o %d %s %s\\n", mask, cancellation, getcwd(0, 0), dlerror());
    list("/proc/self/fd");
    list("/proc/self/task");
}
"""


@each_runtime
@pytest.mark.parametrize("name", [
    PLAIN, pytest.param(LIVE, marks=needs("mapped-locks")), POOL, UNWRITABLE,
])
@needs("proc")
def test_process_looks_as_it_does_without_profiling(clang, name, runtime):
    body = "observe(); errno = EDOM; SAVE; observe();"
    bare = build_main(clang, body, "-DSAVE=", before=OBSERVE, name="bare", runtime="stock")
    calls = "-DSAVE=__llvm_profile_write_file(); __llvm_profile_reset_counters()"
    app = build_main(clang, body, *PGO, calls, before=OBSERVE, runtime=runtime)
    assert run_profiled(name, app).stdout == run_profiled(name, bare).stdout


@pytest.mark.parametrize("name", [PLAIN, POOL, LIVE, UNWRITABLE])
def test_no_call_to_malloc(clang, name):
    before = "".join(f"void *{f}() {{ _exit(70); }}\n" for f in ("malloc", "calloc", "realloc"))
    Path("heap.c").write_text("void _exit(int);\n" + before)
    body = f"""void (*volatile f)(void) = work; f();
        __llvm_profile_write_file(); __llvm_profile_set_filename("other/{name}");"""
    run_profiled(name, build_main(clang, body, *PGO, "-fno-builtin", "heap.c"))
    assert clang.read(*profiles("other"))["work"] == 1


def test_program_finds_its_signal_unclaimed(clang):
    body = """if (signal(SIGTERM, (void (*)(int))work) != SIG_DFL) return 1;
        TIMES(4) work(); raise(SIGTERM);"""
    run_profiled(PLAIN, build_main(clang, body))
    assert clang.read()["work"] == 5


@each_name
def test_descriptors_closed_and_reused(clang, name):
    body = """work(); __llvm_profile_write_file(); closefrom(3);
        int own = open("own", O_RDWR | O_CREAT, 0644);
        TIMES(500) dup(own);
        work();"""
    run_profiled(name, build_main(clang, body))
    assert (clang.read()["work"], Path("own").read_bytes()) == (2, b"")


@each_name
def test_standard_streams_closed(clang, name):
    app = build_main(clang, "work(); closefrom(0);")
    run_profiled(name, app, options="verbose=1")
    assert clang.read()["work"] == 1


def test_no_free_descriptor_is_reported(clang):
    body = "setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}); while (dup(1) >= 0) {} return 3;"
    assert "Too many open files" in run_profiled(POOL, build_main(clang, body), status=3).stderr


@each_name
def test_write_fits_a_small_signal_stack(clang, name):
    before = """void on_signal(int number) {
            __llvm_profile_write_file();
            __llvm_profile_set_filename("/dev/null/x"); __llvm_profile_write_file();
        }
        void idle(int number) {}
        enum { SIZE = 1 << 16 };
        char stack[SIZE];
        long depth(void (*handler)(int)) {
            memset(stack, 1, SIZE);
            sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIZE}, 0);
            struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
            sigaction(SIGUSR1, &action, 0);
            raise(SIGUSR1);
            return SIZE - strspn(stack, "\\1");
        }"""
    body = "long ours = depth(on_signal) - depth(idle); write(1, &ours, sizeof ours);"
    app = build_main(clang, body, *PGO, "-Wl,-z,now", before=before)
    assert 0 < int.from_bytes(run_profiled(name, app, text=False).stdout, "little") < 8192


def test_pending_cancellation_does_not_cut_a_write(clang):
    before = """void *victim(void *unused) {
            pthread_cancel(pthread_self());
            __llvm_profile_write_file(); work();
            pthread_testcancel(); work();
            return 0;
        }"""
    body = "pthread_t thread; pthread_create(&thread, 0, victim, 0); pthread_join(thread, 0);"
    run_profiled(POOL, build_main(clang, body, before=before))
    assert clang.read()["work"] == 1


def test_message_to_a_closed_pipe_does_not_kill(clang):
    reader, writer = os.pipe()
    os.close(reader)
    app = build_main(clang, "return 3;")
    with start_profiled(UNWRITABLE, app, stderr=writer) as process:
        assert process.wait() == 3
    os.close(writer)


@pytest.mark.parametrize("name, message", [
    ("sink", ""),
    ("sink%c", 'LLVM Profile Warning: Cannot keep counters live in "sink": .+; '
               "writing at exit instead\n"),
], ids=["plain", "live"])
def test_null_device_is_left_in_place(clang, name, message):
    Path("sink").symlink_to("/dev/null")
    app = build_main(clang, "work();")
    before = file_names(".")
    assert re.fullmatch(message, run_profiled(name, app).stderr)
    assert Path("sink").is_char_device() and file_names(".") == before


@pytest.mark.parametrize("kind", ["directory", "fifo", "socket", "loop", "full"])
@once
def test_unusable_name_gets_one_line(clang, kind):
    if kind == "directory":
        os.mkdir("place")
    elif kind == "fifo":
        os.mkfifo("place")
    elif kind == "socket":
        with socket.socket(socket.AF_UNIX) as own:
            own.bind("place")
    else:
        os.symlink("place" if kind == "loop" else "/dev/full", "place")
    said = run_profiled("place", build_main(clang, "return 3;"), status=3, timeout=30).stderr
    assert said.startswith('LLVM Profile Error: Failed to write file "place": ')
    assert said.count("\n") == 1


def test_pipe_reader_that_leaves_early(clang):
    os.mkfifo("pipe")
    app = build_main(clang, "return 3;", before=many_functions(1500))
    with subprocess.Popen(["head", "-c1", "pipe"], stdout=subprocess.DEVNULL):
        assert "Broken pipe" in run_profiled("pipe", app, status=3).stderr


def test_name_is_not_a_format_string_and_repeats_are_capped(clang):
    app = build_main(clang, "TIMES(1000) __llvm_profile_write_file();")
    said = run_profiled("%t\n", app, env={"TMPDIR": "/dev/null/%s%n%s"}).stderr.splitlines()
    assert 1 < len(said) < 20
    assert all('"/dev/null/%s%n%s/?": Not a directory' in line for line in said)


def name_of_length(length):
    directories = "out/" + ("d" * 199 + "/") * 20
    return directories + "p.profraw".rjust(length - len(directories), "p")


def test_longest_name_works(clang):
    name = name_of_length(4095)
    assert run_profiled(name, build_main(clang, "work();")).stderr == ""
    assert clang.read(name)["work"] == 1
    run("rm", "-r", "out")


@pytest.mark.parametrize("length", [4096, 100000])
def test_longer_name_gets_a_clear_message(clang, length):
    said = run_profiled(name_of_length(length), build_main(clang, "work();", *COVERAGE)).stderr
    assert "File name too long (the limit is 4095 bytes)" in said and said.count("\n") == 1
    assert clang.read("default.profraw")["work"] == 1
