"""A program that is waiting for a pipe or a lock can still be ended, and loses no more than it must."""

import fcntl
import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from kit.commands import run, run_profiled, start_profiled
from kit.gcov import build_gcov, gcda_files, gcov_calls
from kit.outputs import PLAIN, POOL, pad_counts, profiles
from kit.programs import WORK, build_main, many_functions

ANNOUNCE = 'write(1, "!", 1);'
LARGE = many_functions(2000)
HANDLER = "void leave(int number) { _exit(7); }"
each_ending = pytest.mark.parametrize("setup, status", [("", -signal.SIGTERM),
                                                        ("signal(SIGTERM, leave);", 7)],
                                      ids=["default", "handler"])


def ended_while_waiting(name, app, *arguments, **more):
    """Its status, when it gets SIGTERM a moment after it has said "!"."""
    with start_profiled(name, app, *arguments, **more) as process:
        try:
            assert process.stdout.read(1) == "!"
            time.sleep(0.3)
            process.terminate()
            return process.wait(5)
        finally:
            process.kill()


@contextmanager
def unread_pipe():
    os.mkfifo("pipe")
    with open("pipe", "r+b", buffering=0) as pipe:
        yield pipe


@contextmanager
def locked(path):
    with open(path, "r+b") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        yield


@each_ending
@pytest.mark.parametrize("runtime", ["stock", "static"])
@pytest.mark.parametrize("choose", ['__llvm_profile_set_filename("pipe");',
                                    '__llvm_profile_set_file_object(fopen("pipe", "w"), 0);'],
                         ids=["name", "FILE"])
def test_a_full_pipe(clang, setup, status, runtime, choose):
    app = build_main(clang, setup + choose + ANNOUNCE, before=LARGE + HANDLER, runtime=runtime)
    with unread_pipe():
        assert ended_while_waiting(PLAIN, app) == status


@each_ending
def test_a_thread_behind_one_that_is_stuck_and_takes_no_signals(clang, setup, status):
    before = """void *stuck(void *unused) {
            sigset_t all; sigfillset(&all); pthread_sigmask(SIG_BLOCK, &all, 0);
            __llvm_profile_write_file();
        }"""
    body = "pthread_t thread; pthread_create(&thread, 0, stuck, 0); usleep(100000);"
    app = build_main(clang, setup + body + ANNOUNCE, before=LARGE + HANDLER + before)
    with unread_pipe():
        assert ended_while_waiting("pipe", app) == status


@each_ending
def test_a_full_stderr(clang, setup, status):
    app = build_main(clang, setup + ANNOUNCE, before=HANDLER)
    with unread_pipe() as pipe:
        pipe.write(bytes(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))
        assert ended_while_waiting("/dev/null/p.profraw", app, stderr=pipe) == status


def test_a_signal_that_the_program_blocks_stays_blocked_and_a_slow_reader_gets_all(clang):
    body = """sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0);
        raise(SIGTERM); all_pads();"""
    app = build_main(clang, body, before=LARGE)
    with unread_pipe(), start_profiled("pipe", app) as process:
        time.sleep(0.5)
        reader = open("pipe", "rb")
        assert process.poll() is None
        os.set_blocking(reader.fileno(), False)
        received = b""
        while process.poll() is None:
            received += reader.read() or b""
        Path("received").write_bytes(received + (reader.read() or b""))
        reader.close()
    assert (process.returncode, pad_counts(clang.read("received"))) == (0, {1})


def test_a_lock_on_a_pool_is_given_up_for_a_sibling(clang):
    """The holder keeps changing the file, which would otherwise be waited for."""
    app = build_main(clang, "work();" + ANNOUNCE)
    run_profiled(POOL, app)
    (pool,) = profiles()
    with locked(pool), start_profiled(POOL, app) as process:
        assert process.stdout.read(1) == "!"
        for turn in range(50):
            pool.touch()
            time.sleep(0.1)
            if turn == 2:
                process.terminate()
            if process.poll() is not None:
                break
        assert process.poll() == -signal.SIGTERM
    assert clang.read()["work"] == 2


@each_ending
def test_a_lock_on_a_gcda_file(clang, setup, status):
    app = build_gcov(clang, f"{HANDLER} int main(void) {{ {setup}{ANNOUNCE} }}")
    run(app)
    with locked("main.gcda"):
        assert ended_while_waiting(PLAIN, app) == status


def test_a_gcda_file_waits_for_a_stalled_holder(clang):
    app = build_gcov(clang, f"{WORK} int main(void) {{ work(); {ANNOUNCE} }}")
    run(app)
    with locked("main.gcda"):
        process = start_profiled(PLAIN, app)
        assert process.stdout.read(1) == "!"
        time.sleep(2)
    assert process.communicate() == ("", "")
    assert (gcda_files(), gcov_calls(clang)["work"]) == (["main.gcda"], 2)
