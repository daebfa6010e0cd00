"""Which profile counts for which binary, and what becomes of code that no test reaches."""

import os
import shutil
from pathlib import Path

import pytest
from kit.commands import need, run, run_profiled
from kit.compilers import COVERAGE, Clang
from kit.tool import function_counts, libprofile, under_run, write_files
from report.reports import backdate, lcov, program, reported, totals

NO_ID = "-Wl,--build-id=none"
each_pairing = pytest.mark.parametrize("link", ["-Wl,--build-id", NO_ID], ids=["id", "names"])
MAIN = "int main(void) {\n    return 0;\n}\n"
ALL, NONE = {1: 1, 2: 1, 3: 1}, {1: 0, 2: 0, 3: 0}


def test_one_main_lends_nothing_to_another():
    write_files({"ran.c": MAIN, "alike.c": MAIN})
    program("ran", "ran.c")
    program("alike", "alike.c", ran=False)
    shutil.copy("ran", "copy")
    assert reported() == {"ran.c": ALL, "alike.c": NONE}


def test_without_build_ids_records_tell_programs_apart_or_the_tie_is_named():
    write_files({"ran.c": MAIN, "alike.c": MAIN, "lib.c": MAIN.replace("main", "lib"),
                 "other.c": MAIN.replace("return 0", "if (0) return 0")})
    program("ran", "ran.c", NO_ID)
    program("other", "other.c", NO_ID, ran=False)
    assert reported() == {"ran.c": ALL, "other.c": NONE}
    program("alike", "alike.c", NO_ID, ran=False)
    assert reported(warns="fits both .*alike.*build-id")["alike.c"] == NONE


def test_a_trimmed_profile_with_no_build_id_finds_its_binary():
    write_files({"a.c": MAIN + "".join(f"void unused_{n * 7919}(void) {{}}\n" for n in range(9))})
    program("app", "a.c", NO_ID, ran=False)
    run_profiled("out/a.profraw", "./app", options="trim=1")
    assert b"main" in Path("out/a.profraw").read_bytes()
    assert [reported()["a.c"][line] for line in (2, 4)] == [1, 0]


@each_pairing
def test_the_profile_of_a_rebuilt_binary_is_left_out_unless_it_is_kept(link):
    write_files({"lib.c": "void kept(void) {}\nvoid dropped(void) {}\n",
                 "t.c": "void kept(void), dropped(void); void old(void) { dropped(); }\n"
                        "int main(void) { kept(); old(); }\n"})
    program("t", "lib.c", "t.c", link)
    (old,) = os.listdir("out")
    write_files({"t.c": "void kept(void); int main(void) { kept(); }\n"})
    program("t", "lib.c", "t.c", link, ran=False)
    assert "no profile belongs" in libprofile("report", "out", status=1).stderr
    run_profiled("out/new.profraw", "./t")
    assert reported(warns=f"{old} .*left out")["lib.c"] == {1: 1, 2: 0}
    assert Clang(22).read("report/coverage.profdata")["kept"] == 1
    assert reported("out", "--keep-unmatched")["lib.c"] == {1: 2, 2: 1}


@pytest.mark.parametrize("order", [("heap", "stack"), ("stack", "heap")])
def test_variants_give_their_union(order):
    write_files({"a.cc": """\
        int pick(int n) {
            auto never = [&] {
                return n + 7;
            };
        #ifdef heap
            if (n > 5)
                return 1;
        #else
            while (n > 8)
                n--;
        #endif
            return n < 0 ? never() : 0;
        }
        int main() { pick(10); }
    """})
    for name in order:
        program(name, "a.cc", f"-D{name}")
    lines = reported("out", *order)["a.cc"]
    assert [lines.get(n) for n in (1, 3, 6, 7, 9, 10, 12)] == [2, 0, 1, 1, 3, 2, 1]
    found = totals(libprofile("report", "out").stdout)
    assert (found["Functions"], found["Branches"]) == ((2, 3), (4, 6))


def test_a_function_with_another_head_in_each_variant():
    write_files({"a.c": "#ifdef A\nint main(void) {\n#else\nint main(int n, char **v) {\n#endif\n"
                        "    return 0;\n}\n"})
    program("a", "a.c", "-DA")
    program("b", "a.c", ran=False)
    assert [reported()["a.c"][line] for line in (2, 4, 6)] == [1, 0, 1]


def test_an_inline_function_that_one_test_only_includes():
    write_files({"h.h": "inline int half(int n) {\n\n    return n / 2;\n}\n",
                 "a.cc": '#include "h.h"\nint main() { return half(1); }\n',
                 "b.cc": '#include "h.h"\nint main() {}\n'})
    program("a", "a.cc")
    program("b", "b.cc")
    assert reported()["h.h"] == {1: 1, 3: 1, 4: 1}


