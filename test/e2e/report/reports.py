"""Making small programs, and reading their reports."""

import json
import os
import re
from pathlib import Path

from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, Clang
from kit.tool import libprofile


def program(name, *arguments, ran=True, version=22, flags=COVERAGE, runtime="static"):
    """Builds a program with a build id and, as a rule, runs it once into out/."""
    Clang(version).link(name, "-Wl,--build-id", *flags, *arguments, runtime=runtime,
                        cxx=any(str(word).endswith(".cc") for word in arguments))
    if ran:
        run_profiled("out/%p.profraw", f"./{name}", status=None)


def lines_of(lcov):
    """{path: {line: count}}"""
    return {os.path.relpath(os.path.realpath(path)):
            {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)$", rest, re.M)}
            for path, rest in re.findall(r"^SF:(.*?)\n(.*?)^end_of_record", lcov, re.M | re.S)}


def lcov():
    return Path("report/coverage.lcov").read_text()


def as_json():
    return json.loads(Path("report/coverage.json").read_text())


def changed_lines():
    """{name: {line: count}}"""
    files = {file["name"]: {line["line"]: line["count"] for line in file["lines"]
                            if line.get("changed")} for file in as_json()["files"]}
    return {name: lines for name, lines in files.items() if lines}


def git(*arguments):
    return run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments,
               env={"GIT_CONFIG_GLOBAL": os.devnull}).stdout


def reported(*arguments, warns=None, **more):
    """The lines of a report that says just one thing, which matches `warns`, or else nothing."""
    said = libprofile("report", *(arguments or ["out"]), **more).stderr
    assert re.fullmatch(f"libprofile: .*{warns}.*\n" if warns else "", said), said
    return lines_of(lcov())


def llvm_cov(command, binary, *options, profiles="out", version=22, reader=22):
    run(Clang(version).tool("llvm-profdata"), "merge", profiles, "-o", "own.profdata")
    return run(Clang(reader).tool("llvm-cov"), command, binary, "-instr-profile=own.profdata",
               *options).stdout


def totals(summary):
    """{measure: (hit, found)}"""
    titles = summary.splitlines()[0].split()[1:]
    counts = re.findall(r"(\d+)/(\d+)", re.search(r"^TOTAL.*", summary, re.M)[0])
    return {title: (int(hit), int(found)) for title, (hit, found) in zip(titles, counts)}


def backdate(*paths, seconds=10):
    """As if they had been written earlier."""
    for path in paths:
        time = os.stat(path).st_mtime - seconds
        os.utime(path, (time, time))
