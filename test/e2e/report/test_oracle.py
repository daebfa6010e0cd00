"""For one binary with its own profiles, the lines are llvm-cov's. Each difference has a test."""

import json
import os
import random
import re
from pathlib import Path

import pytest
from kit.commands import need, run, run_profiled
from kit.compilers import MCDC, READABLE_CLANGS
from kit.config import FULL, ROOT
from kit.tool import libprofile, under_run, write_files
from report.reports import lcov, lines_of, llvm_cov, program, reported, totals

SAMPLE = """\
#define TWICE(x) do { x; x; } while (0)
#define EITHER(a, b) ((a) || (b))
template <class T> T larger(T a, T b) { return a > b ? a : b; }
inline int unused(int n) {

    return n;
}
int main(int count, char **) {
    int sum = 0;
    auto add = [&](int n) {
        // a comment
        if (EITHER(n < 0, n > 5))
            return;
        sum += n;
    };
    for (int i = 0; i < 9; i++) {
#if 0
        sum = 0;
#endif
        switch (i) {
        case 1: TWICE(add(i));
        case 2: break;
        case 20: return 1;
        default: add(larger(i, 4));
        }
    }
    try { if (count) throw 1; sum++; } catch (int) { sum += larger(1L, 2L); }
    return !sum;
}
"""


def llvm_lines(binary, **more):
    return lines_of(llvm_cov("export", binary, "-format=lcov", **more))


def assert_same_but_at_system_macros(ours, **more):
    """Those leave empty regions."""
    theirs = llvm_lines("app", **more)
    functions = json.loads(llvm_cov("export", "app", **more))["data"][0]["functions"]
    empty = {(Path(function["filenames"][region[5]]).name, region[0]) for function in functions
             for region in function["regions"] if region[:2] == region[2:4]}
    assert ours.keys() == theirs.keys()
    assert {(Path(path).name, line) for path in ours
            for line, _ in ours[path].items() ^ theirs[path].items()} <= empty


def llvm_totals(binary, **more):
    found = json.loads(llvm_cov("export", binary, "-summary-only", **more))["data"][0]["totals"]
    return {name: (total["covered"], total["count"]) for name, total in found.items()}


@pytest.mark.parametrize("version", READABLE_CLANGS)
def test_each_compiler(version):
    write_files({"a.cc": SAMPLE})
    program("app", "a.cc", version=version)
    assert reported() == llvm_lines("app", version=version)
    assert (reported()["a.cc"][14], reported()["a.cc"][6]) == (6, 0)


def test_one_byte_counters():
    write_files({"a.cc": SAMPLE})
    program("app", "a.cc", "-mllvm", "-enable-single-byte-coverage")
    assert reported() == llvm_lines("app")


@pytest.mark.slow
@pytest.mark.parametrize("version", [22, 13])
def test_duktape(version):
    write_files({"a.js": "JSON.stringify([3, 1, 2].sort().map(String));"})
    program("app", "-I/usr/share/duktape", "/usr/share/duktape/duktape.c",
            ROOT / "test/demo/interpreter.c", "-lm", ran=False, version=version)
    run_profiled("out/a.profraw", "./app", "a.js")
    ours = totals(libprofile("report", "out").stdout)
    theirs = llvm_totals("app", version=version)
    assert_same_but_at_system_macros(lines_of(lcov()), version=version)
    assert ours["Lines"][0] > 3000
    assert (ours["Functions"], ours["Regions"]) == (theirs["functions"], theirs["regions"])


@pytest.mark.slow
def test_googletest():
    top = Path("/usr/src/googletest/googletest")
    program("app", f"-I{top}", f"-I{top}/include", top / "src/gtest-all.cc",
            top / "src/gtest_main.cc", top / "samples/sample6_unittest.cc")
    ours = reported()
    assert_same_but_at_system_macros(ours)
    assert len(ours) > 20


