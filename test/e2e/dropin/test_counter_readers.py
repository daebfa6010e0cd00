"""Programs that read or clear their own counters, and links that are only partly relocated."""

import re

import pytest
from kit.commands import KILLED, run, run_profiled
from kit.compilers import (
    COVERAGE, LINKERS, PGO, RELOCATION, RUNTIMES, each_live_way, each_runtime,
)
from kit.config import ROOT
from kit.outputs import LIVE, PLAIN, POOL, each_name
from kit.programs import WORK, build, build_main, cached_object

# It is not instrumented, so the module's one counter is that of work().
READER = r"""
void work(void);
int main(int argc, char **argv) {
    while (*++argv) {
        char *const begin = __llvm_profile_begin_counters(), *end = __llvm_profile_end_counters();
        const char *const step = *argv;
        if (end - begin != 8) return 1;
        TIMES(atoi(step)) work();
        if (!strcmp(step, "read")) dprintf(1, "%lu ", *(uint64_t *)begin);
        if (!strcmp(step, "clear")) memset(begin, 0, end - begin);
        if (!strcmp(step, "reset")) __llvm_profile_reset_counters();
        if (!strcmp(step, "write")) __llvm_profile_write_file();
        if (!strcmp(step, "kill")) raise(SIGKILL);
    }
}
"""


def reader(clang, *flags, runtime="static"):
    """A function that runs steps, and gives the values that were read."""
    work = cached_object(clang, WORK, *COVERAGE, *flags, name="work.o")
    program = build(clang, "", *COVERAGE, cached_object(clang, READER), work, runtime=runtime)

    def perform(name, steps):
        result = run_profiled(name, program, *steps.split(), status=KILLED * ("kill" in steps))
        assert result.stderr == ""
        return [int(word) for word in result.stdout.split()]

    return perform


@each_runtime
@each_live_way
@each_name
def test_counters_are_zero_after_a_reset_in_every_run(clang, runtime, extra, name):
    perform = reader(clang, *extra, runtime=runtime)
    for runs in 1, 2, 3:
        seen = perform(name, "100 reset read 3 read write read reset read 4 read")
        assert seen == [0, 3, 3, 0, 4]
        assert clang.read()["work"] == (7 if name == PLAIN else 7 * runs)


@each_live_way
def test_a_kill_after_a_reset_keeps_earlier_runs_and_later_counts(clang, extra):
    perform = reader(clang, *extra)
    perform(LIVE, "5")
    for total in 8, 11, 14:
        assert perform(LIVE, "100 reset read 3 read kill") == [0, 3]
        assert clang.read()["work"] == total


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", [PLAIN, POOL], ids=["plain", "pool"])
def test_counters_cleared_by_hand_are_not_subtracted(clang, runtime, name):
    assert reader(clang, runtime=runtime)(name, "9 write clear read 5 write clear 3") == [0]
    assert clang.read()["work"] == 17


@pytest.mark.parametrize("clearing, total", [("clear", 7), ("reset", 12)])
def test_a_clearing_by_hand_goes_unseen_if_no_counter_is_lower(clang, clearing, total):
    reader(clang)(POOL, f"5 write {clearing} 7")
    assert clang.read()["work"] == total


@each_live_way
def test_live_counters_cleared_by_hand_after_a_reset_cost_earlier_runs_nothing(clang, extra):
    perform = reader(clang, *extra)
    perform(LIVE, "5")
    assert perform(LIVE, "reset 100 clear 3 read") == [3]
    assert clang.read()["work"] == 8


def link_partly_relocated(clang, linker, order, mode):
    moved = cached_object(clang, """
        void plain(void), (*indirect)(void) = plain;
        void moved(void) {}
        int main(int argc, char **argv) {
            TIMES(100) moved(), plain();
            __llvm_profile_reset_counters();
            TIMES(2) moved();
            TIMES(3) indirect();
            if (argc > 1) raise(SIGKILL);
        }""", *mode, *RELOCATION)
    plain = cached_object(clang, "void plain(void) {}", *mode, name="plain.o")
    parts = {"moved": [moved], "plain": [plain], "runtime": RUNTIMES["static"]}
    words = [word for part in order.split() for word in parts[part]]
    return clang.link("app", *mode, f"-fuse-ld={linker}", *words, runtime=[])


def counts(clang):
    profile = clang.read()
    return profile["moved"], profile["plain"]


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("order", ["moved plain runtime", "moved runtime plain",
                                   "plain runtime moved", "runtime moved plain"])
def test_a_partly_relocated_link_keeps_every_count(clang, linker, order):
    program = link_partly_relocated(clang, linker, order, COVERAGE)
    assert run_profiled(LIVE, program).stderr == ""
    assert run_profiled(LIVE, program, "kill", status=KILLED).stderr == ""
    assert counts(clang) == (4, 6)


@pytest.mark.parametrize("order", ["moved runtime plain", "plain runtime moved"])
def test_it_warns_when_the_rest_of_the_page_cannot_be_mapped(clang, order):
    """Without static nodes the runtime stores to the records, which share the last page."""
    program = link_partly_relocated(clang, "bfd", order, [*PGO, "-mllvm", "-vp-static-alloc=false"])
    run_profiled(LIVE, program)
    assert counts(clang) == (2, 3)
    [line] = run_profiled(LIVE, program, "kill", status=KILLED).stderr.splitlines()
    assert line.startswith("LLVM Profile Warning: Only the objects")
    assert counts(clang) == (4, 3)


@each_runtime
def test_the_manual_names_each_section_that_stock_lacks(clang, runtime):
    def sections(runtime):
        listing = run("readelf", "-SW", build_main(clang, "work();", runtime=runtime)).stdout
        return set(re.findall(r"\] (__llvm_\w+)", listing))

    page = (ROOT / "docs" / "compatibility.md").read_text()
    [row] = re.findall(r"^\| Padded counters .*", page, re.MULTILINE)
    # The bitmap is the compiler's section, which is there even when it is empty.
    added = sections(runtime) - sections("stock") - {"__llvm_prf_bits"}
    assert added == set(re.findall(r"`(__llvm_\w+)`", row))
