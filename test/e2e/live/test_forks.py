"""Forked children in live mode: their counts, their slots, and what happens when they get none."""

import re
from pathlib import Path

import pytest
from kit.cmake import line_counts
from kit.commands import in_namespaces, need, run, run_profiled
from kit.compilers import COVERAGE, PGO, RELOCATION, each_runtime
from kit.environments import needs, once
from kit.outputs import LIVE, LIVE_PLAIN, POOL, profiles
from kit.programs import build, build_main, cached_object, megabytes_of_counters
from kit.puppet import build_puppet

pytestmark = needs("locks", "mappings")

BRANCHES = """int fork(void), wait(int *); void exit(int);
int parent, failures;
int spawn(void) {
    if (fork() == 0)
        return 1;
    parent++;
    wait(0);
    return 0;
}
void split(void) {
    if (fork() >= 0)
        wait(0);
    else
        failures++;
}
int main(void) {
    for (int i = 0; i < 20; i++)
        if (spawn())
            exit(0);
    split();
    return failures;
}
"""


@pytest.mark.parametrize("name", [LIVE, LIVE_PLAIN, "out/%p%c.profraw"])
@pytest.mark.parametrize("flags", [[], RELOCATION], ids=["no-flag", "relocated"])
@each_runtime
def test_lines_have_the_counts_that_stock_gives(clang, name, flags, runtime):
    Path("main.c").write_text(BRANCHES)
    code = clang.compile("main.o", "main.c", *COVERAGE, *flags)

    def lines(runtime, name, folder):
        app = clang.link("app", code, *COVERAGE, runtime=runtime)
        for _ in range(2 if "%m" in name else 1):
            assert run_profiled(name, app).stderr == ""
        run(clang.tool("llvm-profdata"), "merge", *profiles(folder), "-o", "merged")
        return line_counts(run(clang.tool("llvm-cov"), "export", "-format=lcov", app,
                               "-instr-profile=merged").stdout)

    ours = lines(runtime, name, "out")
    assert ours == lines("stock", "stock/%m.profraw" if "%m" in name else "stock/p.profraw", "stock")
    assert ours[6] > 0 and ours[14] == 0


@pytest.mark.parametrize("flags, entries", [(COVERAGE, 4 * 5), (PGO, 5)], ids=["coverage", "pgo"])
def test_only_coverage_functions_with_several_counters_are_inherited(clang, flags, entries):
    body = "TIMES(5) { work(); several(1); } TIMES(3) { if (!fork()) _exit(0); wait(0); }"
    app = build_main(clang, body, *flags, before="int several(int x) { if (x) return 1; return 0; }")
    run_profiled(LIVE, app)
    profile = clang.read()
    assert (profile["work"], max(profile.counters["several"])) == (5, entries)


WORKERS = """int go[2], up[2]; char c;
    pipe(go); pipe(up);
    TIMES(atoi(argv[1])) {
        if (!fork()) { close(go[1]); write(up[1], "", 1); read(go[0], &c, 1); work(); END(0); }
        read(up[0], &c, 1);
    }
    close(go[1]); while (wait(NULL) > 0) {}"""


@pytest.mark.parametrize("name", [LIVE, LIVE_PLAIN])
@once
def test_a_claim_takes_no_more_calls_when_there_are_more_slots(clang, name):
    app, locks = build_main(clang, WORKERS, *COVERAGE, "-DEND=_exit"), []
    for count in 50, 200:
        run_profiled(f"{count}/{name}", need("strace"), "-f", "-e", "trace=fcntl", "-o", "calls",
                     app, count)
        locks.append(len(re.findall("F_OFD_GETLK", Path("calls").read_text())) / count)
        assert clang.read(*profiles(str(count)))["work"] == count
    assert 0 < locks[1] < 1.3 * locks[0]


def test_later_workers_take_free_slots_over(clang):
    app, sizes = build_main(clang, WORKERS, *COVERAGE, "-DEND=_exit"), []
    for _ in range(4):
        run_profiled(LIVE, app, 60)
        sizes.append(profiles()[0].stat().st_size)
    assert (clang.read()["work"], sizes[-1] < 1.7 * sizes[0]) == (240, True)


@pytest.mark.parametrize("name", [LIVE, LIVE_PLAIN])
@once
def test_slots_are_bounded_and_the_other_workers_write_at_exit(clang, name):
    large = cached_object(clang, megabytes_of_counters(), *COVERAGE)
    result = run_profiled(name, build_main(clang, WORKERS, *COVERAGE, "-DEND=exit", large), 70)
    (file,) = profiles()
    assert (result.stderr, clang.read()["work"]) == ("", 70)
    assert 120 << 20 < file.stat().st_size < 131 << 20


OUT_OF_REACH = "work=1 chroot=jail fork{ work=2 kill } wait"


@once
def test_under_percent_c_a_child_that_cannot_reach_the_file_shares_a_slot_and_says_so(app, clang):
    Path("jail").mkdir()
    said = app(LIVE, OUT_OF_REACH, before=in_namespaces(), noisy=True).stderr
    assert said.count("\n") == said.count("shares its parent's counters") == 1
    assert clang.read()["work"] == 3


@once
def test_under_the_option_such_a_child_writes_where_stock_does(clang):
    Path("jail/out").mkdir(parents=True)
    steps = "work=1 chroot=jail fork{ work=2 } wait"
    build_puppet()(POOL, steps, before=in_namespaces(), options="live=1")
    assert (clang.read()["work"], clang.read(*profiles("jail"))["work"]) == (1, 2)


def test_a_child_with_no_free_descriptor_counts_in_its_own_memory(app, clang):
    app(POOL, "work=1 no-descriptors fork{ work=2 close-all } wait close-all", options="live=1")
    assert clang.read()["work"] == 3


@pytest.mark.parametrize("host", [[], "container"], ids=["bare", "container"])
@once
def test_a_program_that_may_not_open_files_can_fork(clang, host):
    text = """#include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        void forbid(int call) {
            struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
            if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules})) _exit(2);
        }
        int main(int argc, char **argv) {
            if (argc > 1) { forbid(SYS_reboot); execl(argv[0], argv[0], (char *)0); }
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            forbid(SYS_openat);
            if (!fork()) _exit(0);
            int status; wait(&status); _exit(status != 0);
        }"""
    result = run_profiled(POOL, *in_namespaces(), build(clang, text), *[host] * bool(host),
                          options="live=1")
    assert (result.stderr, clang.read()["forbid"]) == ("", 1 + bool(host))


def test_under_the_option_a_file_object_need_not_merge(app, clang):
    result = app(POOL, "work=2 open=own.profraw object=0 work=1 dump close", options="live=1")
    assert (result.stdout, clang.read("own.profraw")["work"]) == ("0\n0\n", 3)
