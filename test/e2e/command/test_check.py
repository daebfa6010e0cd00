"""`libprofile check`, against what the same binaries do when they run."""

import os
import re
from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS
from kit.commands import run, run_profiled
from kit.compilers import (
    CLANGS, COVERAGE, LINKERS, MCDC, OURS, RELOCATION, RUNTIMES, STOCK_CLANGS, Clang, each_mode,
)
from kit.config import BUILD
from kit.programs import build, source
from kit.rawfile import native_version
from kit.tool import LIBPROFILE, libprofile


def check(*files, **more):
    """{file's name: {label: [values]}}, with the heading under ""."""
    result = libprofile("check", *files, **more)
    assert result.stderr == ""
    found = {}
    for heading, items in re.findall(r"^(\S.*)\n((?:  .*\n)*)", result.stdout, re.M):
        path, summary = heading.split(": ", 1)
        facts = found[os.path.basename(path)] = {"": summary}
        for label, value in re.findall(r"^  (.+?): +(.*)$", items, re.M):
            facts.setdefault(label, []).append(value)
    return found


def versions(facts):
    return [int(value.split(",")[0]) for value in facts["raw version"]]


@each_mode
@pytest.mark.parametrize("version", CLANGS)
def test_the_raw_version_stripped_or_not(clang, version, mode):
    program = build(Clang(version), SEVEN_CALLS, *mode)
    run("strip", program, "-o", "stripped")
    run(clang.tool("llvm-strip"), program, "-o", "bare")
    found, raw = check(program, "stripped", "bare"), native_version(Clang(version))
    assert versions(found["app"]) == versions(found["stripped"]) == [raw]
    assert versions(found["bare"]) == next(tie for tie in ([5, 7], [9, 10], [raw]) if raw in tie)
    for facts in found.values():
        assert facts["runtime"] == ["libprofile"] and facts["live mode"] == ["yes"]
    first, *last = map(int, re.findall(r"\d+", found["app"]["raw version"][0])[1:])
    assert first <= version <= (last or [first])[0]


@pytest.mark.parametrize("runtime", ["stock", "none", *OURS])
@pytest.mark.parametrize("strip", ["--strip-debug", "--strip-all", "--strip-sections"])
def test_the_runtime_of_a_library_that_the_program_needs(clang, runtime, strip):
    os.mkdir("the libs")
    source("inner.c", "void inner(void) {}", prelude=False)
    source("outer.c", "void inner(void); void outer(void) { inner(); }", prelude=False)
    source("main.c", "void outer(void); int main(void) { outer(); }", prelude=False)
    cc = [clang.tool("clang"), "-fPIC", "-Lthe libs"]
    run(*cc, *COVERAGE, "-shared", "inner.c", *RUNTIMES.get(runtime, ["-noprofilelib"]),
        "-o", "the libs/libinner.so")
    run(*cc, "-shared", "outer.c", "-linner", "-Wl,-rpath,$ORIGIN", "-o", "the libs/libouter.so")
    run(*cc, "main.c", "-louter", "-Wl,-rpath,$ORIGIN/the libs", "-o", "app")
    run(clang.tool("llvm-strip"), strip, "the libs/libinner.so")
    if (runtime, strip) == ("none", "--strip-sections"):  # Nothing is left that would show it.
        assert check("app").keys() == {"app"}
        return
    found = check("app", status=0 if runtime in OURS else 1)
    assert found.keys() == {"app", "libinner.so"} and found["app"][""] == "not instrumented"
    assert found["libinner.so"]["runtime"] == ["libprofile" if runtime in OURS else runtime]
    assert ("cure" in found["libinner.so"]) == (runtime not in OURS)


@pytest.mark.parametrize("version", STOCK_CLANGS)
def test_each_release_of_stock_is_known(clang, version):
    program = build(Clang(version), SEVEN_CALLS, runtime="stock")
    run(clang.tool("llvm-strip"), program)
    assert check(program, status=1)["app"]["runtime"] == ["stock"]


def test_a_library_that_cannot_be_found_is_named(clang):
    os.mkdir("lib")
    clang.link("lib/libx.so", source("x.c", "void x(void) {}"), *COVERAGE, "-shared",
               runtime="stock")
    clang.link("app", source("main.c", "void x(void); int main(void) { x(); }"), *COVERAGE,
               "-Llib", "-lx")
    assert "libx.so, which was not found" in check("app")["app"]["note"][0]
    assert check("app", env={"LD_LIBRARY_PATH": "lib"}, status=1)["libx.so"]["runtime"] == ["stock"]