def test_static_functions_in_files_of_one_name(clang):
    code = "static int clamp(int n) {{\n    return n;\n}}\nint {}(int n) {{ return clamp(n); }}\n"
    write_files({f"{part}/util.c": code.format(part) for part in ("net", "disk")}
                | {"m.c": "int net(int), disk(int); int main(void) { net(disk(disk(0))); }"})
    objects = [clang.compile(f"{part}.o", f"{part}/util.c", *COVERAGE) for part in ("net", "disk")]
    program("app", "m.c", *objects)
    assert [reported()[f"{part}/util.c"][2] for part in ("net", "disk")] == [1, 2]
    alone = reported("out", "app", warns="several functions named util.c:clamp")
    assert (alone["net/util.c"][2], alone["disk/util.c"].get(2)) == (1, None)


def test_copies_of_a_static_function_from_a_header_add_up():
    code = '#include "../h.h"\nvoid {}(void) {{ one(); }}\n'
    write_files({f"{part}/util.c": code.format(part) for part in ("net", "disk")}
                | {"h.h": "static void one(void) {}\n",
                   "m.c": "void net(void), disk(void); int main(void) { net(), disk(), disk(); }"})
    program("app", "m.c", "net/util.c", "disk/util.c")
    assert reported()["h.h"] == {1: 3}


def test_code_that_nothing_links_is_at_zero_and_trials_are_not_code(clang):
    trials = ["CMakeFiles/3.25/CompilerIdC/id", "CMakeFiles/CheckTypeSize/size",
              "meson-private/sanity", "sub/conftest"]
    write_files({f"{name}.c": MAIN.replace("main", name) for name in ("member", "loose", "main")}
                | {f"{name}.c": MAIN for name in trials})
    for name in ("member", "loose", *trials):
        clang.compile(f"{name}.o", f"{name}.c", *COVERAGE)
    run("ar", "rc", "libx.a", "member.o")
    os.remove("member.o")
    program("app", "main.c", "libx.a")
    assert reported() == {"main.c": ALL, "member.c": NONE, "loose.c": NONE}
    os.remove("loose.c")
    assert list(reported(warns=r"loose\.c is gone")) == ["main.c", "member.c"]


def test_an_object_that_was_rebuilt_without_coverage_is_named(clang):
    write_files({"a.c": MAIN, "b.c": MAIN.replace("main", "b"), "table.c": "int table[9];"})
    backdate("a.c", clang.compile("a.o", "a.c", *COVERAGE))
    program("app", "a.o", clang.compile("b.o", "b.c"), clang.compile("t.o", "table.c", *COVERAGE))
    assert reported(warns=r"b\.c is missing .*b\.o was compiled without") == {"a.c": ALL}
    assert reported("out", "--exclude", r"b\.c") == {"a.c": ALL}


def test_a_binary_that_a_newer_build_replaced_is_left_out():
    write_files({"lib.c": MAIN.replace("main", "lib"), "tool.c": MAIN, "test.c": MAIN})
    program("tool", "tool.c", "lib.c")
    backdate("tool", "tool.c")
    program("test", "test.c", "lib.c")
    assert reported()["tool.c"] == ALL  # lib.c is newer, but the same
    write_files({"lib.c": "\n\n\n" + MAIN.replace("main", "lib")})
    shutil.rmtree("out")
    program("test", "test.c", "lib.c")
    run_profiled("out/old.profraw", "./tool")
    assert reported(warns=r"tool is an old build of .*lib\.c") == {
        "lib.c": {4: 0, 5: 0, 6: 0}, "test.c": ALL, "tool.c": NONE}


def test_so_is_one_whose_function_was_edited_within_its_lines():
    """As after `meson test`, which links again only the programs that the tests need."""
    library = "int lib(int n) {\n    return n > 1 ? 1 : 0;\n}\n"
    main = "int lib(int); int main(void) { lib(0); }\n"
    write_files({"lib.c": library, "tool.c": main, "test.c": main})
    program("tool", "tool.c", "lib.c", ran=False)
    backdate("tool", "tool.c")
    write_files({"lib.c": library.replace("n > 1", "n >= 2")})
    program("test", "test.c", "lib.c")
    assert reported(warns=r"tool is an old build of .*lib\.c") == {
        "lib.c": ALL, "test.c": {1: 1}, "tool.c": {1: 0}}
    assert totals(libprofile("report", "out").stdout)["Branches"] == (1, 2)


