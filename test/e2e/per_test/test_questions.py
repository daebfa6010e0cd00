"""`libprofile tests`: lines, changes, and all that it does not know."""

import re
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.config import ROOT
from kit.tool import libprofile, under_run, write_files
from per_test.asking import BUILD, MAIN, SIGN, ask, each_test, who

BOTH = ["./t -1", "./t 1"]
TESTS = f"{BUILD}; ./t -1; ./t 1"
SHAPES = """#include <cstdlib>
#define TWICE(x) \\
    ((x) + (x))
template <class T> T pick(T value) {
    if (value > 1)
        return TWICE(value);
    return value;
}
int main(int, char **words) {
    auto later = [](int n) {
        return pick(n * 1.0);
    };
    int n = atoi(words[1]);
    for (int i = 0; i < n; i++) {
        if (i == 1)
            continue;
        try {
            if (i == 2)
                throw i;
        } catch (int) {
            later(i);
        }
    }
    switch (n) {
    case 0:
        return 0;
    case 1:
        pick(n);
    }
}
"""


def edit(old, new, file="sign.c"):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def commit():
    Path(".gitignore").write_text("t\nout\neach\n")
    run("sh", "-ec", "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a")


def test_every_line_agrees_with_a_report_on_that_test_alone():
    each_test("clang++-22 shapes.cc -o t; for n in 0 1 2 3; do ./t $n; done", {"shapes.cc": SHAPES})
    expected = {}
    for n in range(4):
        run("./t", str(n), env={"LLVM_PROFILE_FILE": f"{n}.profraw"})
        libprofile("report", f"{n}.profraw", "t")
        for line, count in re.findall(r"^DA:(\d+),(\d+)", Path("report/coverage.lcov").read_text(), re.M):
            expected.setdefault(line, []).extend([f"./t {n}"] * (count != "0"))
    assert len(expected) > 25
    assert {line: ask(f"shapes.cc:{line}") for line in expected} == expected


def test_functions_of_one_name():
    each_test("clang-22 a/x.c -o a/t; clang-22 b/x.c -o b/t; a/t; b/t",
              dict.fromkeys(["a/x.c", "b/x.c"], "int main(void) {\n    return 0; // end\n}\n"))
    assert (who("end", "a/x.c"), who("end", "b/x.c")) == (["a/t"], ["b/t"])
    assert ask("x.c:2", says="could be .*a/x.c or .*b/x.c", status=1) == []


def test_a_line_as_people_write_it():
    each_test("clang-22 src/sign.c main.c -o t; ./t -1; ./t 1; rm sign.c", {"src/sign.c": SIGN})
    for place in ["src/sign.c:3", "./src/sign.c:3:9:", f"{Path.cwd()}/src/sign.c:3", "sign.c:3", " sign.c:3\r"]:
        assert ask(place) == ["./t -1"]
    assert ask("sign.c:3-4") == ask("sign.c:3", "sign.c:4", "t") == BOTH
    for place in ["sign.c", "sign.c:0", "sign.c:x", "sign.c:4-3"]:
        assert "is not FILE:LINE" in libprofile("tests", "each", place, status=2).stderr


def test_what_is_not_known_is_no_empty_answer():
    each_test(TESTS)
    assert ask("sign.c:6", says="nothing is known of .*sign.c:6", status=1) == []
    assert ask("sign.c:99999999999", says="nothing is known of", status=1) == []
    assert ask("other.c:1", says="nothing is known of other.c", status=1) == []
    Path("empty").mkdir()
    assert "holds no test's profile" in libprofile("tests", "empty", "sign.c:3", status=1).stderr
    file = next(Path("each").iterdir())
    whole = file.read_bytes()
    for size in range(len(whole)):
        file.write_bytes(whole[:size])
        assert ask("sign.c:3", says="is damaged", status=1) == []


@pytest.mark.parametrize("then", ["", BUILD, TESTS])
def test_a_change_before_and_after_the_next_build(then):
    each_test(TESTS)
    commit()
    assert ask("--since", "HEAD") == []
    edit("return -1", "return -2")
    if then == TESTS:
        each_test(TESTS)
    elif then:
        under_run(BUILD, "--coverage")
    for arguments, more in [(["--since", "HEAD"], {}), (["--patch", "-"], {"input": run("git", "diff").stdout})]:
        result = libprofile("tests", "each", *arguments, **more)
        assert result.stdout == "./t -1\n"
        assert result.stderr.count("was rebuilt") == len(result.stderr.splitlines()) == 2 * (then == BUILD)


def test_a_rebuilt_function_with_other_branches_is_reached_by_all_who_called_it():
    each_test(TESTS)
    edit("    return 1;", "    if (n > 9)\n        return 2; // new\n    return 1;")
    under_run(BUILD, "--coverage")
    assert libprofile("tests", "each", "sign.c:5").stdout.splitlines() == BOTH


@pytest.mark.parametrize("applied", [True, False])
def test_lines_that_an_edit_has_moved(applied):
    each_test(TESTS)
    commit()
    edit("int sign", "\n" * 20 + "int sign")
    edit("return -1", "return -2")
    patch = run("git", "diff").stdout
    if not applied:
        run("git", "checkout", "sign.c")
    assert "./t -1" in ask("--patch", "-", input=patch, says="sign.c:1-20: it may be newer")


