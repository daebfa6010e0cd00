"""Finding source files, and noticing that they changed."""

import os
import shutil
from pathlib import Path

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
