"""The changed lines, from git and from patches as people have them."""

import os
import shutil
from pathlib import Path

import pytest
from kit.commands import run
from kit.tool import libprofile, write_files
from report.reports import changed_lines, git, program

OLD = """\
int ran(int n) {
    n += 1;
    n += 2;
    return n;
}
int never(int n) {
    n += 3;
    n += 4;
    return n;
}
"""
NEW = "/* Sums. */\n" + OLD.replace("+= 2", "-= 2").replace("+= 4;", "-= 4;\n    n -= 5;")
CHANGED = {4: 1, 9: 0, 10: 0}
MAIN = "int ran(int);\nint main(void) { return ran(1); }\n"


def commit(files=None):
    write_files(files or {})
    git("add", "--all")
    git("commit", "--message", "Change\n\n--- a message\n+ with signs")


def start(name="src/sum.c", old=OLD):
    git("init", "--initial-branch=main")
    commit({name: old, "main.c": MAIN, "gone.c": "int gone;\n",
            ".gitignore": "/app\n/out\n/report\n*.patch\n"})
    git("switch", "--create", "work")


def changes(*options, **more):
    assert libprofile("report", *options, "out", **more).stderr == ""
    return changed_lines()


def piped(patch, *options):
    return changes("--patch", "-", *options, input=patch)


@pytest.fixture
def edited():
    start()
    commit({"src/sum.c": NEW})
    program("app", "main.c", "src/sum.c")


def test_since_takes_all_from_the_merge_base_to_the_files_as_they_are():
    start()
    git("switch", "main")
    commit({"main.c": MAIN.replace("(1)", "(2)")})
    git("switch", "work")
    commit({"src/sum.c": OLD.replace("+= 2", "-= 2")})
    write_files({"src/sum.c": NEW, "staged.c": "void staged(void) {}\n"})
    git("add", "staged.c")
    write_files({"untracked.c": "\nvoid untracked(void) {}\n"})
    program("app", "main.c", "src/sum.c", "staged.c", "untracked.c")
    for revision in "main", "main...HEAD", "main..", "HEAD~1":
        assert changes("--since", revision) == {
            "src/sum.c": CHANGED, "staged.c": {1: 0}, "untracked.c": {2: 0}}
    said = libprofile("report", "--since=main", "-o", "../report", "../out", "..", cwd="src").stdout
    assert "\n1 of 5 changed lines ran (20.00%). Not covered:\n  src/sum.c:9-10\n" in said


def test_the_settings_of_git_change_nothing(edited):
    for setting in ("diff.noprefix true", "diff.external false", "color.ui always",
                    "diff.interHunkContext 9", "diff.suppressBlankEmpty true", "diff.relative true"):
        git("config", *setting.split())
    write_files({".gitattributes": "*.c -diff\n"})
    assert changes("--since", "main", "--root", "src") == {"sum.c": CHANGED}


def test_since_looks_into_submodules():
    write_files({"lib/sum.c": OLD})
    for command in ["init"], ["add", "."], ["commit", "--message=Start"]:
        git("-C", "lib", *command)
    start("other.c", "")
    write_files({"lib/sum.c": NEW})
    program("app", "main.c", "lib/sum.c")
    assert changes("--since=main") == {"lib/sum.c": CHANGED}
    git("-C", "lib", "commit", "--all", "--message=Change")
    commit()
    assert changes("--since=main") == {"lib/sum.c": CHANGED}


def test_a_revision_is_never_an_option(edited):
    for revision in "--output=written", "-p", "^main", "main..work", "mian":
        said = libprofile("report", f"--since={revision}", "out", status=1).stderr
        assert "revision" in said and said.count("\n") == 1
    assert not Path("written").exists() and not Path("report").exists()


def test_a_shallow_clone_is_told_its_cure(edited):
    git("clone", "--depth=1", Path.cwd().as_uri(), "clone")
    options = "report", "--root=clone", f"--map={os.getcwd()}=clone", "out", "app", "--since"
    assert "fetch-depth: 0" in libprofile(*options, "origin/main", status=1).stderr
    git("-C", "clone", "fetch", "--depth=1", "origin", "main:refs/remotes/origin/main")
    said = libprofile(*options, "origin/main", status=1).stderr
    assert "no commit in common" in said
    run("sh", "-c", said.split('"')[1], cwd="clone")
    assert libprofile(*options, "origin/main").stderr == ""
    assert changed_lines() == {"src/sum.c": CHANGED}
    assert "Did you mean origin/main?" in libprofile(*options, "main", status=1).stderr


