"""__llvm_profile_write_file, called often and from awkward places, counts each event once."""

import os
import subprocess

import pytest
from kit.commands import KILLED, run_profiled
from kit.compilers import COVERAGE, MODES, PGO
from kit.environments import needs
from kit.outputs import LIVE, PLAIN, POOL, each_name, profiles
from kit.programs import build, build_main, many_functions, source

SHORT_NAMES = """
#define save() (__llvm_profile_write_file() ? _exit(70) : (void)0)
#define reset __llvm_profile_reset_counters
#define rename_to __llvm_profile_set_filename
void via(void (*f)(void)) { f(); }
"""


def build_saver(clang, body, *flags, before=""):
    return build_main(clang, body, *(flags or PGO), before=SHORT_NAMES + before)


def calls(clang, *files):
    """Of `work`, which is always called through `via`, so counters and values must agree."""
    profile = clang.read(*files)
    assert profile.values().get("work", 0) == profile["work"]
    return profile["work"]


@each_name
@pytest.mark.parametrize("between", ["", "reset();"], ids=["growing", "reset"])
def test_rounds_are_exact_and_do_not_grow_the_file(clang, name, between):
    app = build_saver(clang, f"TIMES(atoi(argv[1])) {{ via(work); save(); {between} }} via(work);")
    run_profiled(name, app, 1)
    (file,) = profiles()
    size = file.stat().st_size
    file.unlink()
    assert run_profiled(name, app, 100).stderr == ""
    assert (calls(clang), profiles(), file.stat().st_size) == (101, [file], size)


@each_name
def test_snapshot_outlives_a_kill(clang, name):
    app = build_saver(clang, "TIMES(5) via(work); save(); save(); raise(SIGKILL);")
    run_profiled(name, app, status=KILLED)
    assert calls(clang) == 5


@each_name
def test_dump_and_reset_bracket_regions(clang, name):
    body = """TIMES(100) via(work); reset();
        TIMES(5) via(work); __llvm_profile_dump(); reset();
        TIMES(2) via(work); __llvm_profile_dump();"""
    run_profiled(name, build_saver(clang, body + ("" if name == LIVE else "via(work);")))
    assert calls(clang) == 7


@pytest.mark.parametrize("others, expected", [(254, 1), (300, 2)])
def test_the_last_256_destinations_are_remembered(clang, others, expected):
    body = f"""via(work); rename_to("first/%m.profraw"); save();
        TIMES({others}) {{
            char name[32]; sprintf(name, "others/%ld.profraw", i_); rename_to(name); save();
        }}
        rename_to("first/%m.profraw");"""
    assert run_profiled(PLAIN, build_saver(clang, body)).stderr == ""
    assert calls(clang, *profiles("first")) == expected
    assert calls(clang, *profiles("others")) == others


@pytest.mark.parametrize("suffix", ["", "%m"])
def test_each_destination_gets_each_event_once(clang, suffix):
    body = f"""TIMES(10) {{
            via(work); rename_to("out/a/{suffix}.profraw"); save();
            via(work); rename_to("out/b/{suffix}.profraw"); save();
        }}"""
    run_profiled(PLAIN, build_saver(clang, body))
    assert [calls(clang, file) for file in profiles()] == [19, 20]


@pytest.mark.parametrize("other", ["./out/p%m.profraw", "out//p%m.profraw"])
def test_two_spellings_are_one_destination(clang, other):
    body = f'TIMES(5) via(work); save(); rename_to("{other}"); TIMES(2) via(work);'
    run_profiled(POOL, build_saver(clang, body))
    assert calls(clang) == 7


@each_name
@pytest.mark.parametrize("loss", ["rm -r out", "mv out elsewhere"])
def test_lost_file_is_written_in_full_again(clang, name, loss):
    body = f'TIMES(5) via(work); save(); system("{loss}"); via(work); save(); via(work);'
    assert run_profiled(name, build_saver(clang, body)).stderr == ""
    assert calls(clang) == 7


@each_name
@pytest.mark.parametrize("then", ["", "save(); save();"], ids=["exit", "snapshot"])
def test_file_damaged_during_the_run(clang, name, then):
    damage = "printf junk | dd conv=notrunc status=none of=$(ls out/*)"
    body = f'TIMES(5) via(work); save(); system("{damage}"); TIMES(2) via(work); {then}'
    assert "is damaged" in run_profiled(name, build_saver(clang, body)).stderr
    assert calls(clang) == 7


@needs("locks")
def test_new_values_in_a_profile_that_is_not_the_last(clang):
    library = build(clang, "void in_library(void) {}", *PGO, "-shared", "-fPIC", name="libx.so")
    body = """void in_library(void); save();
        TIMES(20) { via(pads[i_]); in_library(); libprofile_write_all(); }"""
    app = build_saver(clang, body, *PGO, library, before=many_functions(20))
    run_profiled(PLAIN, app)
    profile = clang.read()
    assert profile.values() == {f"pad{number}": 1 for number in range(20)}
    assert (profile["via"], profile["in_library"]) == (20, 20)
    assert profiles()[0].read_bytes().count(b"\x81rforpl\xff") <= 3


