"""`libprofile report`: which binaries, which tools, and bad input."""

import os
from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS
from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, MCDC, Clang
from kit.programs import build, source
from kit.tool import function_counts, libprofile


def covered(clang, name, calls, flags=COVERAGE, runtime="static"):
    """Builds bin/NAME, whose one function has that name, and runs it."""
    os.makedirs("bin", exist_ok=True)
    source(f"{name}.c", f"int {name}(int a) {{ return a > 0 && a < 2; }}", prelude=False)
    source("main.c", f"int {name}(int); int main(void) {{ TIMES({calls}) {name}(i_); }}")
    program = clang.link(f"bin/{name}", f"{name}.c", clang.compile("main.o", "main.c"), *flags,
                         runtime=runtime)
    run_profiled(f"out/{name}.profraw", program)


def test_the_report_is_that_of_llvms_tools(clang):
    covered(clang, "one", 3, MCDC)
    summary = libprofile("report", "out").stdout
    run(clang.tool("llvm-profdata"), "merge", "out", "-o", "own.profdata")
    inputs = ["bin/one", "-instr-profile=own.profdata"]
    assert summary.startswith(run(clang.tool("llvm-cov"), "report", *inputs).stdout)
    assert Path("report/coverage.lcov").read_text() == run(
        clang.tool("llvm-cov"), "export", "-format=lcov", *inputs).stdout


def test_programs_of_two_compilers_and_of_stock_in_one_report(clang):
    covered(Clang(14), "old", 2, runtime="stock")
    covered(clang, "new", 5)
    assert libprofile("report", "out").stderr == ""
    assert function_counts() == {"old": 2, "new": 5}


@pytest.mark.parametrize("version", [14, 22])
def test_profiles_of_another_pointer_width_count(clang, version):
    os.mkdir("bin")
    source("narrow.c", SEVEN_CALLS, prelude=False)
    run(Clang(version).tool("clang"), "-m32", *COVERAGE, "narrow.c", "-o", "bin/narrow")
    run_profiled("out/narrow.profraw", "bin/narrow")
    assert libprofile("report", "out").stderr == ""
    assert function_counts() == {"main": 1, "work": 7}
    covered(clang, "wide", 2)
    Path("out/cut.profraw").write_bytes(Path("out/narrow.profraw").read_bytes()[:150])
    assert "out/cut.profraw" in libprofile("report", "out").stderr
    assert function_counts() == {"main": 1, "work": 7, "wide": 2}


def test_choosing_binaries_and_sources(clang):
    for name, calls in [("one", 1), ("two", 2)]:
        covered(clang, name, calls)
    os.symlink("bin", "link")
    for arguments, counts in [
        (["out", "link", "bin/one"], {"one": 1, "two": 2}),
        (["out/one.profraw", "out/two.profraw", "bin/two"], {"two": 2}),
        (["out/", "--exclude", r"two\.c"], {"one": 1}),
    ]:
        libprofile("report", *arguments)
        assert function_counts() == counts
    assert [page.name for page in Path("report/html/coverage").rglob("*.html")] == ["one.c.html"]


def test_a_damaged_profile_is_named_and_skipped(clang):
    covered(clang, "one", 3)
    Path("out/cut.profraw").write_bytes(Path("out/one.profraw").read_bytes()[:150])
    (message,) = libprofile("report", "out").stderr.splitlines()
    assert "out/cut.profraw is cut short" in message
    assert function_counts() == {"one": 3}


def test_a_cut_binary_is_named_and_skipped(clang):
    covered(clang, "one", 3)
    Path("bin/cut").write_bytes(Path("bin/one").read_bytes()[:5000])
    (message,) = libprofile("report", "out").stderr.splitlines()
    assert "bin/cut: is an ELF file that is cut short" in message
    assert function_counts() == {"one": 3}


def test_the_tools_are_the_compilers_own_unless_others_are_named():
    covered(Clang(19), "one", 3)
    for env, release in [({}, 19), ({"PATH": "/nowhere"}, 19),
                         ({"LLVM_PROFDATA": Clang(22).tool("llvm-profdata")}, 22)]:
        libprofile("report", "out", env=env)
        assert f"llvm version {release}." in Path("report/html/index.html").read_text()
    refusal = libprofile("report", "out", env={"LLVM_PROFDATA": "true"}, status=1)
    assert "LLVM_PROFDATA" in refusal.stderr
    lcov = Path("report/coverage.lcov").read_text()
    assert "failed" in libprofile("report", "out", env={"LLVM_COV": "false"}, status=1).stderr
    assert Path("report/coverage.lcov").read_text() == lcov
    assert sorted(os.listdir("report")) == ["coverage.lcov", "coverage.profdata", "html"]


@pytest.mark.parametrize("arguments, cause", [
    (["typo"], "typo: No such file"), (["empty"], "empty holds no raw profile"),
    (["out", "empty"], "found no instrumented binary"), (["out", "one.c"], "not an ELF file"),
    (["out", "typo"], "typo: No such file"), (["-o", "one.c", "out"], "a file has that name"),
])
def test_mistakes(clang, arguments, cause):
    covered(clang, "one", 1)
    os.mkdir("empty")
    assert cause in libprofile("report", *arguments, status=1).stderr
    assert not os.path.exists("report")


def test_arguments_that_would_do_nothing_are_named(clang):
    covered(clang, "one", 1)
    run_profiled("more/one.profraw", "bin/one")
    assert "more holds no instrumented binary" in libprofile("report", "out", "more", "bin").stderr
    assert '"*.c" is not one' in libprofile("report", "out", "--exclude", "*.c", status=2).stderr


def test_counters_without_a_mapping_give_a_profile_to_optimise_with(clang):
    run_profiled("out/a.profraw", build(clang, SEVEN_CALLS, "-fprofile-instr-generate"))
    result = libprofile("report", "out")
    assert "-fprofile-instr-use=" in result.stdout and "-fcoverage-mapping" in result.stderr
    assert clang.read("report/pgo.profdata")["work"] == 7