@pytest.mark.parametrize("applied", [True, False])
@pytest.mark.parametrize("start, label, end", [
    ("switch (n) {", "case 2:", "}"),
    ("switch (n) {", "ON(2): // by a macro", "}"),
    ("try { if (n == 2) throw tag<2>(); throw tag<3>();", "} catch (tag<2>) {", "} catch (...) {}")])
def test_a_changed_label_reaches_the_tests_that_it_will_divert(start, label, end, applied):
    source = f"""#define ON(n) case n
        template <int> struct tag {{}};
        int pick(int n) {{
            {start}
            {label}
                return 0;
            {end}
            return 0;
        }}
        int main(int count, char **words) {{ return count > 1 ? pick(*words[1] - '0') : 0; }}
        """
    each_test("clang++-22 pick.cc -o t; ./t; ./t 2; ./t 3", {"pick.cc": source})
    commit()
    assert ask("pick.cc:6") == ["./t 2"]
    edit(label, label.replace("2", "3"), "pick.cc")
    patch = run("git", "diff").stdout
    if not applied:
        run("git", "checkout", "pick.cc")
    assert ask("--patch", "-", input=patch) == ["./t 2", "./t 3"]


@pytest.mark.parametrize("applied", [True, False])
def test_a_changed_arm_of_a_match_reaches_the_tests_that_it_will_divert(applied):
    need("rustc")
    each_test("rustc pick.rs -o t; ./t; ./t 2; ./t 3", {"pick.rs": """fn pick(n: u8) -> u8 {
            match n {
                2 => 7,
                _ => 0,
            }
        }
        fn main() { std::env::args().nth(1).map(|word| pick(word.parse().unwrap())); }
        """})
    commit()
    assert ask("pick.rs:3") == ["./t 2"]
    edit("2 => 7", "3 => 7", "pick.rs")
    patch = run("git", "diff").stdout
    if not applied:
        run("git", "checkout", "pick.rs")
    assert ask("--patch", "-", input=patch) == ["./t 2", "./t 3"]


def test_a_map_says_which_of_two_files_was_compiled():
    each_test(f'{BUILD} -ffile-prefix-map="$PWD"=/gone; ./t -1; ./t 1')
    write_files({"a/sign.c": SIGN, "b/main.c": MAIN})
    Path("sign.c").rename("b/sign.c")
    assert ask("--map", "/gone=b", "b/sign.c:3") == ["./t -1"]
    assert ask("--map", "/gone=b", "a/sign.c:3", status=1, says="nothing is known of a/sign.c") == []


def test_a_changed_macro_may_have_uses_that_are_not_counted():
    each_test(TESTS, {"sign.c": "#define LOW -1\nint low = LOW;\n" + SIGN.replace("-1", "LOW")})
    commit()
    assert ask("sign.c:1") == ["./t -1"]
    edit("LOW -1", "LOW -2")
    assert ask("--since", "HEAD", says="not all is known of .*sign.c:1: a macro") == ["./t -1"]


def test_a_changed_procedural_macro_may_alter_any_test():
    need("rustc")
    write_files({"m.rs": """extern crate proc_macro;
        #[proc_macro] pub fn seven(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            "7".parse().unwrap()
        }
        """, "t.rs": "fn main() { assert_eq!(m::seven!(), 7); }\n"})
    under_run("rustc --crate-type=proc-macro m.rs; rustc --edition=2021 --extern m=libm.so t.rs",
              "--coverage")
    each_test("./t")
    commit()
    edit("assert_eq!", "assert_ne!", "t.rs")
    assert ask("--since", "HEAD") == ["./t"]
    run("git", "checkout", "t.rs")
    edit('"7"', '"8"', "m.rs")
    assert ask("--since", "HEAD", says="not all is known of .*/m.rs: .* procedural macro") == []


def test_code_that_is_removed():
    each_test(TESTS)
    commit()
    edit("    return 0; // never\n", "")
    assert ask("--since", "HEAD") == []
    edit("    return 1; // positive\n", "")
    assert "./t 1" in ask("--since", "HEAD")
    Path("sign.c").unlink()
    assert ask("--since", "HEAD") == BOTH


def test_changes_that_have_no_counts_are_named():
    each_test(TESTS, {"sign.c": "int limit = 1;\n" + SIGN, "data.txt": "1\n"})
    commit()
    edit("limit = 1", "limit = 2")
    write_files({"data.txt": "2\n", "new.c": MAIN})
    result = libprofile("tests", "each", "--since", "HEAD")
    assert sorted(re.findall(r"nothing is known of \S*/(\S+):", result.stderr)) == [
        "data.txt", "new.c", "sign.c:1"]


def test_checkpoints_are_tests_too():
    include = ROOT / "include"
    each_test(f"{BUILD} -I{include}; ./t", {"main.c": """#include <libprofile/libprofile.h>
        int sign(int);
        int main(int count, char **words) {
            libprofile_checkpoint("each/start.profraw");
            if (count)
                sign(-1);
            if (!count)
                return 1;
            sign(-2); // between
            libprofile_checkpoint("each/suite/down.profraw");
            sign(1);
            libprofile_checkpoint("each/up.profraw");
        }"""})
    assert (who("negative"), who("positive")) == (["./t", "suite/down"], ["./t", "up"])
    assert "suite/down" in who("between", "main.c")
