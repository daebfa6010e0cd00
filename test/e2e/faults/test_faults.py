"""Kills the program at each system call, fails each one, and checks what is left."""

import errno
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, MODES, PGO, READABLE_CLANGS, Clang
from kit.gcov import build_gcov, gcov_calls
from kit.outputs import LIVE, PLAIN, POOL, each_name, pad_counts, profiles
from kit.programs import WORK, build, many_functions, many_sites, source
from kit.syscalls import KILLED_UNDER_TOOL, run_disturbed, traced_calls

SITES = 300
CANNOT_FAIL = {"munmap", "brk", "rt_sigprocmask", "getpid", "gettid", "exit_group"}
WRITES = {"write", "pwrite64"}
TRANSFERS = {"read", "pread64", *WRITES}


def faults_for(call):
    """What can go wrong with one system call, as actions of test/tools/inject.c."""
    faults = ["kill"]
    if call == "mmap":
        faults += [f"fail={errno.ENOMEM}", f"jam={errno.ENOMEM}"]
    elif call not in CANNOT_FAIL:
        faults += [f"fail={errno.EINTR}", f"fail={errno.EIO}", f"jam={errno.ENOSPC}"]
    if call in TRANSFERS:
        faults.append("short")
    if call in WRITES:
        faults += ["tear", f"fill={errno.ENOSPC}"]
    if call == "fallocate":
        faults.append(f"jam={errno.EOPNOTSUPP}")
    return faults


def is_harmless(fault):
    return fault in ("short", f"fail={errno.EINTR}", f"jam={errno.EOPNOTSUPP}")


def contents():
    return tuple((path, path.read_bytes()) for path in sorted(Path("out").glob("*")))


def copy_directory(origin, copy):
    """With the files' times and attributes, so that a seal still holds."""
    shutil.rmtree(copy, ignore_errors=True)
    if Path(origin).exists():
        shutil.copytree(origin, copy)


@dataclass
class Sweep:
    """`read` gives a tuple of totals, each of which one whole run raises by 1."""

    name: str
    command: list
    read: object
    accumulates: bool = True
    env: dict = None
    faults: object = faults_for

    def __post_init__(self):
        self.known = {}

    def totals(self):
        """Most faults leave the same bytes as some other, so readers are run once for each."""
        files = contents()
        if files not in self.known:
            self.known[files] = self.read()
        return self.known[files]

    def check(self, fault, number, call, old):
        killed = fault in ("kill", "tear")
        result = run_disturbed(self.name, fault, number, call, *self.command, env=self.env,
                               status=KILLED_UNDER_TOOL if killed else 0)
        seen = self.totals()
        whole = tuple(total + 1 if self.accumulates else 1 for total in old)
        if is_harmless(fault):
            assert (seen, result.stderr) == (whole, "")
        for before, after, wanted in zip(old, seen, whole):
            # A plain name that could not be emptied keeps the earlier run.
            assert after in {before, before + 1, wanted, wanted - 1}
            if after not in (wanted, before + 1) and not killed:
                assert re.match("LLVM Profile (Error|Warning): ", result.stderr)
        assert not list(Path("out").glob("*.damaged*"))
        return seen

    def run(self):
        old = self.totals()
        copy_directory("out", "start")
        calls = traced_calls(self.name, *self.command, env=self.env)
        outcomes, recovered = set(), set()
        for number, call in enumerate(calls, 1):
            for fault in self.faults(call):
                copy_directory("start", "out")
                try:
                    seen = self.check(fault, number, call, old)
                    if (left := contents()) not in recovered:
                        recovered.add(left)
                        self.check_next_run(seen)
                except AssertionError as failure:
                    failure.add_note(f"after {fault} at call {number}, system call {call}")
                    raise
                outcomes.add(seen)
        assert len(outcomes) > 1, "no fault had any effect"

    def check_next_run(self, seen):
        traced_calls(self.name, *self.command, env=self.env)  # for its fixed addresses
        assert self.totals() == tuple(total + 1 if self.accumulates else 1 for total in seen)


def build_subject(clang, flags, library=False, pads=300):
    """Calls every pad once, and the target that its argument picks once from every site."""
    text = many_functions(pads) + many_sites(SITES) + """
        void target_a(void) {}
        void target_b(void) {}
        void all_libs(void) __attribute__((weak));
        int main(int argc, char **argv) {
            all_pads();
            all_sites(argv[1][0] == 'a' ? target_a : target_b);
            if (all_libs) all_libs();
        }"""
    if library:
        text_of_library = many_functions(200, "lib")
        shared = build(clang, text_of_library, *flags, "-shared", "-fPIC", name="libx.so")
        flags = [*flags, "-Wl,--no-as-needed", shared]
    return build(clang, text, *flags)


