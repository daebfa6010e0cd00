"""Processes of release 1.0 and of today on one file."""

import pytest
from kit.commands import KILLED, run_profiled, run_together
from kit.compilers import PGO
from kit.gcov import build_gcov, gcda_files, gcov_calls, link_gcov
from kit.outputs import LIVE, LIVE_PLAIN, PLAIN, POOL, file_names, profiles
from kit.programs import GATE, WORK, build_main, many_functions
from kit.puppet import build_puppet
from kit.released import released_runtime
from kit.seals import PADS, flip_bit, is_sealed, last_record

each_order = pytest.mark.parametrize("first, second", [("old", "new"), ("new", "old")])


def runtime_of(age):
    return released_runtime("static") if age == "old" else "static"


def puppet_of(age):
    return build_puppet(PGO, runtime_of(age))


@pytest.mark.parametrize("name", [PLAIN, POOL, LIVE_PLAIN, LIVE])
def test_both_write_at_once(clang, name):
    body = """gate();
        TIMES(10) { all_pads(); pads[atoi(argv[1])](); if (__llvm_profile_write_file()) return 1; }
        TIMES(300000) work();"""
    programs = [build_main(clang, body, *PGO, before=GATE + many_functions(500), name=age,
                           runtime=runtime_of(age)) for age in ("old", "new")]
    assert run_together(name, [[programs[number % 2], number] for number in range(24)]) == ""
    profile = clang.read()
    assert (len(file_names()), profile["work"], profile["pad499"]) == (1, 24 * 300000, 240)
    assert profile.values() == {f"pad{number}": 10 for number in range(24)}


@each_order
@pytest.mark.parametrize("held", [PLAIN, LIVE_PLAIN], ids=["plain", "live"])
@pytest.mark.parametrize("joining", [PLAIN, LIVE_PLAIN], ids=["plain", "live"])
def test_a_run_of_one_is_joined_and_then_ended_by_the_other(clang, first, second, held, joining):
    with puppet_of(first).paused(held, "work=1 write pause work=2"):
        puppet_of(second)(joining, "work=10")
        puppet_of(second)(joining, "work=100")
    assert (clang.read()["work"], file_names()) == (113, ["p.profraw"])
    puppet_of(second)(joining, "work=5")
    assert clang.read()["work"] == 5


@each_order
def test_a_live_slot_is_respected_while_in_use_and_taken_over_after(clang, first, second):
    with puppet_of(first).paused(LIVE, "work=1 pause reset work=2"):
        (file,) = profiles()
        one_slot = file.stat().st_size
        puppet_of(second)(LIVE, "work=10 kill", status=KILLED)
    two_slots = file.stat().st_size
    puppet_of(second)(LIVE, "work=100 fork{ work=1000 kill } wait kill", status=KILLED)
    assert (clang.read()["work"], profiles()) == (1112, [file])
    assert one_slot < two_slots == file.stat().st_size


@each_order
@pytest.mark.parametrize("name", [PLAIN, LIVE_PLAIN], ids=["plain", "live"])
def test_a_run_goes_on_across_exec(clang, first, second, name):
    for _ in range(2):
        puppet_of(first)(name, f"work=5 write exec={puppet_of(second).path} work=2")
        assert clang.read()["work"] == 7


def test_both_add_to_one_gcda_file(clang):
    build_gcov(clang, WORK + GATE + "int main(void) { gate(); TIMES(5) work(); }")
    old = link_gcov(clang, "old", "main.o", runtime=runtime_of("old"))
    assert run_together(PLAIN, [[old], ["./main"]] * 12) == ""
    assert (gcda_files(), gcov_calls(clang)["work"]) == (["main.gcda"], 120)


def build_sealing(clang, age, build_id="0x0123456789abcdef"):
    """With one build id, each runtime takes the other's seal for its own."""
    return build_main(clang, "pads[argc]();", *PGO, f"-Wl,--build-id={build_id}", before=PADS,
                      name=age, runtime=runtime_of(age))


@each_order
@pytest.mark.parametrize("build_id", ["0x0123456789abcdef", "0xfedcba9876543210"],
                         ids=["same-build", "other-build"])
def test_a_sealed_pool_passes_to_and_fro(clang, first, second, build_id):
    programs = build_sealing(clang, first), build_sealing(clang, second, build_id)
    for turn in range(6):
        assert run_profiled(POOL, programs[turn % 2], *"x" * (turn // 2)).stderr == ""
        assert is_sealed()
    profile = clang.read()
    assert (profile["main"], profile.values()) == (6, {"pad1": 2, "pad2": 2, "pad3": 2})


@each_order
@pytest.mark.parametrize("unseen", [True, False], ids=["holds", "broken"])
def test_a_seal_means_the_same_to_both(clang, first, second, unseen):
    """Damage under a seal that holds goes unnoticed, which shows that the seal was understood."""
    run_profiled(POOL, build_sealing(clang, first))
    flip_bit(last_record(), unseen)
    said = run_profiled(POOL, build_sealing(clang, second)).stderr
    assert said.count("\n") == said.count("is damaged") == (not unseen)
    if unseen:
        flip_bit(last_record())  # back, for the reader
    assert clang.read()["pad1"] == (2 if unseen else 1)