@pytest.mark.parametrize("name", [PLAIN, POOL])
def test_failed_snapshot_is_made_up_for(clang, name):
    body = """struct rlimit old, none;
        getrlimit(RLIMIT_FSIZE, &old); none = old; none.rlim_cur = 0;
        via(work);
        setrlimit(RLIMIT_FSIZE, &none);
        TIMES(3) via(pad0);
        if (__llvm_profile_write_file() == 0) return 1;
        setrlimit(RLIMIT_FSIZE, &old);"""
    app = build_saver(clang, body, before=many_functions(1))
    assert "File too large" in run_profiled(name, app).stderr
    profile = clang.read()
    assert (profile["via"], profile.values()) == (4, {"work": 1, "pad0": 3})


@each_name
def test_threads_write_at_once(clang, name):
    before = "void *loop(void *unused) { TIMES(100) { via(work); save(); } return 0; }"
    body = """pthread_t threads[8];
        TIMES(8) pthread_create(&threads[i_], 0, loop, 0);
        TIMES(8) pthread_join(threads[i_], 0);"""
    app = build_saver(clang, body, *PGO, "-fprofile-update=atomic", before=before)
    assert run_profiled(name, app, options="atomic=1").stderr == ""
    assert calls(clang) == 800


@pytest.mark.parametrize("name", [pytest.param(PLAIN, marks=needs("locks")), POOL])
def test_thread_keeps_writing_through_exit(clang, name):
    before = "void *loop(void *unused) { for (;;) { __llvm_profile_write_file(); usleep(1); } }"
    body = "pthread_t thread; pthread_create(&thread, 0, loop, 0); TIMES(9) via(work); usleep(900);"
    app = build_saver(clang, body, before=before)
    for _ in range(20):
        run_profiled(name, app)
    assert calls(clang) == (9 if name == PLAIN else 180)


@each_name
def test_timer_interrupts_hooks_and_other_writes(clang, name):
    before = """#include <sys/time.h>
        volatile int ticks;
        void tick(int signal) {
            save();
            if (++ticks < 100) setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, 0);
        }"""
    body = """long rounds = 0;
        signal(SIGALRM, tick); raise(SIGALRM);
        while (ticks < 100) { via(work); if (++rounds % 5000 == 0) save(); }
        write(1, &rounds, sizeof rounds);"""
    result = run_profiled(name, build_saver(clang, body, before=before), text=False)
    assert calls(clang) == int.from_bytes(result.stdout, "little")


@each_name
@pytest.mark.parametrize("mode", MODES)
def test_handler_that_interrupted_malloc(clang, name, mode):
    before = """void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
        volatile int armed, inside;
        void enter(void) { if (inside) _exit(71); inside = armed; if (armed) raise(SIGTERM); }
        void *malloc(size_t size) { enter(); return __libc_malloc(size); }
        void *calloc(size_t count, size_t size) { enter(); return __libc_calloc(count, size); }
        void on_term(int signal) { save(); _exit(0); }"""
    body = "signal(SIGTERM, on_term); TIMES(5) via(work); armed = 1; malloc(1); return 72;"
    run_profiled(name, build_saver(clang, body, *MODES[mode], "-fno-builtin", before=before))
    assert clang.read()["work"] == 5


@pytest.mark.parametrize("pages", [20, 600], ids=["two-step-exit", "one-step-exit"])
def test_large_module(clang, pages):
    """Counters are made in IR, since C with this many branches takes minutes to compile."""
    call = f"call void @llvm.instrprof.increment(ptr @name, i64 1, i32 {pages * 512}"
    increments = "".join(f"{call}, i32 {page * 512})\n" for page in range(pages))
    text = '@name = private constant [4 x i8] c"wide"\n'
    source("wide.ll", f"{text}define void @wide() {{\n{increments}ret void\n}}", prelude=False)
    before = "void wide(void); __attribute__((destructor)) void late(void) { wide(); }"
    body = "TIMES(3) { wide(); save(); } wide();"
    app = build_saver(clang, body, *COVERAGE, "wide.ll", before=before)
    for _ in range(2):
        run_profiled(POOL, app)
    assert clang.read().counters["wide"] == ([10] + [0] * 511) * pages


def test_pipe_gets_each_event_once(clang):
    os.mkfifo("pipe")
    app = build_saver(clang, "TIMES(3) { via(work); save(); } via(work);")
    keeper = os.open("pipe", os.O_RDWR)
    with open("copy.profraw", "wb") as copy, open("pipe", "rb") as pipe:
        with subprocess.Popen(["cat"], stdin=pipe, stdout=copy):
            try:
                run_profiled("pipe", app)
            finally:
                os.close(keeper)
    assert calls(clang, "copy.profraw") == 4
