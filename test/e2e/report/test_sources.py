"""Finding source files, and noticing that they changed."""

import os
import shutil
from pathlib import Path

import pytest
from kit.compilers import COVERAGE, Clang
from kit.tool import libprofile, write_files
from report.reports import backdate, program, reported

MAIN = "int main(void) {\n    return 0; /* a_rare_word */\n}\n"
ALL = {1: 1, 2: 1, 3: 1}


def pages_with_text():
    return sum("a_rare_word" in page.read_text() for page in Path("report/html").rglob("*.html"))


def test_a_header_by_two_paths_is_one_file():
    write_files({"src/h.h": "static inline void one(void) {}\nstatic inline void two(void) {}\n",
                 "src/a.c": '#include "../src/./h.h"\nvoid a(void) { one(); }\n',
                 "m.c": "#include <link/h.h>\nvoid a(void); int main(void) { a(), two(), one(); }\n"})
    os.symlink("src", "link")
    program("app", "-I.", "src/a.c", "m.c")
    assert reported()["src/h.h"] == {1: 2, 2: 1}
    assert Path("report/coverage.lcov").read_text().count("h.h\n") == 1


def test_a_tree_that_has_moved(monkeypatch):
    files = {name: MAIN.replace("main", f"f{n}") for n, name in enumerate(["a/util.c", "b/util.c"])}
    write_files({f"old/{name}": code for name, code in (files | {"util.c": MAIN}).items()})
    monkeypatch.chdir("old")
    program("app", "util.c", *files)
    before = reported()
    shutil.copytree(".", "../new", copy_function=shutil.copy)
    monkeypatch.chdir("../new")
    shutil.rmtree("../old")
    backdate("app")
    assert reported() == before and pages_with_text() == 3


def test_shards_that_were_built_in_two_places(monkeypatch):
    top = Path.cwd()
    for shard in ("one", "two"):
        write_files({f"{shard}/src/a.c": MAIN})
        monkeypatch.chdir(shard)
        program("app", "src/a.c")
        shutil.rmtree("src")
        monkeypatch.chdir(top)
    write_files({"src/a.c": MAIN})
    assert reported("one", "two") == {"src/a.c": {1: 2, 2: 2, 3: 2}}


def test_a_prefix_map_and_its_ambiguity():
    write_files({"src/main.c": MAIN, "short/main.c": "int main;\n"})
    program("app", Path("src/main.c").absolute(), f"-ffile-prefix-map={Path.cwd()}/src=.")
    assert reported() == {"src/main.c": ALL} and pages_with_text() == 1
    write_files({"other/main.c": MAIN})
    assert "main.c could be " in libprofile("report", "out").stderr and pages_with_text() == 0


def test_a_relative_path_out_of_the_build_folder(monkeypatch):
    write_files({"src/main.c": MAIN, "build/x": ""})
    monkeypatch.chdir("build")
    program("app", "../src/main.c", "-fcoverage-compilation-dir=.")
    assert reported() == {"../src/main.c": ALL} and pages_with_text() == 1


def test_a_deleted_file_is_not_taken_for_another_of_its_name():
    write_files({"a/util.c": MAIN, "b/util.c": "void f(void) {\n\n}\n"})
    program("app", "a/util.c", "b/util.c")
    os.remove("a/util.c")
    assert reported(warns=r"a/util\.c was not found") == {"a/util.c": ALL, "b/util.c": {1: 0, 3: 0}}


def test_a_source_that_changed_after_its_build_is_named():
    write_files({"a.c": MAIN})
    program("app", "a.c")
    backdate("app")
    write_files({"a.c": MAIN + "void added(void) {}\n"})
    assert reported(warns=r"a\.c has changed since") == {"a.c": ALL}


def test_a_source_with_a_new_time_and_its_old_text_is_not():
    write_files({"a.c": '#include "h.h"\n', "h.h": MAIN})
    program("app", "a.c", "-g")
    backdate("app")
    assert reported() == {"h.h": ALL}
    write_files({"h.h": MAIN.replace("0", "1")})
    assert reported(warns=r"h\.h has changed since") == {"h.h": ALL}


@pytest.mark.parametrize("folder", [".", "build"])
def test_a_copy_of_a_built_tree_that_is_built_again_in_part(monkeypatch, folder):
    top = Path.cwd()
    write_files({"old/h.h": "static inline void h(void) {}\n", "old/build/x": "",
                 "old/a.c": '#include "h.h"\nvoid a(void) { h(); }\n',
                 "old/m.c": '#include "h.h"\nvoid a(void); int main(void) { a(); }\n'})
    monkeypatch.chdir(top / "old" / folder)
    Clang(22).compile("m.o", top / "old/m.c", *COVERAGE)
    shutil.copytree(top / "old", top / "new")
    monkeypatch.chdir(top / "new" / folder)
    program("app", "m.o", top / "new/a.c")
    monkeypatch.chdir(top / "new")
    assert reported(f"{folder}/out") == {"a.c": {2: 1}, "h.h": {1: 1}, "m.c": {2: 1}}


def test_a_header_that_the_build_copies_keeps_its_place(monkeypatch):
    write_files({"src/m.c": '#include "h.h"\n', "src/h.h": MAIN, "src/build/h.h": MAIN})
    monkeypatch.chdir("src/build")
    program("app", "../m.c")
    assert reported() == {"../h.h": ALL}
