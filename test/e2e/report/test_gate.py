"""What a report is about, and whether that is covered well enough."""

import os
import shutil
from pathlib import Path

import pytest
from kit.compilers import COVERAGE, MCDC
from kit.tool import libprofile, write_files
from report.reports import as_json, git, program, reported, totals

TWO_OF_THREE = "void used(void) {}\nvoid unused(void) {}\nint main(void) { used(); }\n"


def names():
    return [file["name"] for file in as_json()["files"]]


def gate(limits, status):
    return libprofile("report", f"--fail-under={limits}", "out", status=status).stderr


@pytest.fixture
def two_of_three():
    write_files({"m.c": TWO_OF_THREE})
    program("app", "m.c")


def test_a_miss_says_by_how_much_and_leaves_the_report(two_of_three):
    assert gate("lines=70,functions=60,regions=100", 3) == (
        "libprofile: lines: 66.66% (2/3) misses 70% by 3.34 points; cover 1 more\n"
        "libprofile: regions: 66.66% (2/3) misses 100% by 33.34 points; cover 1 more\n")
    assert [each["passed"] for each in as_json()["thresholds"]] == [False, True, False]
    assert "**Failed**: lines at least 70%; cover 1 more" in Path("report/summary.md").read_text()


def test_nothing_is_rounded(two_of_three):
    for percent in "66.66", "66." + "6" * 40, "0":
        assert gate(percent, 0) == ""
    for percent in "66.67", "66." + "6" * 40 + "7":
        assert "by 0.01 points" in gate(percent, 3)


def test_thresholds_as_people_type_them(two_of_three):
    for typed in ("70%", " 070. ", "Lines = 70 %", "line:70", "functions=1, lines=70,",
                  "functions=1 lines=70", "70;functions=1"):
        assert "lines: 66.66% (2/3) misses 70%" in gate(typed, 3)
    for typed in "", "101", "100.01", "-1", "1e1", "nan", "lines=", "lines=60,5", "lnes=1", "diff=1":
        assert "--fail-under" in gate(typed, 2)
    assert "less than one in a hundred" in gate("0.8", 0)


def test_what_was_not_measured_does_not_pass(two_of_three):
    assert "-fcoverage-mcdc" in gate("mcdc=1", 3)
    assert gate("mcdc=0", 0) == ""
    shutil.rmtree("out")
    program("app", "m.c", flags=["-fprofile-generate"])
    assert "profiles for PGO" in gate("1", 1)


def test_branches_and_conditions_have_thresholds():
    write_files({"m.c": "int f(int a, int b) { return a && b; }\n"
                        "int main(void) { return f(0, 0) + f(1, 1) - 1; }\n"})
    program("app", "m.c", flags=MCDC)
    assert gate("branches=75,mcdc=50", 0) == ""
    assert gate("branches=75.1,mc/dc=50.1", 3).count("cover 1 more") == 2


def project(top="."):
    files = {"src/a.c": "void a(void) {}\n", "src2/b.c": "void b(void) {}\n",
             "tests/t.c": "int main(void) {}\n"}
    write_files({f"{top}/{name}": text for name, text in files.items()})
    return [f"{top}/{name}" for name in files]


def test_the_root_is_the_work_tree_or_else_the_current_folder():
    program("app", *project())
    from_src = "report", "-o", "../report", "../out", "../app"
    libprofile(*from_src, cwd="src")
    assert names() == ["a.c", os.path.realpath("src2/b.c"), os.path.realpath("tests/t.c")]
    libprofile(*from_src, "--root", "../", cwd="src")
    assert names() == ["src/a.c", "src2/b.c", "tests/t.c"]
    git("init")
    libprofile(*from_src, "--include", "src2", cwd="src")
    assert names() == ["src2/b.c"]
    assert "Not a directory" in libprofile("report", "--root=app", "out", status=1).stderr


def test_include_takes_whole_parts_of_a_path():
    program("app", *project())
    os.symlink("src", "link")
    for path in "src", "./src/", "link", "tests/../src//a.c", os.path.abspath("src"), "~/src":
        assert list(reported("--include", path, "out", env={"HOME": os.getcwd()})) == ["src/a.c"]
    assert list(reported("--include=src", "--include=tests", "--exclude=a.c$", "out",
                         warns="has no file from there")) == ["tests/t.c"]
    for path in "scr", "src/*":
        said = libprofile("report", "--include=src", "--include", path, "out", status=1).stderr
        assert "there is no" in said


