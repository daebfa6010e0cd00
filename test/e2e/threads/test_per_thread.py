"""Counters for each thread: every kind of thread, link, call and ending gives exact counts."""

from pathlib import Path

import pytest
from kit.commands import KILLED, need, run, run_profiled
from kit.compilers import LINKERS, Clang
from kit.outputs import profiles
from kit.per_thread import decisions, link_per_thread
from kit.programs import build_tool, many_functions
from kit.tool import libprofile, under_run, write_files
from per_test.asking import BUILD, SIGN, who

N = 300_000
LIVE, ORDINARY = "out/%m%c.profraw", "out/%m.profraw"
each_name = pytest.mark.parametrize("name", [LIVE, ORDINARY], ids=["live", "ordinary"])

# Does what its arguments say. Each thread calls `work` N times.
PROGRAM = f"enum {{ N = {N} }};" + r"""
#include <aio.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>
#include <time.h>
__attribute__((noinline)) void work(void) { __asm__ volatile(""); }
static void *loop(void *p) { TIMES(N) work(); return p; }
static int c11(void *p) { loop(p); return 7; }
static void *once(void *p) { work(); return p; }
static sem_t done;
static pthread_barrier_t all_there;
static pthread_key_t key;
static void notified(union sigval v) { loop(0); sem_post(&done); }
static void *meet(void *p) { work(); pthread_barrier_wait(&all_there); work(); return p; }
static void *late(void *p) { pthread_setspecific(key, &key); return p; }
static void *idle(void *p) { loop(p); sem_post(&done); for (;;) pause(); }
static void *masked(void *p) {
    sigset_t now;
    pthread_sigmask(SIG_BLOCK, 0, &now);
    return sigismember(&now, SIGUSR2) && !sigismember(&now, SIGUSR1) ? p : 0;
}
void on_signal(int s) { loop(0); }
static pthread_t threads[1000];
static int count;
static void start(void *(*f)(void *)) { if (pthread_create(&threads[count++], 0, f, threads)) abort(); }
static void join(void) { for (void *p; count;) if (pthread_join(threads[--count], &p) || p != threads) abort(); }
__attribute__((constructor(200))) static void early(void) { if (getenv("EARLY")) start(loop); }
#define STEP(name, ...) if (!strcmp(*argv, name)) { __VA_ARGS__; }
int main(int argc, char **argv) {
    static char buffer[1 << 20];
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notified};
    struct aiocb request = {.aio_fildes = open("/dev/zero", 0), .aio_buf = buffer, .aio_nbytes = 1, .aio_sigevent = event};
    timer_t timer; thrd_t thread; int status; sigset_t set;
    sem_init(&done, 0, 0);
    while (*++argv) {
        STEP("start", start(loop))
        STEP("join", join())
        STEP("loop", loop(0))
        STEP("idle", start(idle); count--; sem_wait(&done))
        STEP("c11", thrd_create(&thread, c11, 0); loop(0); thrd_join(thread, &status); if (status != 7) abort())
        STEP("destructors", pthread_key_create(&key, (void (*)(void *))loop); TIMES(8) start(late))
        STEP("signal", signal(SIGUSR1, on_signal); start(loop); pthread_kill(threads[count - 1], SIGUSR1); loop(0))
        STEP("mask", sigemptyset(&set); sigaddset(&set, SIGUSR2); sigprocmask(SIG_BLOCK, &set, 0);
             start(masked); if (!masked(&set)) abort())
        STEP("in-turn", TIMES(atol(argv[1])) start(once), join())
        STEP("at-once", pthread_barrier_init(&all_there, 0, 1000); TIMES(1000) start(meet))
        STEP("timer", timer_create(CLOCK_MONOTONIC, &event, &timer);
             timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, 0); loop(0); sem_wait(&done))
        STEP("quiet-timer", if (timer_create(CLOCK_MONOTONIC, 0, &timer) || timer_delete(timer)) abort())
        STEP("aio", aio_read(&request); loop(0); sem_wait(&done))
        STEP("behind", ((__typeof__(&pthread_create))dlsym(RTLD_NEXT, "pthread_create"))(&threads[count++], 0, loop, threads); loop(0))
        STEP("gs", syscall(SYS_arch_prctl, 0x1001, 4096); loop(0); loop(0))
        STEP("confine", prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); loop(0); loop(0))
        STEP("stub", char *code = (char *)work, saved[8]; mprotect((void *)((long)code & -4096), 8192, 7);
             memcpy(saved, code, 8); prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); memcpy(code, saved, 8); loop(0); loop(0))
        STEP("guard", if (mprotect(mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANON, -1, 0), 4096, 0)) abort())
        STEP("peek", loop(0); loop(0); unsigned long most = 0;
             for (unsigned long *c = (void *)__llvm_profile_begin_counters(); c < (unsigned long *)__llvm_profile_end_counters(); c++)
                 most = *c > most ? *c : most;
             if (most < 2 * N) abort())
        STEP("fork", if (!fork()) { count = 0; start(loop); loop(0); join(); exit(0); } loop(0); wait(&status); if (status) abort())
        STEP("write", __llvm_profile_write_file())
        STEP("writes", TIMES(30) __llvm_profile_write_file())
        STEP("dump", __llvm_profile_dump())
        STEP("reset", __llvm_profile_reset_counters())
        STEP("rename", __llvm_profile_set_filename(argv[1]))
        STEP("checkpoint", libprofile_checkpoint(argv[1]))
        STEP("buffer", size_t size; libprofile_write_buffer(buffer, sizeof buffer, &size); write(creat(argv[1], 0644), buffer, size))
        STEP("kill", raise(SIGKILL))
    }
}
"""
KINDS = "start start c11 destructors mask quiet-timer guard join"
KINDS_CALLS = 12 * N