def test_a_rust_workspace():
    crate = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    write_files({
        "Cargo.toml": '[workspace]\nmembers = ["base", "app"]\nresolver = "2"\n',
        "base/Cargo.toml": crate.format("base"),
        "app/Cargo.toml": crate.format("app") + '[dependencies]\nbase = { path = "../base" }\n',
        "base/src/lib.rs": """
            #[derive(Debug, Clone, PartialEq)]
            pub enum Shape { Dot, Line(u32) }
            pub fn largest<T: PartialOrd + Copy>(items: &[T]) -> Option<T> {
                let mut best = *items.first()?;
                for &item in items {
                    if item > best {
                        best = item;
                    }
                }
                Some(best)
            }
            pub fn length(shape: &Shape) -> u32 {
                match shape {
                    Shape::Dot => 0,
                    Shape::Line(n) => *n,
                }
            }
            pub async fn never<T>(value: T) -> T {
                value
            }
        """,
        "app/src/main.rs": """
            macro_rules! twice { ($e:expr) => { $e + $e }; }
            fn main() {
                let lengths: Vec<u32> = (1..4).map(|n| {
                    base::length(&base::Shape::Line(twice!(n)))
                }).collect();
                assert_eq!(base::largest(&lengths), Some(6));
                base::largest::<f32>(&[]).map(|n| {
                    println!("{n}");
                });
            }
        """,
    })
    under_run(f"{need('cargo')} run --offline", "--coverage")
    (binary,) = Path("target").rglob("debug/app")
    theirs = {path: lines for path, lines in llvm_lines(binary).items() if "rustc/" not in path}
    assert reported() == theirs
    assert (theirs["base/src/lib.rs"][8], theirs["base/src/lib.rs"][15]) == (2, 0)


def test_difference_an_unused_copy_of_a_function_adds_no_lines():
    """llvm-cov gives its blank lines a count, though the copy that is used skips them."""
    write_files({"h.h": "static inline int one(void) {\n#ifdef NEVER\n#endif\n\n    return 1;\n}\n",
                 "a.c": '#include "h.h"\nint main(void) { return one(); }\n',
                 "b.c": '#include "h.h"\nint b(void) { return 0; }\n'})
    program("app", "a.c", "b.c")
    assert reported()["h.h"] == {1: 1, 5: 1, 6: 1}
    assert lcov().count("FN:1,one") == 1
    assert llvm_cov("export", "app", "-format=lcov").count(":one\n") == 4


def test_difference_a_system_macro_does_not_hide_the_last_line():
    write_files({"a.c": "#include <sys/wait.h>\n#include <stddef.h>\nint main(void) {\n    wait(NULL);\n}\n"})
    program("app", "a.c")
    assert reported()["a.c"] == {3: 1, 4: 1, 5: 1}
    assert 4 not in llvm_lines("app")["a.c"]


def test_difference_a_body_that_starts_with_a_system_macro_has_its_own_count():
    write_files({"a.c": """\
        #include <assert.h>
        #include <errno.h>
        int main(int count, char **words) {
            if (count > 1)
                errno = EINVAL;
            for (int i = 0; i < 3; i++)
                assert(count);
            if (count)
                errno = 0;
            else
                assert(words);
        }
    """})
    program("app", "a.c")
    assert [reported()["a.c"][line] for line in (5, 7, 9, 11)] == [0, 3, 1, 0]
    assert llvm_lines("app")["a.c"][5] == 1


def test_difference_one_instantiation_does_not_hide_what_another_ran():
    write_files({"a.cc": """\
        template <bool B> int pick() {
            if constexpr (B)
                return 1;
            int two = 2;
            return two;
        }
        int main() { return pick<true>() + pick<false>(); }
    """})
    program("app", "a.cc", "-std=c++17")
    ours, theirs = reported()["a.cc"], llvm_lines("app")["a.cc"]
    assert (ours[3], ours[4]) == (1, 1)
    assert theirs[4] == 0
    assert {line: count for line, count in theirs.items() if count}.items() <= ours.items()


