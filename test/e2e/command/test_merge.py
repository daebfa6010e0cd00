"""`libprofile merge`, against llvm-profdata on the same files."""

import os
import pty
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS
from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, MCDC, PGO, STOCK_CLANGS, Clang
from kit.outputs import profiles
from kit.programs import build, build_main, many_functions, source
from kit.rawfile import RawFile
from kit.sample import JOBS, THREE_RUNS, calls, collect, compile_sample, expected_calls, read
from kit.tool import LIBPROFILE, libprofile


def merged(clang, *inputs, options=(), arguments=()):
    assert libprofile("merge", *options, "-o", "sum.profraw", *inputs).stderr == ""
    return read(clang, [Path("sum.profraw")], arguments)


def records(profile):
    """The text of each function. Lines are sorted, since values of equal count have no order."""
    return sorted(sorted(record.splitlines()) for record in profile.text.split("\n\n"))


def sample_files(clang, flags, runtime="static", name="{}.profraw", options=None):
    program = clang.link("sample", *compile_sample(clang, flags), *flags, runtime=runtime)
    return collect(program, THREE_RUNS, name, options)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("version", STOCK_CLANGS)
def test_stocks_files_add_up_as_with_llvm_profdata(version, job):
    clang = Clang(version)
    files = sample_files(clang, JOBS[job], "stock")
    ours = merged(clang, *files)
    assert records(ours) == records(read(clang, files))
    assert calls(ours) == expected_calls(THREE_RUNS)
    assert job != "pgo" or ours.values()["often"] == 300
    assert Path("sum.profraw").stat().st_size < 1.2 * files[0].stat().st_size


def test_mcdc(clang):
    files = sample_files(clang, MCDC)
    ours = merged(clang, *files)
    assert "Bitmap" in ours.text and records(ours) == records(read(clang, files))
    assert records(ours) != records(read(clang, files[:1]))
    assert "MC/DC" in libprofile("merge", "--raw-version=8", "-o", "old", *files).stderr
    assert calls(Clang(14).read("old")) == expected_calls(THREE_RUNS)


def test_vtables(clang):
    source("main.cpp", """
        struct Base { virtual int f() { return 0; } };
        struct One : Base { int f() override { return 1; } };
        struct Two : Base { int f() override { return 2; } };
        __attribute__((noinline)) int call(Base *base) { return base->f() + 1; }
        int main(int, char **argv) {
            One one; Two two; call(&one); TIMES(atoi(argv[1])) call(&two);
        }
    """)
    program = clang.link("app", "main.cpp", *PGO, "-O1", "-mllvm", "-enable-vtable-value-profiling",
                         cxx=True)
    files, keep = collect(program, THREE_RUNS, "{}.profraw"), ["--keep-vtable-symbols"]
    ours = merged(clang, *files, arguments=keep)
    assert (ours.values()["_ZTV3One"], ours.values()["_ZTV3Two"]) == (3, 6)
    assert records(ours) == records(read(clang, files, keep))


def test_targets_in_other_modules_and_more_than_a_site_holds(clang):
    program = build_main(clang, """
        int first = 150 * atoi(argv[1]);
        for (int n = first; n < first + 150; n++) TIMES(n + 1) call(pads[n]);
        TIMES(5) outside((void (*)(void))getpid); TIMES(2) outside((void (*)(void))getuid);
    """, *PGO, before=many_functions(300) + """
        void call(void (*f)(void)) { f(); }
        void outside(void (*f)(void)) { f(); }
    """)
    for half in "01":
        run_profiled(f"out/{half}.profraw", program, half,
                     env={"LLVM_VP_MAX_NUM_VALS_PER_SITE": 255})
    values = merged(clang, "out").values()
    assert values == {"** External Symbol **": 14} | {f"pad{n}": n + 1 for n in range(45, 300)}
    profdata, shown = clang.tool("llvm-profdata"), []
    for inputs in (profiles(), ["sum.profraw"]):
        run(profdata, "merge", *inputs, "-o", "indexed")
        shown.append(run(profdata, "show", "--all-functions", "--ic-targets", "indexed").stdout)
    assert shown[0] == shown[1]