@pytest.mark.parametrize("linker", LINKERS)
def test_live_mode_is_foretold(clang, linker):
    page_end = BUILD / "lib/libprofile/page_end.o"
    source("one.c", "int one(int a, int b) { return a && b; }", prelude=False)
    source("two.c", SEVEN_CALLS + "int two(int a, int b) { return a || b; }", prelude=False)
    ours, answers = RUNTIMES["static"], []
    for flags, orders in [
        (MCDC, [["one.o", "two.o", *ours], [*ours, "one.o", "two.o"], ["one.o", *ours, "two.o"],
                ["one.o", *ours, "two.o", page_end]]),
        ([*MCDC, *RELOCATION], [["one.o", *ours, "two.o"]]),
    ]:
        run(clang.tool("clang"), "-c", *flags, "one.c", "two.c")
        for order in orders:
            run(clang.tool("clang"), f"-fuse-ld={linker}", *order)
            is_live = run_profiled("%m%c.profraw", "./a.out").stderr == ""
            assert (check("a.out")["a.out"]["live mode"] == ["yes"]) == is_live
            answers.append(is_live)
    assert answers == [True, True, linker == "mold", True, True]


def test_objects_of_two_raw_versions(clang):
    old = Clang(14).compile("old.o", source("old.c", "void old(void) {}"), *COVERAGE)
    clang.link("app", source("main.c", SEVEN_CALLS), old, *COVERAGE)
    assert [line.split(",")[0] for line in check("app")["app"]["raw version"]] == ["10"]
    clang.link("app", "main.c", old, *COVERAGE, runtime="stock")
    assert "different raw versions" in check("app", status=1)["app"]["problem"][0]
    clang.link("app", "main.c", old, *COVERAGE, "-mllvm", "-enable-single-byte-coverage")
    assert "different raw versions" in check("app", status=1)["app"]["problem"][0]


@pytest.mark.parametrize("runtime", ["stock", "static"])
def test_gcov(clang, runtime):
    clang.link("app", source("main.c", SEVEN_CALLS), "--coverage", runtime=runtime)
    facts = check("app", status=int(runtime == "stock"))["app"]
    assert facts[""] == "instrumented for gcov"
    assert facts["runtime"] == ["stock" if runtime == "stock" else "libprofile"]


@pytest.mark.parametrize("target", ["i386", "s390x"])
def test_a_binary_for_another_machine(clang, target):
    clang.link("app", source("main.c", SEVEN_CALLS, prelude=False), *COVERAGE, "-fuse-ld=lld",
               f"--target={target}-linux-gnu", "-nostdlib", "-noprofilelib", "-e", "main",
               runtime="stock")
    facts = check("app", status=1)["app"]
    assert facts["runtime"] == ["none"] and versions(facts) == [10]


def test_profiles(clang):
    for name, version in [("new", 22), ("old", 14)]:
        run_profiled(name, build(Clang(version), SEVEN_CALLS))
    Path("twice").write_bytes(Path("new").read_bytes() * 2)
    Path("mixed").write_bytes(Path("new").read_bytes() + Path("old").read_bytes())
    found = check("old", "twice")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", "app").stdout)[1]
    assert found["old"] == {"": "1 coverage profile of 1 module",
                            "raw version": ["8, read by llvm-profdata 14 to 17"],
                            "module": [f"2 functions, build id {build_id}"]}
    assert found["twice"][""] == "2 coverage profiles of 1 module"
    assert "libprofile merge" in check("mixed", status=1)["mixed"]["cure"][0]


def test_other_files_get_a_clear_word(clang):
    program = build(clang, SEVEN_CALLS)
    run_profiled("a.profraw", program)
    run(clang.tool("llvm-profdata"), "merge", "a.profraw", "-o", "indexed")
    Path("cut").write_bytes(Path(program).read_bytes()[:5000])
    clang.compile("object", "-xc", source("text", SEVEN_CALLS))
    found = check("indexed", "cut", "object", "text", "absent", status=1)
    assert [facts[""] for facts in found.values()] == [
        "is an indexed profile, not a raw one: llvm-profdata reads it",
        "is an ELF file that is cut short or damaged",
        "is an ELF file, but not an executable or a shared library",
        "is neither an ELF binary nor a raw profile", "No such file or directory"]
    run("objcopy", "--only-keep-debug", program, "app.debug")
    Path("cut.o").write_bytes(Path("object").read_bytes()[:500])
    assert check(".", status=1).keys() == {"a.profraw", "app", "cut"}
    os.remove("cut")
    assert check(".").keys() == {"a.profraw", "app"}
    assert check(LIBPROFILE) == {"libprofile": {"": "not instrumented"}}