def perform(program, name, steps, before=(), **more):
    """Returns the decisions. There may be no warning."""
    result = run_profiled(name, *before, program, *steps.split(), options="verbose=1",
                          status=KILLED if "kill" in steps else 0, **more)
    assert "Warning" not in result.stderr and "Error" not in result.stderr
    return decisions(result)


@pytest.fixture
def program():
    return link_per_thread(PROGRAM)


@each_name
def test_threads_of_each_kind_count_exactly(clang, program, name):
    for runs in (1, 2):
        assert perform(program, name, KINDS, env={"EARLY": 1}) == ["per thread"]
        assert clang.read()["work"] == runs * (KINDS_CALLS + N)


def test_a_kill_loses_nothing_and_each_thread_had_a_slot(clang, program):
    assert perform(program, LIVE, "idle idle loop kill") == ["per thread"]
    assert clang.read()["work"] == 3 * N
    assert "4 coverage profiles" in libprofile("check", *profiles()).stdout


slow = pytest.mark.slow
LINKS = [
    pytest.param(["-O2"], "--pgo", 22, id="pgo"),
    pytest.param(["-static"], "--coverage", 22, id="static"),
    pytest.param(["-fsanitize=address"], "--coverage", 22, id="asan"),
    pytest.param(["-O2", "-s", "-Wl,--gc-sections"], "--pgo", 14, id="clang-14-stripped"),
    *(pytest.param(flags.split(), "--coverage", 22, id=flags, marks=slow) for flags in [
        *(f"-O2 -Wl,--gc-sections -fuse-ld={linker}" for linker in LINKERS),
        *(f"-static -fuse-ld={linker}" for linker in LINKERS[1:]),
        "-static-pie", "-no-pie -fno-pic", "-O2 -flto -fuse-ld=lld", "-O2 -flto=thin -fuse-ld=lld",
        "-O2 -flto", "-fsanitize=leak", "-fsanitize=undefined", "-fno-asynchronous-unwind-tables",
        "-O3 -mavx2", "-Wl,-static -Wl,-Bdynamic"]),
    *(pytest.param(["-O2", *lto], "--coverage", version, id=f"clang-{version}", marks=slow)
      for version, lto in [(13, []), (14, ["-flto"]), (16, []), (19, ["-fsanitize=address"])]),
]


