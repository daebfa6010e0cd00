"""CPU time with `libprofile run --per-thread`, against plain counters and atomic ones."""

import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from programs import BUILD, DUKTAPE, HERE, WORK
from runs import output_of

ROUNDS = 7
KINDS = ("plain", "atomic", "per-thread")
FOLDER = WORK / "per-thread"
LIBPROFILE = BUILD / "bin" / "libprofile"
CRATES = Path("/usr/share/cargo/registry")
Counts = dict[str, list[int]]


@dataclass(frozen=True)
class Timing:
    cpu: float
    wall: float
    counts: Counts


def compile_under_run(mode: str, kind: str, output: Path, *command: Path | str) -> Path:
    """The output is kept until libprofile is built again."""
    newest = max(path.stat().st_mtime for path in (LIBPROFILE, BUILD / "lib" / "libprofile.a"))
    if not output.exists() or output.stat().st_mtime < newest:
        output.parent.mkdir(parents=True, exist_ok=True)
        options = [mode, *(["--per-thread"] if kind == "per-thread" else [])]
        subprocess.run([LIBPROFILE, "run", *options, "-o", FOLDER / "unused", "--", *command,
                        "-o", output], check=True, capture_output=True)
    return output


def c_program(kind: str, name: str, *arguments: Path | str) -> Path:
    flags = ["-fprofile-update=single"] if kind == "plain" else []
    return compile_under_run("--coverage", kind, FOLDER / kind / name, "clang-22", "-O2", "-w",
                             *flags, *arguments, "-lm")


def duktape(kind: str, threads: int) -> list[Path | str]:
    return [c_program(kind, "duktape", f"-I{DUKTAPE}", DUKTAPE / "duktape.c",
                      HERE / "interpreters.c"), str(threads)]


def jemalloc(kind: str, threads: int) -> list[Path | str]:
    source = FOLDER / "jemalloc"
    if not (source / "Makefile").exists():
        [crate] = CRATES.glob("jemalloc-sys-*")
        for part in ("jemalloc", "configure"):
            shutil.copytree(crate / part, source, dirs_exist_ok=True)
        subprocess.run(["sh", "configure", "CC=clang-22", "--disable-cxx"], cwd=source, check=True,
                       capture_output=True)
    files = [path for path in sorted(source.glob("src/*.c")) if path.name != "zone.c"]
    return [c_program(kind, "allocators", "-D_GNU_SOURCE", "-DJEMALLOC_NO_PRIVATE_NAMESPACE",
                      f"-I{source}/include", *files, HERE / "allocators.c"), str(threads)]


def regex_dna(kind: str, threads: int) -> list[Path | str]:
    """The regex crate's example. With PGO, since Rust's coverage has no plain counters."""
    folder, [regex], [syntax] = FOLDER / kind, CRATES.glob("regex-1*"), CRATES.glob("regex-syntax-*")
    rustc = ["rustc", "-O", "--edition=2018", "--cap-lints=allow", f"-L{folder}",
             *(["-Cllvm-args=-instrprof-atomic-counter-update-all"] if kind == "atomic" else [])]
    compile_under_run("--pgo", kind, folder / "libregex_syntax.rlib", *rustc, "--crate-type=lib",
                      "--crate-name=regex_syntax", syntax / "src/lib.rs")
    compile_under_run("--pgo", kind, folder / "libregex.rlib", *rustc, "--crate-type=lib",
                      "--crate-name=regex", '--cfg=feature="std"', "--extern=regex_syntax",
                      regex / "src/lib.rs")
    name = "shootout-regex-dna" + ("-single" if threads == 1 else "")
    (FOLDER / "input").write_text((regex / "examples/regexdna-input.txt").read_text() * 2)
    return [compile_under_run("--pgo", kind, folder / name, *rustc, "--extern=regex",
                              regex / f"examples/{name}.rs")]


def read_counts(folder: Path) -> Counts:
    text = output_of("llvm-profdata-22", "merge", "--text", "--sparse", folder, "-o", "-")
    found = re.findall(r"^(.+)\n# Func Hash:\n.*\n.*\n.*\n# Counter Values:\n([\d\n]+)", text, re.M)
    return {name: [int(word) for word in values.split()] for name, values in found}


def measure(command: list[Path | str], with_counts: bool = True) -> Timing:
    folder = FOLDER / "out"
    shutil.rmtree(folder, ignore_errors=True)
    (FOLDER / "input").touch()
    with (FOLDER / "input").open() as text:
        start = time.monotonic()
        child = subprocess.Popen(command, stdin=text, stdout=subprocess.DEVNULL,
                                 env={"LLVM_PROFILE_FILE": f"{folder}/%m%c.profraw"})
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.monotonic() - start
    child.returncode = status
    assert status == 0, command
    return Timing(usage.ru_utime + usage.ru_stime, wall, read_counts(folder) if with_counts else {})


def compare_counts(atomic: list[Timing], ours: list[Timing]) -> str:
    """Hash seeds and waits make some counts vary from run to run, whatever the counters."""
    steady = {name: counts for name, counts in atomic[0].counts.items()
              if all(run.counts.get(name) == counts for run in atomic)}
    same = {name for name in steady if all(run.counts.get(name) == steady[name] for run in ours)}
    hottest = sorted(steady, key=lambda name: max(steady[name]))[-5:]
    assert same >= set(hottest), "per-thread counts differ from atomic ones"
    return f"{len(same)} of {len(steady)}"


def report(title: str, command_of: Callable[[str, int], list[Path | str]], threads: int) -> None:
    commands = [command_of(kind, threads) for kind in KINDS]
    assert "per thread:  yes" in output_of(LIBPROFILE, "check", commands[-1][0])
    series = [list(runs) for runs in zip(*([measure(each) for each in commands]
                                           for _ in range(ROUNDS)))]
    # Threads that take turns on one core do not fight over cache lines.
    chosen = [[run.cpu for run in runs if threads == 1 or run.cpu > 1.6 * run.wall] for runs in series]
    note = "" if all(chosen) else " (never ran at once)"
    plain, atomic, ours = (statistics.median(cpus or [run.cpu for run in runs])
                           for cpus, runs in zip(chosen, series))
    print(f"| {title}, {'one thread' if threads == 1 else 'threads'}{note} | {plain:.3f} | "
          f"{atomic:.3f} | {ours:.3f} | {plain / ours:.2f} | {atomic / ours:.2f} | "
          f"{compare_counts(series[1], series[2])} |", flush=True)


def start_up() -> None:
    commands = [duktape(kind, 0) for kind in KINDS[1:]]
    rounds = [[measure(command, with_counts=False).cpu for command in commands] for _ in range(101)]
    atomic, ours = (float(statistics.median(series)) * 1e3 for series in zip(*rounds))
    [size] = re.findall(r"^\.text +(\d+)", output_of("size", "-A", commands[1][0]), re.M)
    print(f"Duktape's start and exit: atomic {atomic:.2f} ms, per thread {ours:.2f} ms: "
          f"{(ours - atomic) / (int(size) / 2**20):.2f} ms more for each MiB of code")


def per_thread() -> None:
    print("| CPU, s | Plain | Atomic | Per thread | Against plain | Against atomic | "
          "Steady functions with atomic's counts |\n" + "|---" * 7 + "|")
    for title, command_of in {"Duktape": duktape, "jemalloc": jemalloc, "regex-dna": regex_dna}.items():
        for threads in (1, 2):
            report(title, command_of, threads)
    start_up()
