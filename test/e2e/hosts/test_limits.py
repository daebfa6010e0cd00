"""A program that is short of stack, of address space, or of memory that it may lock."""

from pathlib import Path

import pytest
from kit.commands import UNPRIVILEGED, run, run_profiled
from kit.compilers import COVERAGE, PGO, each_mode, each_runtime
from kit.environments import needs
from kit.gcov import build_gcov, gcov_calls
from kit.outputs import LIVE, PLAIN, POOL, each_name, pad_counts, profiles
from kit.programs import WORK, build_main, cached_object, many_functions, megabytes_of_counters

DEPTH = """
#include <ucontext.h>
static char stack[1 << 17];
void save(void) { __llvm_profile_write_file(); }
long depth(void) {
    static ucontext_t here, there;
    memset(stack, 1, sizeof stack);
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &here;
    makecontext(&there, save, 0);
    swapcontext(&here, &there);
    return sizeof stack - strspn(stack, "\\1");
}
"""
MEASURE = 'void (*volatile f)(void) = work; f(); dprintf(1, "%ld", depth()); _exit(0);'


@pytest.mark.parametrize("name", [PLAIN, POOL])
@each_mode
@each_runtime
def test_a_write_needs_no_more_stack_than_stocks(clang, name, mode, runtime):
    depths = {}
    for each in "stock", runtime:
        app = build_main(clang, MEASURE, *mode, "-Wl,-z,now",
                         before=DEPTH + many_functions(300), runtime=each)
        depths[each] = max(int(run_profiled(f"{each}/{name}", app).stdout) for _ in range(2))
    assert clang.read(*profiles(runtime))["work"] == (2 if name == POOL else 1)
    assert depths[runtime] <= depths["stock"]


EXHAUST = """
void exhaust(int resource) {
    setrlimit(resource, &(struct rlimit){65536, 65536});
    if (resource == RLIMIT_MEMLOCK && mlockall(MCL_FUTURE)) _exit(77);
    for (int pages = 0; mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;)
        if (++pages > 16) _exit(78);
}
"""
each_limit = pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_MEMLOCK"])


@each_limit
@each_name
@pytest.mark.parametrize("size", ["small", "pgo", "megabytes"])
def test_counters_are_saved_with_no_memory_to_be_had(clang, limit, name, size):
    mode = PGO if size == "pgo" else COVERAGE
    text = megabytes_of_counters() * (size == "megabytes") + many_functions(2100)
    body = f"void (*volatile f)(void) = work; TIMES(5) f(); all_pads(); exhaust({limit}); return 3;"
    app = build_main(clang, body, *mode, cached_object(clang, text, *mode), "-Wl,--build-id",
                     before=EXHAUST + "void all_pads(void);")
    for _ in range(3):
        said = run_profiled(name, *UNPRIVILEGED, app, status=3).stderr
        # Call targets do need memory.
        assert said.count("\n") == said.count("Cannot allocate memory") <= (size == "pgo"), said
    runs, profile = 3 if "%m" in name else 1, clang.read()
    assert (profile["work"], pad_counts(profile)) == (5 * runs, {runs})


@each_limit
@each_name
def test_a_snapshot_from_before_the_shortage_is_not_repeated(clang, limit, name):
    body = f"TIMES(5) work(); __llvm_profile_write_file(); exhaust({limit}); TIMES(2) work();"
    assert run_profiled(name, *UNPRIVILEGED, build_main(clang, body, before=EXHAUST)).stderr == ""
    assert clang.read()["work"] == 7


BY_HAND = """char *counters = __llvm_profile_begin_counters();
    memset(counters, 0, __llvm_profile_end_counters() - counters);"""


@needs("mappings")
@pytest.mark.parametrize("then, kept", [
    ("__llvm_profile_reset_counters();", 0), (BY_HAND, 0),
    ("__llvm_profile_disable_continuous_mode();", 20),
    ('__llvm_profile_set_filename("out/other%c.profraw");', 20),
], ids=["reset", "by-hand", "disable", "rename"])
def test_a_live_slot_keeps_runs_apart_with_no_memory_to_be_had(clang, then, kept):
    body = f"""if (argc == 1) {{ TIMES(100) work(); return 0; }}
        TIMES(20) work(); exhaust(RLIMIT_AS); {then} work();"""
    app = build_main(clang, body, before=EXHAUST + many_functions(3000))
    run_profiled(LIVE, app)
    assert ("they stay live there" in run_profiled(LIVE, app, "second").stderr) == bool(kept)
    assert clang.read()["work"] == 100 + kept + 1


@each_limit
def test_gcov_with_no_memory_to_be_had(clang, limit):
    app = build_gcov(clang, f"{WORK}{EXHAUST}int main(void) {{ work(); exhaust({limit}); }}")
    assert run(*UNPRIVILEGED, app).stderr + run(*UNPRIVILEGED, app).stderr == ""
    assert gcov_calls(clang)["work"] == 2


def test_gcov_with_too_little_memory_for_a_stale_larger_file(clang):
    app = build_gcov(clang, many_functions(3000) + """int main(void) {
        char pages[64] = "";
        read(open("/proc/self/statm", O_RDONLY), pages, sizeof pages - 1);
        all_pads();
        return setrlimit(RLIMIT_AS, &(struct rlimit){atol(pages) * 4096 + (1 << 20), -1});
    }""")
    Path("main.gcda").write_bytes(b"adcg" + bytes(4_000_000))
    assert run(app).stderr == ""
    assert set(gcov_calls(clang).values()) == {1}


@needs("mappings")
def test_a_live_reset_with_no_memory_takes_back_no_snapshot(clang):
    body = """TIMES(2) work(); all_pads(); exhaust(RLIMIT_AS);
        if (__llvm_profile_write_file()) return 1;
        TIMES(2) __llvm_profile_reset_counters();
        work();"""
    app = build_main(clang, body, before=EXHAUST + many_functions(9000))
    assert run_profiled(LIVE, app).stderr.count("Cannot reset the counters") == 2
    assert clang.read()["work"] == 3


@needs("mappings")
def test_a_removed_live_file_with_no_memory_is_an_error(clang):
    body = "all_pads(); unlink(__llvm_profile_get_filename()); exhaust(RLIMIT_AS);"
    app = build_main(clang, body, before=EXHAUST + many_functions(9000))
    [message] = run_profiled(LIVE, app).stderr.splitlines()
    assert "Failed to write file" in message and "Cannot allocate memory" in message