@pytest.mark.parametrize("flags,mode,version", LINKS)
def test_each_kind_of_link(flags, mode, version):
    program = link_per_thread(PROGRAM, *flags, mode=mode, version=version)
    assert "per thread:  yes" in libprofile("check", program).stdout
    assert perform(program, LIVE, KINDS + " timer kill") == [
        "per thread", "the program called timer_create"]
    assert Clang(version).read()["work"] == KINDS_CALLS + 2 * N


def test_a_signal_sent_at_once_counts_in_the_new_thread(clang, program):
    assert perform(program, LIVE, "signal join") == ["per thread"]
    # A thread that has already ended takes no signal.
    assert clang.read()["work"] == (2 + clang.read()["on_signal"]) * N


@each_name
@pytest.mark.parametrize("step,reason", [
    ("timer", "called timer_create"), ("aio", "called aio_read"), ("gs", "called syscall"),
    ("behind", "called dlsym"), ("confine", "called prctl"), ("stub", "called mprotect"),
    ("peek", "asked where its counters are")])
def test_what_copies_cannot_follow_makes_the_counters_atomic(clang, program, name, step, reason):
    first, then = perform(program, name, f"start start {step} start join")
    assert first == "per thread" and reason in then
    assert clang.read()["work"] == 5 * N


@each_name
@pytest.mark.parametrize("steps,calls", [
    ("start start writes join", 2), ("idle loop reset loop", 1), ("idle write loop reset loop", 2),
    ("idle", 1), ("start join dump", 1)])
def test_calls_keep_their_meaning(clang, program, name, steps, calls):
    for runs in (1, 2):
        assert perform(program, name, steps) == ["per thread"]
        assert clang.read()["work"] == runs * calls * N


@each_name
def test_buffers_checkpoints_and_new_names_get_this_runs_counts(clang, program, name):
    perform(program, name, "idle idle loop")
    moved = name.replace("out/", "moved/")
    assert perform(program, name, "idle checkpoint one idle loop checkpoint two start join "
                   f"buffer three start start rename {moved} start join") == ["per thread"]
    assert [clang.read(file)["work"] for file in ("one", "two", "three")] == [N, 2 * N, 4 * N]
    assert (clang.read()["work"], clang.read(*profiles("moved"))["work"]) == (3 * N, 7 * N)


def test_a_live_child_counts_apart_from_its_parent(clang, program):
    assert perform(program, LIVE, "start start fork fork join kill") == ["per thread"]
    assert clang.read()["work"] == 8 * N


def test_an_ordinary_child_inherits_the_counts_of_all_threads(clang, program):
    assert perform(program, ORDINARY, "idle fork") == ["per thread"]
    assert clang.read()["work"] == 5 * N


def test_short_threads_reuse_a_few_copies(clang, program):
    assert perform(program, LIVE, "in-turn 2000 kill") == ["per thread"]
    assert clang.read()["work"] == 2000
    assert int(libprofile("check", *profiles()).stdout.split()[1]) < 20


@slow
def test_a_thousand_threads_leave_half_of_the_file_to_processes(clang):
    program = link_per_thread(PROGRAM + many_functions(2000))
    assert perform(program, LIVE, "at-once join kill") == [
        "per thread", "the live file has no room for another thread"]
    assert clang.read()["work"] == 2000
    assert profiles()[0].stat().st_size < 65 << 20


@pytest.mark.parametrize("rule,reason", [
    ("158:1:0:65535:4097", "arch_prctl"), ("10:13:2:7:7", "mprotect"), ("324:38", "membarrier")])
def test_a_refusal_by_the_system_leaves_it_atomic(clang, program, rule, reason):
    [decision] = perform(program, LIVE, KINDS, before=[build_tool("refuse"), rule, "--"])
    assert reason in decision
    assert clang.read()["work"] == KINDS_CALLS


@slow
@pytest.mark.parametrize("emulator", ["valgrind -q --tool=none", "qemu-x86_64"])
def test_an_emulator_loses_nothing_when_the_code_changes_back(clang, program, emulator):
    need(emulator.split()[0])
    perform(program, LIVE, "loop start confine join", before=emulator.split())
    assert clang.read()["work"] == 4 * N