def reader(clang, prefixes=("pad",), target=None, kept=None, in_part=False):
    """A module is counted wholly or not at all. `kept` is a call target of an earlier run."""

    def read():
        if not profiles():
            assert not kept
            return (0,) * (len(prefixes) + bool(target))
        profile = clang.read()
        totals = []
        for prefix in prefixes:
            counts = pad_counts(profile, prefix)
            assert max(counts) - min(counts) <= in_part
            totals.append(min(counts))
        values = profile.values()
        if kept:
            assert values[kept] == SITES
        if target:
            assert values.get(target, 0) % SITES == 0
            totals.append(values.get(target, 0) // SITES)
        return tuple(totals)

    return read


@pytest.mark.parametrize("earlier_runs", [0, 1])
@pytest.mark.parametrize("mode", MODES)
@each_name
def test_one_module(clang, name, mode, earlier_runs):
    app = build_subject(clang, MODES[mode])
    for _ in range(earlier_runs):
        run_profiled(name, app, "a")
    read = reader(clang, target="target_a" if mode == "pgo" else None)
    Sweep(name, [app, "a"], read, accumulates=name != PLAIN).run()


@pytest.mark.parametrize("earlier_runs", [0, 1])
@pytest.mark.parametrize("mode", MODES)
def test_sealed_pool(clang, mode, earlier_runs):
    app = build_subject(clang, [*MODES[mode], "-Wl,--build-id"], pads=2100)
    for _ in range(earlier_runs):
        run_profiled(POOL, app, "a")
    read = reader(clang, target="target_a" if mode == "pgo" else None)
    Sweep(POOL, [app, "a"], read).run()


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_pool_of_less_than_a_page(clang, earlier_runs):
    app = build(clang, many_functions(20) + "int main(void) { all_pads(); }")
    for _ in range(earlier_runs):
        run_profiled(POOL, app)
    Sweep(POOL, [app], reader(clang, in_part=True)).run()


@pytest.mark.parametrize("name", [PLAIN, POOL])
def test_counts_of_a_destructor(clang, name):
    """They lie on either side of the pads. With no memory they are left out, as with stock."""
    def but_memory(call):
        return ["kill"] if call == "mmap" else faults_for(call)

    app = build(clang, "void early0(void) {}" + many_functions(2100) + """void late0(void) {}
        __attribute__((destructor)) void last(void) { early0(); late0(); }
        int main(void) { all_pads(); }""", *COVERAGE, "-Wl,--build-id")
    run_profiled(name, app)
    read = reader(clang, ("pad", "early", "late"))
    Sweep(name, [app], read, accumulates=name != PLAIN, faults=but_memory).run()


@pytest.mark.parametrize("pads", [20, 300])
def test_snapshot_that_fails_is_made_up_for(clang, pads):
    main = "int main(void) { TIMES(2) { all_pads(); __llvm_profile_write_file(); } }"
    app = build(clang, many_functions(pads) + main)
    run_profiled(POOL, app)
    calls = traced_calls(POOL, app)
    expected = 4
    for number, call in enumerate(calls, 1):
        if call in {*TRANSFERS, "mmap"}:
            run_disturbed(POOL, f"fail={errno.EIO}", number, call, app)
            expected += 2
    assert expected > 4 and pad_counts(clang.read()) == {expected}


@pytest.mark.parametrize(
    "version, name, env",
    [(22, POOL, {}), (14, POOL, {}), (22, LIVE, {}), (22, POOL, {"LLVM_PROFILE_NO_MMAP": 1})],
    ids=["pool", "pool-14", "live", "unmapped"],
)
def test_value_data_that_must_grow(version, name, env):
    clang = Clang(version)
    app = build_subject(clang, PGO)
    run_profiled(name, app, "a")
    read = reader(clang, target="target_b", kept="target_a", in_part=bool(env))
    Sweep(name, [app, "b"], read, env=env).run()


@pytest.mark.parametrize("version, mode", [(14, "coverage"), (22, "pgo")])
def test_second_module_appends(version, mode):
    clang = Clang(version)
    app = build_subject(clang, MODES[mode], library=True)
    Sweep(PLAIN, [app, "a"], reader(clang, ("pad", "lib")), accumulates=False).run()


@pytest.mark.parametrize("version", READABLE_CLANGS)
def test_each_reader_accepts_a_killed_append(version):
    def at_writes(call):
        return ["kill", "tear"] if call in {*WRITES, "fallocate", "ftruncate"} else []

    clang = Clang(version)
    app = build_subject(clang, PGO, library=True)
    read = reader(clang, ("pad", "lib"))
    Sweep(PLAIN, [app, "a"], read, accumulates=False, faults=at_writes).run()


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_gcov_file(clang, earlier_runs):
    Path("out").mkdir()
    text = "void work(void) {}\nint main(void) { work(); }\n"
    clang.compile("out/app.o", "--coverage", source("app.c", text, prelude=False))
    app = clang.link("app", "out/app.o", "--coverage")
    for _ in range(earlier_runs):
        run(app)

    def read():
        result = run(clang.tool("llvm-cov"), "gcov", "-t", "out/app.gcno")
        assert result.stderr == ""
        count = re.search(r"^ *(\d+|#+): +1:", result.stdout, re.MULTILINE)[1]
        return (int(count) if count.isdigit() else 0,)

    Sweep(PLAIN, [app], read).run()


def on_small_disk(script, free_pages=0, results="*.profraw"):
    """Runs a script in a private 1 MiB file system, where `fill` uses up the space."""
    Path("disk").mkdir()
    whole = f"""set -e
        mount -t tmpfs -o size=1m none disk
        fill() {{
            head -c {free_pages * 4096} /dev/zero >disk/spare
            cat /dev/zero >disk/filler 2>/dev/null || rm disk/spare
        }}
        {script}
        mkdir out; cp disk/{results} out"""
    return run("unshare", "-Urm", "sh", "-c", whole).stderr


@pytest.mark.parametrize("free_pages", [0, 1, 3])
@pytest.mark.parametrize("second", ["second", "second%m", "second%c"])
def test_full_disk_is_reported_and_spares_other_files(clang, second, free_pages):
    build_subject(clang, COVERAGE)
    said = on_small_disk(
        f"""LLVM_PROFILE_FILE=disk/first.profraw ./app a; fill
            LLVM_PROFILE_FILE=disk/{second}.profraw ./app a""",
        free_pages,
    )
    assert len(re.findall('Failed to write file "disk/second.*No space left', said)) == 1
    assert pad_counts(clang.read()) == {1}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["%m", "%m%c"])
