"""Files named with %m: many writers, damage, look-alike programs, and trouble with locks."""

import fcntl
import shutil
import struct
from pathlib import Path

import pytest
from kit.commands import run, run_profiled, run_together
from kit.compilers import COVERAGE, MODES, PGO, READABLE_CLANGS, Clang
from kit.environments import needs, once
from kit.outputs import LIVE, PLAIN, POOL, file_names, profiles
from kit.programs import GATE, build, build_main, many_functions

TWO_TARGETS = """
void target_a(void) {}
void target_b(void) {}
void via(void (*f)(void)) { f(); }
"""


@pytest.mark.parametrize("name, most_files", [(POOL, 1), ("out/%4m.profraw", 4), (PLAIN, 1)])
@pytest.mark.parametrize("version", [14, 22])
@needs("locks")
def test_64_processes_give_exact_totals(version, name, most_files):
    clang = Clang(version)
    body = "all_pads(); TIMES(atoi(argv[1])) via(pads[atoi(argv[1])]); gate();"
    app = build_main(clang, body, *PGO, before=GATE + TWO_TARGETS + many_functions(500))
    assert run_together(name, [[app, str(number)] for number in range(1, 65)]) == ""
    profile = clang.read()
    assert len(file_names()) <= most_files
    assert profile.values() == {f"pad{number}": number for number in range(1, 65)}
    assert (profile["via"], profile["pad0"], profile["pad499"]) == (sum(range(65)), 64, 64)


@pytest.mark.parametrize("name", [POOL, PLAIN, LIVE])
@needs("locks")
def test_stuck_lock_holder_costs_a_sibling_file(clang, name):
    app = build_main(clang, "TIMES(5) work();")
    run_profiled(name, app)
    (pool,) = profiles()
    before = pool.read_bytes()
    with pool.open("r+b") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        assert "lock is not being released" in run_profiled(name, app, timeout=30).stderr
    assert pool.read_bytes() == before
    assert file_names() == sorted([pool.name, f"{pool.stem}.alt1.profraw"])
    assert clang.read()["work"] == 10


@needs("locks")
def test_new_run_does_not_empty_a_file_that_is_being_written(clang):
    app = build_main(clang, "work();")
    run_profiled(PLAIN, app)
    before = Path(PLAIN).read_bytes()
    with open(PLAIN, "r+b") as held:
        fcntl.lockf(held, fcntl.LOCK_EX, 1)
        run_profiled(PLAIN, app)
    assert (Path(PLAIN).read_bytes(), clang.read()["work"]) == (before, 2)


def damaged_copies(good):
    # A live file is mostly padding, which needs no close look.
    places = [at for at in range(0, len(good), 4) if any(good[max(0, at - 64) : at + 8])]
    for at in places:
        (word,) = struct.unpack_from("<I", good, at)
        for wrong in {0x7FFFFFF0, 0, word ^ 8} - {word}:
            yield f"{wrong:#x} at {at}", good[:at] + struct.pack("<I", wrong) + good[at + 4 :]
        yield f"cut at {at}", good[: at + at % 3 or 1]
    for tail in (b"\xff" * 8, b"x", good[:40], good[:-8]):
        yield f"{len(tail)} more bytes", good + tail


@once
@pytest.mark.parametrize(
    "version, mode, name",
    [(14, "pgo", POOL), (22, "pgo", POOL), (22, "coverage", POOL), (22, "pgo", LIVE)],
    ids=["pgo-14", "pgo", "coverage", "live"],
)
@pytest.mark.slow
def test_damage_anywhere_leaves_a_directory_that_merges(version, mode, name):
    clang = Clang(version)
    text = TWO_TARGETS + "int main(void) { TIMES(7) via(target_a); TIMES(3) via(target_b); }"
    app = build(clang, text, *MODES[mode], "-no-pie")
    run_profiled(name, app)
    (pool,) = profiles()
    good = pool.read_bytes()
    problems, set_aside = [], 0
    for what, data in damaged_copies(good):
        shutil.rmtree("out")
        pool.parent.mkdir()
        pool.write_bytes(data)
        said = run_profiled(name, app).stderr
        if aside := [path for path in Path("out").iterdir() if path.suffix != ".profraw"]:
            assert [path.read_bytes() for path in aside] == [data], what
            assert "is damaged; moved it to" in said and pool.read_bytes() == good, what
            set_aside += 1
            continue
        merged = run(clang.tool("llvm-profdata"), "merge", *profiles(), "-o", "x", status=None)
        if merged.returncode:
            problems.append(f"{what}: {merged.stderr}")
    assert set_aside and not problems, "".join(problems)


@pytest.mark.parametrize("name", [POOL, LIVE])
@pytest.mark.parametrize("version", READABLE_CLANGS)
@needs("locks")
def test_collection_goes_on_after_a_cut(version, name):
    clang = Clang(version)
    app = build_main(clang, "TIMES(5) work();", before=many_functions(200))
    run_profiled(name, app)
    (pool,) = profiles()
    pool.write_bytes(pool.read_bytes()[: pool.stat().st_size // 2])
    assert "is damaged" in run_profiled(name, app).stderr
    assert run_profiled(name, app).stderr == ""
    assert (profiles(), len(file_names()), clang.read()["work"]) == ([pool], 2, 10)


@needs("locks")
def test_64_processes_meet_one_damaged_file(clang):
    app = build_main(clang, "work(); gate();", before=GATE)
    run_together(POOL, [[app]])
    profiles()[0].write_bytes(b"not a profile")
    assert run_together(POOL, [[app]] * 64).count("\n") == 1
    assert (len(file_names()), clang.read()["work"]) == (2, 64)


@pytest.mark.parametrize("build_id", ["none", "sha1"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("version", [14, 22])
@needs("locks")
def test_two_programs_with_one_signature(version, mode, build_id):
    clang = Clang(version)
    flags = [*MODES[mode], "-mllvm", "-enable-name-compression=false", f"-Wl,--build-id={build_id}"]
    for name in ("east", "west"):
        text = f"void first(void) {{}} void {name}(void) {{}} int main(void) {{ {name}(); }}"
        build(clang, text, *flags, name=name)
    for program in ("./east", "./west", "./east", "./west", "./west"):
        assert run_profiled(POOL, program).stderr == ""
    profile = clang.read()
    assert (len(file_names()), profile["east"], profile["west"]) == (1, 2, 3)


@pytest.mark.parametrize("build_id", ["none", "sha1"])
def test_rebuilt_program_with_one_changed_function(clang, build_id):
    for number, test in enumerate(["argc < 5", "argc <= 5"]):
        flags = [*COVERAGE, f"-Wl,--build-id={build_id}"]
        app = build_main(clang, f"if ({test}) work();", *flags, name=f"app{number}")
        assert run_profiled(POOL, app).stderr == ""
    assert clang.read()["work"] == 2


def test_static_program_with_garbage_collection(clang):
    flags = ["-static", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
    app = build_main(clang, "TIMES(5) work();", *COVERAGE, *flags)
    for _ in range(2):
        run_profiled(POOL, app)
    assert clang.read()["work"] == 10
