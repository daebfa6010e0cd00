"""Checks that every port's tests make."""

from kit.commands import run
from kit.compilers import Clang
from kit.config import ROOT
from kit.tool import libprofile

# often() is called seven times through the pointer, and seldom() three.
CALLS = """
void often(void) {}
void seldom(void) {}
void (*volatile call)(void);
void work(void) { for (int i = 0; i < 10; i++) { call = i < 7 ? often : seldom; call(); } }
"""


def tidy(patterns, *flags):
    """Runs clang-tidy on sources that the lint leaves out, as they need a target's headers."""
    files = [file for pattern in patterns for file in ROOT.glob(pattern)]
    assert files
    result = run(Clang(22).tool("clang-tidy"), "--quiet", *files, "--", "-std=c11",
                 "-Isrc", "-Iinclude", *flags, cwd=ROOT, status=None)
    assert result.returncode == 0, result.stdout


def merged_by_the_command(directory="out", reader=Clang(22)):
    """The counts after `libprofile check` and `libprofile merge`, which must find no fault."""
    assert libprofile("check", directory).stderr == ""
    assert libprofile("merge", "-o", "sum.profraw", directory).stderr == ""
    return reader.read("sum.profraw")