@pytest.mark.parametrize("flags,more,reason", [
    (["-fsanitize=thread"], "", "through a register"),
    (["-fprofile-update=single"], "", "without atomic"),
    (["-s", "-fno-asynchronous-unwind-tables"], "", "no unwind table"),
    ([], 'void own(long b) { __asm__("wrgsbase %0" : : "r"(b)); }', "uses GS"),
    # The bytes of an increment, inside other instructions.
    ([], r'''void own(void) { __asm__(".byte 0xb8, 0xf0, 0x48, 0xff, 0x05\n"
        ".long __start___llvm_prf_cnts - . - 4\n.fill 16, 1, 0x90"); }''', "cannot be decoded"),
], ids=["tsan", "plain", "no-tables", "gs", "lookalike"])
def test_the_link_refuses_what_it_cannot_prove(clang, flags, more, reason):
    program = link_per_thread(PROGRAM + more, *flags)
    [decision] = perform(program, LIVE, "start join")
    assert reason in decision and f"no: {decision}" in libprofile("check", program).stdout
    assert clang.read()["work"] == N


def test_a_plain_increment_after_the_byte_of_a_lock_prefix_is_left_alone(clang):
    write_files({"old.c": "int second(int a, int b) { return b; }",
                 "main.c": "int second(int, int); int main(void) { return second(1, 2) != 2; }"})
    clang.compile("old.o", "-O2", "-fprofile-instr-generate", "old.c")
    assert b"\xf0\x48\xff\x05" in Path("old.o").read_bytes()
    result = under_run("clang-22 main.c old.o -o app; LIBPROFILE_OPTIONS=verbose=1 ./app",
                       "--coverage", "--per-thread")
    assert decisions(result) == ["an object was built without atomic counters"]
    assert clang.read()["second"] == 1


LIBRARY = f"""#include <pthread.h>
void shared(void) {{}}
static void *loop(void *f) {{ for (int i = 0; i < {N}; i++) shared(), ((void (*)(void))f)(); return 0; }}
void spread(void (*f)(void)) {{
    pthread_t t[3];
    for (int i = 0; i < 3; i++) pthread_create(t + i, 0, loop, f);
    for (int i = 0; i < 3; i++) pthread_join(t[i], 0);
}}"""


@pytest.mark.parametrize("flags,said", [
    ("-DHOW=RTLD_NOW", ["per thread"]),
    ("-DHOW=RTLD_NOW+RTLD_DEEPBIND", ["per thread", "the program called dlopen"]),
    ("-DHOW=RTLD_NOW -Wl,--version-script=hide",
     ["the link hides our pthread_create and its kin from libraries"])],
    ids=["plain", "deep", "hidden"])
def test_threads_that_a_library_makes(clang, flags, said):
    write_files({"lib.c": LIBRARY, "hide": "{ local: *; };", "main.c": """#include <dlfcn.h>
        void work(void) {}
        int main(void) { ((void (*)(void *))dlsym(dlopen("lib.so", HOW), "spread"))(work); }"""})
    result = under_run(f"clang-22 -shared -fPIC lib.c -o lib.so; clang-22 -w {flags} main.c -o app "
                       "'-Wl,-rpath,$ORIGIN'; LIBPROFILE_OPTIONS=live=1:verbose=1 ./app",
                       "--coverage", "--per-thread")
    assert decisions(result) == said
    assert (clang.read()["work"], clang.read()["shared"]) == (3 * N, 3 * N)


def test_a_mock_in_an_archive_is_still_linked():
    write_files({"mock.c": "int prctl(void) { return 42; }",
                 "main.c": "int prctl(void); int main(void) { return prctl() != 42; }"})
    result = under_run("clang-22 -c mock.c; ar rc libmock.a mock.o; clang-22 main.c libmock.a -o app;"
                       "LIBPROFILE_OPTIONS=verbose=1 ./app", "--coverage", "--per-thread")
    assert decisions(result) == ["the program defines a function that we must see called"]