def test_merge_needs_no_disk_space(clang, mode, name):
    build_subject(clang, MODES[mode])
    script = f"export LLVM_PROFILE_FILE=disk/{name}.profraw; ./app a; fill; ./app a"
    assert on_small_disk(script) == ""
    assert pad_counts(clang.read()) == {2}


@pytest.mark.parametrize("name", ["%m", "%m%c"])
def test_pool_with_holes_on_a_full_disk(clang, name):
    body = "int main(int argc, char **argv) { if (argc > 1) all_pads(); }"
    build(clang, many_functions(1500) + body)
    said = on_small_disk(
        f"""export LLVM_PROFILE_FILE=disk/{name}.profraw
            ./app; cp --sparse=always disk/*.profraw disk/copy; mv disk/copy disk/*.profraw
            fill; ./app all"""
    )
    assert "No space left" in said
    profile = clang.read()
    assert profile["main"] in (1, 2) and pad_counts(profile) <= {0, 1}


@pytest.mark.parametrize("then, calls", [("", 1), ("disk/filler", 2)], ids=["stays", "clears"])
def test_gcda_with_holes_on_a_full_disk(clang, then, calls):
    cases = "".join(f"case {i}: return {i};" for i in range(3000))
    build_gcov(clang, WORK + f"""int idle(int n) {{ switch (n) {{ {cases} }} return 0; }}
        int main(int argc, char **argv) {{
            work();
            if (argc > 1) __gcov_dump(), remove(argv[1]);
        }}""")
    said = on_small_disk(f"""./main; cp --sparse=always main.gcda disk; fill
        GCOV_PREFIX=disk GCOV_PREFIX_STRIP=99 ./main {then}""", results="main.gcda")
    assert "No space left" in said
    shutil.copy("out/main.gcda", ".")
    assert gcov_calls(clang)["work"] == calls


def test_full_disk_costs_only_the_new_values(clang):
    build_subject(clang, PGO)
    said = on_small_disk("export LLVM_PROFILE_FILE=disk/%m.profraw; ./app a; fill; ./app b")
    assert "No space left" in said
    profile = clang.read()
    assert (pad_counts(profile), profile.values()) == ({2}, {"target_a": SITES})


@pytest.mark.parametrize("limit", [0, 1, 100, 4096, 10000])
@each_name
def test_file_size_limit(clang, name, limit):
    app = build_subject(clang, PGO)
    run_profiled("out/first.profraw", app, "a")
    result = run_profiled(name, "prlimit", f"--fsize={limit}", app, "a")
    assert "File too large" in result.stderr
    assert pad_counts(clang.read()) == {1}


@pytest.mark.parametrize("slack", [-8, 0, 8])
def test_file_size_limit_keeps_a_pool_that_must_grow(clang, slack):
    app = build_subject(clang, PGO)
    run_profiled(POOL, app, "a")
    limit = profiles()[0].stat().st_size + slack
    assert "File too large" in run_profiled(POOL, "prlimit", f"--fsize={limit}", app, "b").stderr
    profile = clang.read()
    assert (pad_counts(profile), profile.values()) == ({2}, {"target_a": SITES})


@pytest.mark.parametrize("pads", [20, 300])
def test_file_size_limit_does_not_stop_a_merge(clang, pads):
    app = build(clang, many_functions(pads) + "int main(void) { all_pads(); }")
    run_profiled(POOL, app)
    assert run_profiled(POOL, "prlimit", "--fsize=1000", app).stderr == ""
    assert pad_counts(clang.read()) == {2}
