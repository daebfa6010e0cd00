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

# Calls stock's inner functions as clang 22 declares them. Gives zero if all answers are right.
INNER_CALLS = """
#include <libprofile/instr_prof.h>
#define SIX(type) type, type, type, type, type, type
#define BOUNDS(name) __llvm_profile_begin_##name(), __llvm_profile_end_##name()
int __llvm_profile_get_padding_sizes_for_counters(SIX(uint64_t), SIX(uint64_t *));
uint64_t __llvm_profile_get_size_for_buffer_internal(SIX(const void *), SIX(const void *));
int inner_calls(void) {
    uint64_t p[6] = {9, 9, 9, 9, 9, 9};
    if (__llvm_profile_get_padding_sizes_for_counters(64, 1, 2, 3, 4, 5,
                                                      p, p + 1, p + 2, p + 3, p + 4, p + 5))
        return 1;
    for (int i = 0; i < 6; i++) if (p[i] != (8 - i) % 8) return 2;
    return __llvm_profile_get_size_for_buffer_internal(BOUNDS(data), BOUNDS(counters), 0, 0,
               BOUNDS(names), 0, 0, 0, 0) != __llvm_profile_get_size_for_buffer();
}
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