def test_sparse_live_and_plain_files_of_a_module_become_one_profile(clang):
    program = clang.link("sample", *compile_sample(clang, JOBS["pgo"]))
    for argument, options in zip("123", ["sparse=1", "live=1", "raw_version=8"]):
        run_profiled(f"out/{argument}/deep.profraw", program, argument, options=options)
    ours = merged(clang, "out")
    assert calls(ours) == expected_calls(THREE_RUNS) and ours.values()["seldom"] == 120
    assert "1 PGO profile of 1 module" in libprofile("check", "sum.profraw").stdout


@pytest.mark.parametrize("job", JOBS)
def test_a_thousand_checkpoints_become_one_small_profile(clang, job):
    program = build_main(clang, """
        for (int n = 0; n < 1000; n++) {
            char name[32];
            TIMES(n % 3 + 1) call(pads[n % 200]);
            sprintf(name, "out/%03d.profraw", n);
            if (libprofile_checkpoint(name)) return 1;
        }
    """, *JOBS[job], "-O0", "-Wl,--build-id", before="#include <stdio.h>\n" + many_functions(2000)
        + "void call(void (*f)(void)) { f(); }")
    run_profiled("whole", program)
    ours = merged(clang, "out")
    assert records(ours) == records(clang.read()) and ours["pad199"] == 9
    assert re.search(r"1 \w+ profile of 1 module", libprofile("check", "sum.profraw").stdout)
    assert os.path.getsize("sum.profraw") < os.path.getsize("whole") / 5
    for inputs in (["whole", *profiles()[:9]], [*profiles()[:9], "whole"]):
        assert records(merged(clang, *inputs)) == records(clang.read(*inputs))

    data = Path("whole").read_bytes()
    names = data.rindex(b"\x78\xda") + 12
    Path("bad").write_bytes(data[:names] + bytes([data[names] ^ 1]) + data[names + 1:])
    assert "bad is damaged" in libprofile("merge", "-o", "sum.profraw", "out", "bad").stderr


def test_a_counter_is_capped_as_in_a_pool(clang):
    program = build_main(clang, "*(uint64_t *)__llvm_profile_begin_counters() = 3ULL << 53;")
    run_profiled("one", program)
    assert merged(clang, "one", "one")["work"] == 6 << 53
    assert "set it to 2^55" in libprofile("merge", "-o", "sum", *["one"] * 3).stderr
    assert clang.read("sum")["work"] == 1 << 55 and clang.read("sum")["main"] == 3


def test_every_version_in_and_out(clang):
    program = build_main(clang, "void (*volatile f)(void) = work; f();", *PGO)
    for version in range(5, 12):
        run_profiled(f"out/{version}.profraw", program, options=f"raw_version={version}")
    for version, reader in [(7, 13), (8, 14), (10, 22)]:
        ours = merged(Clang(reader), "out", options=["--raw-version", version])
        assert ours["work"] == ours.values()["work"] == 7
    for version in (5, 6, 9, 11):
        libprofile("merge", f"--raw-version={version}", "-o", "step", "out")
        assert RawFile.load("step").version == version
        assert merged(clang, "step", options=["--raw-version=10"]).values()["work"] == 7
    libprofile("merge", "-o", "newest", "out")
    assert RawFile.load("newest").version == 11
    assert "LLVM 19 reads version 10" in libprofile(
        "merge", "--raw-version=19", "-o", "x", "out", status=2).stderr


def test_it_ends_the_version_mismatch_of_two_compilers(clang):
    for version in (14, 22):
        program = build_main(Clang(version), f"TIMES({version}) work();", runtime="stock")
        run_profiled(f"out/{version}.profraw", program)
    run(clang.tool("llvm-profdata"), "merge", "out", "-o", "refused", status=1)
    assert merged(clang, "out")["work"] == 36


def test_correlated_counters(clang):
    flags = [*PGO, "-g", "-mllvm", "-profile-correlate=debug-info", "-mllvm", "-disable-vp"]
    files = sample_files(clang, flags)
    ours = merged(clang, *files, arguments=["--debug-info=sample"])
    assert calls(ours) == expected_calls(THREE_RUNS)


