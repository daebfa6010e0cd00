"""A large pool is compared with its module only when its seal does not hold."""

import re
from pathlib import Path

import pytest
from kit.commands import run_profiled, run_together
from kit.compilers import COVERAGE, PGO, Clang
from kit.environments import needs, once
from kit.outputs import POOL, file_names, profiles
from kit.programs import GATE, build, build_main
from kit.seals import PADS, flip_bit, is_sealed, last_record

pytestmark = needs("locks")

MAX_USES = 100
DAMAGE = """void damage(void) {
    static const char record[64];
    pwrite(open(__llvm_profile_get_filename(), O_WRONLY), record, sizeof record, 64000);
}
"""


def build_large(clang, body="work();", *flags, before="", **options):
    flags = [*(flags or COVERAGE), "-Wl,--build-id"]
    return build_main(clang, body, *flags, before=PADS + before, **options)


def quietly(app, *arguments, times=1):
    for _ in range(times):
        assert run_profiled(POOL, app, *arguments).stderr == ""


@pytest.mark.parametrize("version", [13, 14, 22])
@needs("attributes", "times")
def test_totals_are_exact(version):
    clang = Clang(version)
    app = build_large(clang, "work(); gate();", before=GATE)
    assert run_together(POOL, [[app]] * 32) == ""
    assert is_sealed() and clang.read()["work"] == 32


@needs("attributes", "times")
def test_values_add_up_and_grow(clang):
    app = build_large(clang, "pads[atoi(argv[1])]();", *PGO)
    for target in 3, 3, 2000, 3:
        quietly(app, target)
    assert is_sealed() and clang.read().values() == {"pad3": 3, "pad2000": 1}


@pytest.mark.parametrize("part", ["records", "names"])
def test_any_write_breaks_the_seal(clang, part):
    app = build_large(clang)
    quietly(app, times=2)
    flip_bit(last_record() if part == "records" else -100)
    assert "is damaged" in run_profiled(POOL, app).stderr
    assert clang.read()["work"] == 1


def test_a_write_straight_after_ours_breaks_it(clang):
    body = """work(); __llvm_profile_write_file();
        damage();
        work(); __llvm_profile_write_file();"""
    assert "is damaged" in run_profiled(POOL, build_large(clang, body, before=DAMAGE)).stderr
    assert clang.read()["work"] == 2


@needs("attributes", "times")
def test_the_sealed_time_is_one_that_no_later_write_can_get(clang):
    """Where file times are coarse, the next write would otherwise get the same one."""
    trace = run_profiled(POOL, "strace", "-v", build_large(clang)).stderr
    times = r"(?:st_mtime_nsec|stx_mtime=\{tv_sec=\d+, tv_nsec)=(\d+)"
    written = re.findall(times, trace.split("utimensat(")[0])[-1]
    assert profiles()[0].stat().st_mtime_ns % 10**9 == (int(written) - 1) % 10**9


def test_a_write_between_the_steps_of_exit_is_not_sealed_in(clang):
    destructor = '__attribute__((destructor)) void end(void) { if (getenv("DAMAGE")) damage(); }'
    app = build_large(clang, before=DAMAGE + destructor)
    run_profiled(POOL, app, env={"DAMAGE": 1})
    assert "is damaged" in run_profiled(POOL, app).stderr


@needs("attributes", "times")
def test_damage_that_leaves_no_trace_is_found_when_the_seal_expires(clang):
    app = build_large(clang)
    quietly(app)
    flip_bit(last_record(), unseen=True)
    quietly(app, times=MAX_USES - 1)
    assert "is damaged" in run_profiled(POOL, app).stderr


def test_value_data_is_checked_even_under_a_seal(clang):
    app = build_large(clang, "pads[argc]();", *PGO)
    quietly(app)
    flip_bit(-40 + 3, unseen=True)  # the top byte of the only block's size
    assert "is damaged" in run_profiled(POOL, app).stderr
    assert clang.read().values() == {"pad1": 1}


@pytest.mark.parametrize("build_id", ["none", "sha1"])
@needs("attributes", "times")
def test_one_build_does_not_vouch_for_another(clang, build_id):
    flags = [*COVERAGE, "-mllvm", "-enable-name-compression=false", f"-Wl,--build-id={build_id}"]
    for name in "east", "west":
        build(clang, f"{PADS} void {name}(void) {{}} int main() {{ {name}(); }}", *flags, name=name)
    for program in "./east", "./east", "./west", "./west", "./east", "./west", "./west":
        quietly(program)
    profile = clang.read()
    assert (len(file_names()), profile["east"], profile["west"]) == (1, 3, 4)
    assert is_sealed() == (build_id != "none")


@needs("mappings")
def test_stock_can_share_a_sealed_pool(clang):
    ours, stock = build_large(clang), build_large(clang, name="stock", runtime="stock")
    for program in ours, ours, stock, ours, ours:
        quietly(program)
    assert (len(file_names()), clang.read()["work"]) == (1, 5)


@once
def test_file_system_without_notes(clang):
    app = build_large(clang)
    Path("disk").mkdir()
    script = f"mount -t ramfs none disk && {app} && {app} && {app} && cp -r disk out"
    assert run_profiled("disk/%m.profraw", "unshare", "-Urm", "sh", "-c", script).stderr == ""
    assert clang.read()["work"] == 3