def test_what_cargo_fetched_is_left_out_unless_it_is_included():
    crate = "home/registry/src/index.crates.io-1949cf8c6b5b557f/dep-1.0/d.c"
    write_files({crate: "void d(void) {}\n", "registry/src/own/m.c": TWO_OF_THREE})
    program("app", crate, "registry/src/own/m.c")
    assert list(reported()) == ["registry/src/own/m.c"]
    assert list(reported("--include=home", "out")) == [crate]


def test_include_keeps_the_sources_of_a_tree_that_moved():
    program("app", *project("before"))
    os.rename("before", "after")
    assert list(reported("--include=after/src", "out")) == ["after/src/a.c"]


@pytest.mark.parametrize("recorded, old", [
    ("/sandbox/17/execroot", "/sandbox/*/execroot/"), ("C:/work", "C:\\work"), (".", ".")])
def test_map_chooses_among_copies(recorded, old):
    sources = project("one")
    project("two")
    program("app", *(os.path.abspath(source) for source in sources),
            flags=[*COVERAGE, f"-ffile-prefix-map={os.getcwd()}=.",
                   f"-ffile-prefix-map={os.getcwd()}/one={recorded}"])
    assert list(reported(f"--map={old}=two", f"--map={recorded}/tests=one/tests", "out")) == [
        "one/tests/t.c", "two/src/a.c", "two/src2/b.c"]


def test_a_map_that_cannot_work_is_named(two_of_three):
    assert list(reported(f"--map={os.getcwd()[:-1]}=.", "out", warns="has no effect")) == ["m.c"]
    for typed in "/src:.", ".=/no/such/folder":
        assert "--map" in libprofile("report", "--map", typed, "out", status=2).stderr


MARKED = """\
#include "check.h"
// TOOL_EXCL_START
int debug(int n) { return n && n > 1; }
int kept(void) { return 0; } // TOOL_EXCL_STOP
int main(int n, char **v) {
    if (n > 5 && n < 9) /* TOOL_EXCL_BR_LINE */
        return 5; // TOOL_EXCL_LINE: cannot happen
    // TOOL_EXCL_BR_START
    n += n > 4 ? 1 : 0;
    // TOOL_EXCL_BR_STOP
    CHECK(n);
    return n > 3 ? 1 : 0; // MY_TOOL_EXCL_LINE, TOOL_EXCL_LINES
}
"""


@pytest.mark.parametrize("tool", ["LCOV", "GCOVR", "GRCOV"])
def test_exclusion_markers(tool):
    write_files({"m.c": MARKED.replace("TOOL", tool),
                 "check.h": f"#define CHECK(n) if (!n) n++ // {tool}_EXCL_BR_LINE\n",
                 "all.c": f"void all(void) {{}} // {tool}_EXCL_LINE\n"})
    program("app", "m.c", "all.c", flags=MCDC)
    result = libprofile("report", "--exclude=check.h", "out")
    (file,) = as_json()["files"]
    assert [line["line"] for line in file["lines"]] == [4, 5, 6, 9, 11, 12, 13]
    assert [function["name"] for function in file["functions"]] == ["kept", "main"]
    assert [branch["line"] for branch in file["branches"]] == [12] and not file["decisions"]
    assert totals(result.stdout)["Lines"] == (6, 7) and result.stderr == ""
    assert "Exclusion markers leave out 3 lines." in result.stdout


def test_a_marker_counts_outside_a_comment_as_it_does_for_lcov():
    write_files({"m.c": """int puts(const char *);
        int main(void) {
            puts("LCOV_EXCL_LINE");
            puts("LCOV_" "EXCL_LINE");
        }"""})
    program("app", "m.c")
    assert reported() == {"m.c": {2: 1, 4: 1, 5: 1}} and as_json()["marked_lines"] == 1


def test_a_marker_with_no_partner_is_named_and_excludes_nothing():
    for marker, other in ("START", "STOP"), ("STOP", "START"):
        shutil.rmtree("out", ignore_errors=True)
        write_files({"m.c": f"// LCOV_EXCL_{marker}\n{TWO_OF_THREE}"})
        program("app", "m.c")
        assert reported(warns=f"m.c:1: LCOV_EXCL_{marker} has no LCOV_EXCL_{other}") == {
            "m.c": {2: 1, 3: 0, 4: 1}}
