"""Programs built with --coverage, and the counts in their files."""

import re
from pathlib import Path

from kit.commands import run
from kit.programs import source


def link_gcov(clang, output, *arguments, runtime="static"):
    """Clang 11 and 12 have no stock archive, which --coverage would name."""
    flags = ["--coverage"] * clang.has_stock
    program = clang.link(output, *arguments, *flags, runtime=runtime)
    symbols = run("nm", program).stdout
    assert ("prf_gcov_register" in symbols) == (runtime != "stock")
    assert ("lprofApplyPathPrefix" in symbols) == (runtime == "stock")
    return program


def build_gcov(clang, text, *flags, runtime="static", name="main"):
    code = clang.compile(f"{name}.o", source(f"{name}.c", text), "--coverage", "-fPIC", *flags)
    return link_gcov(clang, name, code, *flags, runtime=runtime)


def gcov_report(clang, data, *options):
    result = run(clang.tool("llvm-cov"), "gcov", "-t", "-b", *options, data)
    assert result.stderr == ""
    return result.stdout


def gcov_calls(clang, data="main.gcda", *options):
    report = gcov_report(clang, data, *options)
    found = re.findall(r"^function (\w+) called (\d+)", report, re.MULTILINE)
    return {name: int(count) for name, count in found}


def gcda_files():
    return sorted(str(path) for path in Path().rglob("*.gcda*"))