def test_one_byte_counters_say_whether_code_ran(clang):
    files = sample_files(clang, [*COVERAGE, "-mllvm", "-enable-single-byte-coverage"])
    assert calls(merged(clang, *files)) == {
        name: min(count, 1) for name, count in expected_calls(THREE_RUNS).items()}
    refusal = libprofile("merge", "--raw-version=7", "-o", "x", *files, status=1)
    assert "cannot hold" in refusal.stderr


def test_damaged_inputs_are_named_and_skipped(clang):
    good, *_ = sample_files(clang, JOBS["pgo"])
    data = good.read_bytes()
    names = data.index(b"\x78\xda") + 12
    bad = {
        "empty": (b"", "is empty"), "cut": (data[:-20], "is cut short"),
        "text": (b"hello, world\n" * 20, "is not a raw profile"),
        "tail": (data + b"garbage!", "is damaged"),
        "names": (data[:names] + bytes([data[names] ^ 1]) + data[names + 1:], "function names"),
        "future": (data[:8] + b"\x63" + data[9:], "raw version 99"),
        "swapped": (data[7::-1] + data[8:], "has raw version"),
    }
    os.mkdir("in put")
    shutil.copy(good, "in put/good")
    for name, (contents, _) in bad.items():
        Path(f"in put/{name}.profraw").write_bytes(contents)
    before = {path: path.read_bytes() for path in Path("in put").iterdir()}
    said = libprofile("merge", "in put/", "-o", "new folder/sum").stderr
    for name, (_, cause) in bad.items():
        assert re.search(rf"{name}\.profraw .*{cause}.*; skipped$", said, re.M)
        assert cause in libprofile("check", f"in put/{name}.profraw", status=1).stdout
    assert records(clang.read("new folder/sum")) == records(clang.read(good))
    assert before == {path: path.read_bytes() for path in Path("in put").iterdir()}


def test_a_failure_leaves_the_output_as_it_was(clang):
    for name, flags in [("coverage", COVERAGE), ("pgo", PGO),
                        ("temporal", [*PGO, "-mllvm", "-pgo-temporal-instrumentation"])]:
        run_profiled(name, build_main(clang, "work();", *flags))
    Path("sum").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    def refused(*arguments, **more):
        return libprofile("merge", *arguments, status=1, **more).stderr

    assert "another kind of instrumentation" in refused("-o", "sum", "coverage", "pgo")
    assert "temporal" in refused("-o", "sum", "temporal")
    assert "No such file" in refused("-o", "sum", "pgo", "typo")
    assert "no profile that can be read" in refused("-o", "sum", "app")
    assert "one of the inputs" in refused("-o", "./pgo", "pgo")
    assert "No space left" in refused("-o", "/dev/full", "pgo")
    assert "File too large" in refused(
        "-o", "sum", "pgo", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)))
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_memory_does_not_follow_the_number_of_files(clang):
    program = build(clang, many_functions(3000) + "int main(void) { all_pads(); }")
    run_profiled("one", program)
    limit = 48 << 20
    assert 1000 * os.path.getsize("one") > 4 * limit
    libprofile("merge", "-o", "sum", *["one"] * 1000,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)))
    assert clang.read("sum")["pad2999"] == 1000


def test_progress_is_shown_on_a_terminal(clang):
    run_profiled("one", build_main(clang, "work();"))
    reader, terminal = pty.openpty()
    subprocess.run([LIBPROFILE, "merge", "-o", "sum", "one", "one"], stderr=terminal, check=True)
    os.close(terminal)
    with open(reader, "rb", buffering=0) as screen:
        assert screen.read(100) == b"\rMerging 1/2\rMerging 2/2\r\x1b[K"


def test_habits_from_llvm_profdata(clang):
    run_profiled("a.profraw", build(clang, SEVEN_CALLS, *COVERAGE))
    assert libprofile("merge", "-output=sum.profraw", "a.profraw").stderr == ""
    assert clang.read("sum.profraw")["work"] == 7
    assert "is a raw profile" in libprofile("merge", "-o", "sum.profdata", "a.profraw").stderr
    assert "/dev/stdout" in libprofile("merge", "-o", "-", "a.profraw", status=2).stderr
