"""What the tests of WebAssembly with and without a libc share."""

from pathlib import Path

from kit.cmake import installed
from kit.commands import run
from kit.compilers import Clang
from kit.config import ROOT
from kit.outputs import profiles
from kit.programs import source

SHARED = """inline int half(int n) {
    if (n > 1 && n < 9)
        return n / 2;
    return 0;
}
template <class T> T same(T value) { return value; }
"""


def installed_by(toolchain):
    return installed(CMAKE_TOOLCHAIN_FILE=ROOT / "cmake" / "toolchains" / f"{toolchain}.cmake",
                     CMAKE_C_COMPILER=Clang(22).tool("clang"))


def inline_sources(entry="int main()"):
    """Three objects that each use the functions of shared.h once."""
    Path("shared.h").write_text(SHARED)
    texts = {"a.cc": "int a() { return same(half(1)); }",
             "b.cc": "int b() { return same(half(2)); }",
             "main.cc": f"int a(), b(); {entry} {{ return a() + b() + same(half(4)) - 3; }}"}
    return [source(name, f'#include "shared.h"\n{text}', prelude=False)
            for name, text in texts.items()]


def inline_lines(runs):
    return {line: runs * count for line, count in enumerate([3, 3, 2, 1, 3, 3], 1)}


def report(module, file):
    """The lcov report on one source file, from all of out/."""
    clang = Clang(22)
    run(clang.tool("llvm-profdata"), "merge", *profiles(), "-o", "merged.profdata")
    result = run(clang.tool("llvm-cov"), "export", "-format=lcov", module,
                 "-instr-profile=merged.profdata", file)
    assert result.stderr == ""
    return result.stdout