def test_the_forms_of_one_patch(edited):
    plain = git("diff", "main")
    forms = [git("diff", "main", option) for option in
             ("-U0", "-U9", "--no-prefix", "--color=always", "--relative=src", "--patch-with-stat")]
    forms += [git("-c", "diff.mnemonicPrefix=true", "diff", "main"), git("show"),
              git("format-patch", "--stdout", "main"), plain.replace("\n", "\r\n"),
              "\ufeff" + plain, plain.rstrip("\n"), plain + "\n\n", plain.replace("\n", "  \n")]
    for form in forms:
        assert piped(form, "--root=src") == {"sum.c": CHANGED}, form


def test_patches_of_diff(edited):
    write_files({"sum.c.orig": OLD, "old/src/sum.c": OLD, "new/src/sum.c": NEW, "old/only": ""})
    patches = [run("diff", *words, status=1).stdout for words in (
        ["-u", "sum.c.orig", "src/sum.c"], ["-u", "sum.c.orig", Path("src/sum.c").absolute()],
        ["-ru", "old", "new"], ["-ruN", "./old/", "./new/"])]
    shutil.rmtree("new")
    for patch in patches:
        Path("my.patch").write_text(patch)
        assert changes("--patch", "my.patch") == {"src/sum.c": CHANGED}, patch


@pytest.mark.parametrize("name", ["a b/c b/d.c", 'é\t"q"\\.c'])
def test_a_series_with_a_rename_a_deletion_and_odd_names(name):
    start("first name.c")
    commit({"first name.c": OLD.replace("+= 2", "-= 2").replace("{\n", "{\n    n = 0;\n")})
    os.renames("first name.c", name)
    os.remove("gone.c")
    commit({name: OLD.replace("+= 2", "-= 2"), "picture.png": "\0\1"})
    commit({name: NEW})
    program("app", "main.c", name)
    assert changes("--since=main") == {name: CHANGED}
    for command in ["diff", "main"], ["format-patch", "--stdout", "main"], ["log", "-p", "main.."]:
        assert piped(git(*command)) == {name: CHANGED}, command


def test_source_that_looks_like_a_patch_and_has_crlf():
    tail = "/*\n{0}{0} b/main.c\n@@ -1 +1 @@\n*/"
    start(old=(OLD + tail.format("-")).replace("\n", "\r\n"))
    commit({"src/sum.c": (NEW + tail.format("+")).replace("\n", "\r\n")})
    program("app", "main.c", "src/sum.c")
    git("diff", "main", "--output=my.patch")
    assert changes("--patch=my.patch") == changes("--since=main") == {"src/sum.c": CHANGED}


def test_a_change_with_no_code_passes(edited):
    write_files({"src/sum.c": NEW.replace("Sums", "Adds")})
    os.remove("gone.c")
    program("app", "main.c", "src/sum.c")
    for patch in "", git("diff"):
        assert piped(patch, "--fail-under=diff=100") == {}


def test_what_cannot_be_counted_is_named(edited):
    commit({"windows.c": "void windows(void) {}\n", "notes.txt": "text\n"})
    said = libprofile("report", "--since=main", "out").stderr
    assert said.startswith("libprofile: windows.c has changed, but no") and said.count("\n") == 1
    assert "windows.c" in Path("report/summary.md").read_text()
    assert changes("--since=main", "--include=src") == {"src/sum.c": CHANGED}
    said = libprofile("report", "--patch=-", "out", input=git("diff", "-R", "main")).stderr
    assert "src/sum.c does not have the lines that the patch adds" in said
    for line in "Only in new/src: sum.c", "Binary files a/src/sum.c and b/src/sum.c differ":
        assert line in libprofile("report", "--patch=-", "out", input=line).stderr


def test_a_bad_patch_passes_no_gate(edited):
    plain = git("diff", "main")
    write_files({"old.c": OLD})
    for patch, cause in [
        (plain[:-30].encode(), "cut short"),
        (plain[:plain.index("@@")].encode(), "cut short"),
        ((plain + "+more\n").encode(), "more lines"),
        (plain.replace("@@ -1", "@@ -99999999999").encode(), "line 5: the header"),
        (plain.replace("\n", "\r").encode(), "CR alone"),
        (plain.encode("utf-16"), "UTF-16"),
        (plain.replace("src/", "elsewhere/").encode(), "none of the files"),
        (b"<html>Not Found</html>\n", "not a unified diff"),
        (run("diff", "-c", "old.c", "src/sum.c", status=1).stdout.encode(), "not a unified diff"),
        (b"diff --cc src/sum.c\n", "combined diff"),
    ]:
        Path("my.patch").write_bytes(patch)
        assert cause in libprofile("report", "--patch=my.patch", "out", status=1).stderr
    assert "No such file" in libprofile("report", "--patch=absent", "out", status=1).stderr
    assert not Path("report").exists()