def test_difference_a_negative_count_is_zero():
    write_files({"a.c": """\
        #include <setjmp.h>
        jmp_buf place;
        int again(int n) {
            if (setjmp(place) < 2) {
                if (n++ < 9)
                    longjmp(place, 1);
                return 0;
            }
            return 1;
        }
        int main(void) { return again(0); }
    """})
    program("app", "a.c")
    assert reported(warns=r"negative .* again \(.*a\.c:3\).*longjmp")["a.c"][9] == 0
    assert llvm_lines("app")["a.c"][9] == 2**64 - 9


def test_difference_two_weak_definitions_are_counted_once():
    write_files({"h.h": "__attribute__((weak)) void work(void) {}\n",
                 "a.c": '#include "h.h"\nint main(void) { work(); }\n', "b.c": '#include "h.h"\n'})
    program("app", "a.c", "b.c", runtime="stock")
    assert (reported()["h.h"], llvm_lines("app")["h.h"]) == ({1: 1}, {1: 2})


def random_decision(rng, names):
    if len(names) == 1:
        return rng.choice(["", "!"]) + names[0]
    cut = rng.randrange(1, len(names))
    operator = rng.choice(["&&", "||"])
    return f"({random_decision(rng, names[:cut])} {operator} {random_decision(rng, names[cut:])})"


@pytest.mark.parametrize("version", [22, 19, *([18] if FULL else [])])
def test_branches_and_mcdc_of_random_decisions(version):
    rng = random.Random(version)
    files = {}
    for number in range(30):
        decisions = [random_decision(rng, [f"(n & {1 << bit})" for bit in range(rng.randint(2, 6))])
                     for _ in range(2)]
        calls = "".join(f"f{number}({rng.randrange(64)}); " for _ in range(rng.randrange(8)))
        files[f"{number}.h"] = (f"int f{number}(int n) {{\nint a = {decisions[0]};\n"
                                f"return a + {decisions[1]};\n}}\n"
                                f"__attribute__((constructor)) void g{number}(void) {{ {calls} }}\n")
    write_files(files | {"a.c": "".join(f'#include "{name}"\n' for name in files) + "int main() {}"})
    program("app", "a.c", version=version, flags=MCDC)
    ours = {row.split()[0]: [tuple(map(int, pair)) for pair in re.findall(r"(\d+)/(\d+)", row)[3:]]
            for row in libprofile("report", "out").stdout.splitlines() if ".h " in row}
    export = llvm_cov("export", "app", "-summary-only", version=version, reader=version)
    theirs = {os.path.basename(file["filename"]):
              [(file["summary"][kind]["covered"], file["summary"][kind]["count"])
               for kind in ("branches", "mcdc")] for file in json.loads(export)["data"][0]["files"]}
    del theirs["a.c"]
    assert ours == theirs and len({mcdc for _, mcdc in ours.values()}) > 10


def test_the_totals_are_those_of_the_lcov_file_and_of_genhtml():
    write_files({"a.cc": SAMPLE, "v.c": "#if V\nint main(void) { return 0; }\n#else\n"
                                        "int main(int n, char **v) { return n ? 0 : 1; }\n#endif\n"})
    program("app", "a.cc")
    for variant in (0, 1):
        program(f"v{variant}", "v.c", f"-DV={variant}", ran=variant)
    ours = totals(libprofile("report", "out").stdout)
    said = run(need("genhtml"), "--branch-coverage", "-o", "gen", "report/coverage.lcov")
    assert said.stderr == ""
    for measure, tag in [("Lines", "L"), ("Functions", "FN"), ("Branches", "BR")]:
        assert "({} of {} {})".format(*ours[measure], measure.lower()) in said.stdout
        assert ours[measure] == tuple(sum(map(int, re.findall(rf"^{tag}{kind}:(\d+)", lcov(), re.M)))
                                      for kind in "HF")