def test_mocks_in_a_shared_library_get_the_programs_arguments():
    write_files({"mock.c": """int pthread_create(void *t, void *a, void *f, long n) { return n; }
                              long dlsym(void *handle, long n) { return n + *(char *)n; }""",
                 "main.c": """int pthread_create(void *, void *, void *, long);
                              char *dlsym(void *, char *), name[] = "a";
                              int main(void) { return pthread_create(0, 0, 0, 42) != 42 ||
                                                      dlsym(0, name) != name + 'a'; }"""})
    result = under_run("clang-22 -w -shared -fPIC mock.c -o libmock.so; clang-22 -w main.c ./libmock.so "
                       "-o app; LIBPROFILE_OPTIONS=verbose=1 ./app", "--coverage", "--per-thread")
    assert decisions(result) == ["a library defines pthread_create or thrd_create"]


def test_a_mock_of_dlvsym_is_not_called(clang):
    program = link_per_thread(PROGRAM + "void *dlvsym(void *h, const char *n, const char *v) { abort(); }")
    assert perform(program, LIVE, "start join") == ["per thread"]
    assert clang.read()["work"] == N


@slow
def test_the_threads_of_cxx_and_openmp(clang):
    program = link_per_thread(f"""#include <thread>
        extern "C" void work() {{}}
        extern "C" void GOMP_parallel(void (*)(void *), void *, unsigned, unsigned);
        void loop(void *) {{ TIMES({N}) work(); }}
        int main() {{ std::thread t(loop, nullptr); GOMP_parallel(loop, 0, 4, 0); t.join(); }}""",
                              "-l:libgomp.so.1", cxx=True)
    assert perform(program, LIVE, "") == ["per thread"]
    assert clang.read()["work"] == 5 * N


@pytest.mark.parametrize("mode,flags", [
    ("--coverage", ""), pytest.param("--pgo", "-O -Cstrip=symbols", marks=slow),
    pytest.param("--coverage", "-Ctarget-feature=+crt-static", marks=slow)])
def test_rust(clang, mode, flags):
    need("rustc")
    write_files({"app.rs": f"""#[no_mangle] #[inline(never)] fn work() {{ std::hint::black_box(0); }}
        fn main() {{ std::thread::scope(|s| for _ in 0..4 {{ s.spawn(|| for _ in 0..{N} {{ work() }}); }}) }}"""})
    result = under_run(f"rustc --edition 2021 {flags} app.rs; LIBPROFILE_OPTIONS=live=1:verbose=1 ./app",
                       mode, "--per-thread")
    assert decisions(result) == ["per thread"]
    assert clang.read()["work"] == 4 * N


def test_each_test_gets_the_lines_of_its_threads(clang):
    write_files({"sign.c": SIGN, "main.c": """#include <pthread.h>
        #include <signal.h>
        #include <stdlib.h>
        int sign(int);
        static void *go(void *n) { sign(atoi(n)); return 0; }
        int main(int count, char **words) {
            pthread_t thread;
            pthread_create(&thread, 0, go, words[1]);
            pthread_join(thread, 0);
            if (count > 2) raise(SIGKILL);
        }"""})
    result = under_run(f"{BUILD}; export LIBPROFILE_OPTIONS=live=1:verbose=1; ./t -1; sleep .1; "
                       "./t 1; sleep .1; ./t -2 kill || :", "--coverage", "--per-thread",
                       "--per-test", "each")
    assert decisions(result) == ["per thread"] * 3 and "libprofile: " not in result.stderr
    assert (who("negative"), who("positive")) == (["./t -1", "./t -2 kill"], ["./t 1"])
    assert clang.read()["sign"] == 3


def test_a_program_that_does_not_ask_gets_none_of_it():
    write_files({"main.c": "int main(void) {}"})
    under_run("clang-22 main.c -o app", "--coverage")
    assert "prf_threads_prepare" not in run("nm", "app").stdout
    assert "per thread" not in libprofile("check", "app").stdout
    assert "needs --coverage or --pgo" in libprofile("run", "--per-thread", "true", status=2).stderr