def test_cargo_with_an_old_binary_and_a_crate_with_no_tests():
    crate = '[package]\nname = "{}"\nversion = "0.1.{}"\nedition = "2021"\n'
    code = "pub fn next(n: u32) -> u32 {\n    n + 1\n}\n"
    tested = code + "#[test]\nfn t() { assert_eq!(next(1), 2); }\n"
    write_files({"Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n',
                 "a/Cargo.toml": crate.format("a", 0), "a/src/lib.rs": tested,
                 "b/Cargo.toml": crate.format("b", 0), "b/src/lib.rs": code})
    under_run(f"{need('cargo')} test --offline --tests", "--coverage")
    assert reported() == {"a/src/lib.rs": ALL | {5: 1}, "b/src/lib.rs": NONE}
    write_files({"a/Cargo.toml": crate.format("a", 1), "a/src/lib.rs": "\n" * 5 + tested})
    under_run("cargo test --offline --tests", "--coverage")
    assert reported(warns="is an old build")["a/src/lib.rs"] == {6: 1, 7: 1, 8: 1, 10: 1}


def test_a_stripped_binary_is_named_unless_a_whole_one_is_there(clang):
    write_files({"a.c": MAIN, "b.c": MAIN})
    program("a", "a.c")
    program("b", "b.c")
    run(clang.tool("llvm-strip"), "b", "-o", "stripped")
    run("objcopy", "--only-keep-debug", "a", "a.debug")
    assert reported() == {"a.c": ALL, "b.c": ALL}
    os.remove("b")
    assert reported(warns="stripped has no coverage mapping") == {"a.c": ALL}


TARGETS = {
    "pe": ["--target=x86_64-windows-msvc", "-Wl,-entry:entry,-subsystem:console,-force:unresolved"],
    "pe32": ["--target=i686-windows-msvc", "-Wl,-entry:entry,-subsystem:console,-force:unresolved",
             "-Wl,-safeseh:no"],
    "macho": ["--target=arm64-apple-macos11", "-Wl,-undefined,dynamic_lookup"],
    "wasm": ["--target=wasm32", "-Wl,--no-entry,--export-all,--allow-undefined"],
    "big-endian": ["--target=powerpc64-linux-gnu", "-Wl,-e,entry"],
}


@pytest.mark.parametrize("target", TARGETS)
def test_binaries_objects_and_archives_of_each_format(clang, target):
    """The same source has the same functions on every system, so a native run stands in."""
    os.mkdir("bin")
    write_files({"entry.c": "int odd(int);\nint entry(int n) {\n    return !odd(n);\n}\n",
                 "main.c": "int entry(int); int main(void) { return entry(1); }",
                 "odd.c": "int odd(int n) {\n    if (n % 2)\n        return 1;\n    return 0;\n}\n"}
                | {f"{name}.c": MAIN.replace("main", name) for name in ("loose", "a_long_members_name")})
    cc = [clang.tool("clang"), *TARGETS[target], "-fno-rtlib-defaultlib", *COVERAGE]
    run(*cc, "entry.c", "odd.c", "-nostdlib", "-noprofilelib", "-fuse-ld=lld", "-o", "bin/app.bin")
    run(*cc, "-c", "loose.c", "-o", "bin/loose.obj")
    run(*cc, "-c", "a_long_members_name.c", "-o", "a_long_members_name.o")
    run(clang.tool("llvm-ar"), "rc", "bin/x.lib", "a_long_members_name.o")
    program("native", clang.compile("main.o", "main.c"), "entry.c", "odd.c", NO_ID)
    expected = reported("out", "native") | {"loose.c": NONE, "a_long_members_name.c": NONE}
    assert reported("out", "bin") == expected and expected["odd.c"][4] == 0
    if target == "macho":
        run(clang.tool("llvm-lipo"), "-create", "bin/app.bin", "-output", "universal")
        assert reported("out", "universal")["odd.c"] == expected["odd.c"]
    whole = Path("bin/app.bin").read_bytes()
    Path("bin/cut").write_bytes(whole[:len(whole) // 3])
    assert reported("out", "bin", warns="bin/cut: .*cut short") == expected


def test_thousands_of_binaries_with_long_paths():
    write_files({"a.c": MAIN})
    program("app", "a.c", "-s", runtime="shared")
    folder = Path(*["d" * 240] * 14)
    folder.mkdir(parents=True)
    for number in range(2000):
        shutil.copy("app", folder / str(number))
    assert reported() == {"a.c": ALL} and function_counts() == {"main": 1}
    assert lcov().count("SF:") == 1
