"""`libprofile report`: its arguments, its tools, its folder, and bad input."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS
from kit.commands import in_namespaces, run, run_profiled
from kit.compilers import COVERAGE, Clang
from kit.programs import build, source
from kit.tool import LIBPROFILE, function_counts, libprofile
from report.reports import lcov


def covered(clang, name, calls, flags=COVERAGE, runtime="static"):
    """Builds bin/NAME, whose one function has that name, and runs it."""
    os.makedirs("bin", exist_ok=True)
    source(f"{name}.c", f"int {name}(int a) {{ return a > 0 && a < 2; }}", prelude=False)
    source(f"main_{name}.c", f"int {name}(int); int main(void) {{ TIMES({calls}) {name}(i_); }}")
    program = clang.link(f"bin/{name}", f"{name}.c", clang.compile("main.o", f"main_{name}.c"),
                         *flags, runtime=runtime)
    run_profiled(f"out/{name}.profraw", program)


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
        (["out", "out", "link/"], {"one": 1, "two": 2}),
        (["out/one.profraw", "out/two.profraw", "bin/two"], {"two": 2}),
        (["out/", "--exclude", r"two\.c"], {"one": 1}),
    ]:
        libprofile("report", *arguments)
        assert function_counts() == counts
    assert [page.name[:6] for page in Path("report/html/coverage").glob("*.html")] == ["one.c."]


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


def test_the_indexed_profile_is_for_the_compilers_own_tools():
    covered(Clang(14), "one", 3)
    show = [Clang(14).tool("llvm-profdata"), "show", "--function=one", "report/coverage.profdata"]
    for env in [{}, {"PATH": "/nowhere"}]:
        libprofile("report", "out", env=env)
        assert "Function count: 3" in run(*show).stdout
    libprofile("report", "out", env={"LLVM_PROFDATA": Clang(22).tool("llvm-profdata")})
    run(*show, status=1)
    refusal = libprofile("report", "out", env={"LLVM_PROFDATA": "true"}, status=1)
    assert "LLVM_PROFDATA" in refusal.stderr
    assert sorted(os.listdir("report")) == ["coverage.lcov", "coverage.profdata", "html"]


def test_coverage_needs_no_llvm_tool(clang):
    covered(clang, "one", 3)
    libprofile("report", "out")
    hide = 'for d in /usr/lib/llvm*/bin; do mount -t tmpfs none $d; done; PATH=/nowhere exec "$@"'
    result = run(*in_namespaces("-m"), "sh", "-ec", hide, "sh", LIBPROFILE, "report", "out",
                 env={"CC": ""})
    assert result.stderr == "" and function_counts() == {"one": 3}
    assert sorted(os.listdir("report")) == ["coverage.lcov", "html"]


def test_llvm_profdata_is_told_of_no_server(clang):
    covered(clang, "one", 1)
    Path("spy").write_text(f'#!/bin/sh\n[ $1 = show ] || echo "[$DEBUGINFOD_URLS]" >seen\n'
                           f'exec {clang.tool("llvm-profdata")} "$@"')
    os.chmod("spy", 0o755)
    libprofile("report", "out", env={"LLVM_PROFDATA": "./spy", "DEBUGINFOD_URLS": "file:///none"})
    assert Path("seen").read_text() == "[]\n"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_an_earlier_report_is_replaced_whole_or_not_at_all(clang):
    covered(clang, "one", 3)
    libprofile("report", "out")
    Path("report/html/mine.txt").write_text("stays")
    before = contents("report")
    covered(clang, "two", 2)
    full = libprofile("report", "out", status=1,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert "cannot write the report" in full.stderr and contents("report") == before

    Path("stop").write_text(f'#!/bin/sh\n[ $1 = show ] || kill -TERM $PPID\n'
                            f'exec {clang.tool("llvm-profdata")} "$@"')
    os.chmod("stop", 0o755)
    libprofile("report", "out", env={"LLVM_PROFDATA": "./stop"}, status=-signal.SIGTERM)
    assert contents("report") == before

    libprofile("report", "out", umask=0o027)
    assert function_counts() == {"one": 3, "two": 2} and os.path.exists("report/html/mine.txt")
    written = [Path("report/coverage.lcov"), Path("report/coverage.profdata"),
               Path("report/html/coverage"), *Path("report/html/coverage").iterdir()]
    assert {path.stat().st_mode & 0o777 for path in written} == {0o640, 0o750}


def test_a_report_in_a_lower_layer_of_overlayfs_is_replaced(clang):
    covered(clang, "one", 3)
    libprofile("report", "out", "-o", "lower/report")
    os.makedirs("lower/report/html/coverage/of/llvm-cov")
    covered(clang, "two", 2)
    run(*in_namespaces("-m"), "sh", "-ec", """
        mkdir top both && mount -t tmpfs none top && mkdir top/upper top/work
        mount -t overlay none both -o lowerdir=lower,upperdir=top/upper,workdir=top/work
        "$1" report out -o both/report && cp -r both/report .""", "sh", LIBPROFILE)
    assert function_counts() == {"one": 3, "two": 2}
    assert len(os.listdir("report/html/coverage")) == len(list(Path("report").glob("*/*/*.*")))
    assert not list(Path("report").glob(".*"))


def test_progress_is_shown_on_a_terminal(clang):
    covered(clang, "one", 1)
    ours, theirs = os.openpty()
    subprocess.run([LIBPROFILE, "report", "out"], stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    shown = os.read(ours, 4096)
    assert b"Reading binaries 1/" in shown and b"Writing pages 1/1" in shown
    assert shown.endswith(b"\r\033[K")


@pytest.mark.parametrize("command", [["report"], ["merge", "-o", "sum"], ["check"]], ids=lambda c: c[0])
def test_no_file_is_read_whole_before_it_is_known(clang, command):
    covered(clang, "one", 1)
    os.mkfifo("fifo")
    shutil.copy("out/one.profraw", "grown.profraw")
    for name in ("sparse", "grown.profraw"):
        run("truncate", "-s", "20G", name)
    for name, cause in [("/dev/zero", "raw profile"), ("sparse", "raw profile"),
                        ("fifo", "is empty"), ("grown.profraw", "limit of 4 GiB")]:
        result = libprofile(*command, name, status=1, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_DATA, (200 << 20, 200 << 20)))
        assert re.search(f"{name}.*{cause}", result.stdout + result.stderr)


def zero_section(clang, binary, name):
    headers = run(clang.tool("llvm-readelf"), "-SW", binary).stdout
    offset, size = (int(n, 16) for n in re.search(rf"{name} +\S+ +\S+ (\S+) (\S+)", headers).groups())
    with open(binary, "r+b") as file:
        file.seek(offset)
        file.write(bytes(size))


@pytest.mark.parametrize("section", ["__llvm_prf_names", "__llvm_covmap", "__llvm_covfun"])
def test_a_binary_with_a_zeroed_section_is_named_and_skipped(clang, section):
    covered(clang, "one", 3)
    covered(clang, "two", 2)
    zero_section(clang, "bin/two", section)
    assert re.search("bin/two: .*damaged.*skipped", libprofile("report", "out").stderr)
    assert function_counts() == {"one": 3}


def test_a_profile_with_zeroed_names_is_named_and_skipped(clang):
    covered(clang, "one", 3)
    covered(clang, "two", 2)
    size = os.path.getsize("out/two.profraw")
    os.truncate("out/two.profraw", size - 16)
    os.truncate("out/two.profraw", size)
    for command in (["report"], ["merge", "-o", "sum"]):
        assert "two.profraw is damaged" in libprofile(*command, "out").stderr
    assert "is damaged" in libprofile("check", "out/two.profraw", status=1).stdout
    assert function_counts() == {"one": 3, "two": 0}


def test_a_correlated_build_is_refused(clang):
    covered(clang, "one", 3, [*COVERAGE, "-mllvm", "-profile-correlate=binary"])
    assert "is a correlated profile" in libprofile("report", "out", status=1).stderr


def test_an_exclusion_is_honoured_or_refused(clang):
    for name in ("one", "two2"):
        covered(clang, name, 1)
    for pattern in [r"two\w\.c", r"\btwo", "two(|2)[.]c", "[[:digit:]]\\.c$", r"[]\]|two2\.c"]:
        libprofile("report", "out", "--exclude", pattern)
        assert "two2.c" not in lcov() and "one.c" in lcov()
    for pattern in [r"two\d", r"two[\w]", "(?i)TWO", "*.c", ""]:
        assert "is not one" in libprofile("report", "out", "--exclude", pattern, status=2).stderr


@pytest.mark.parametrize("arguments, cause", [
    (["typo"], "typo: No such file"), (["empty"], "empty holds no raw profile"),
    (["out", "empty"], "found no instrumented binary"), (["out", "one.c"], "not an ELF file"),
    (["out", "--exclude", "c$"], "leaves no file"), (["out", "/dev/zero"], "not an ELF file"),
    (["out", "typo"], "typo: No such file"), (["-o", "one.c", "out"], "a file has that name"),
])
def test_mistakes(clang, arguments, cause):
    covered(clang, "one", 1)
    os.mkdir("empty")
    assert cause in libprofile("report", *arguments, status=1).stderr
    assert not os.path.exists("report")


def test_folders_of_profiles_add_up(clang):
    covered(clang, "one", 1)
    run_profiled("more/one.profraw", "bin/one")
    os.mkdir("empty")
    for arguments, calls in [(["more"], 2), (["more", "bin"], 2), (["."], 1)]:
        assert libprofile("report", "out", *arguments).stderr == ""
        assert function_counts() == {"one": calls}
    assert "empty holds no instrumented" in libprofile("report", "out", "empty", "bin").stderr


def test_counters_without_a_mapping_give_a_profile_to_optimise_with(clang):
    run_profiled("out/a.profraw", build(clang, SEVEN_CALLS, "-fprofile-instr-generate"))
    result = libprofile("report", "out")
    assert "-fprofile-instr-use=" in result.stdout and "-fcoverage-mapping" in result.stderr
    assert clang.read("report/pgo.profdata")["work"] == 7
