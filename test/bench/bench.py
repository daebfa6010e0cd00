"""Measures what libprofile and stock each cost over an empty runtime. See docs/performance.md."""

import argparse
import re
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from programs import BUILD, ROOT, WORK, link, link_with_distinct_names, stopwatch

RUNTIMES = ("stock", "ours", "empty")
BATCHES = 5
TARGET_SIZE = 100_000  # the module that the targets are set for
MERGED_SIZE = 40_000
CHECKPOINT_SIZE = 30_000


@dataclass(frozen=True)
class Row:
    title: str
    target: float | None
    program: str
    arguments: str
    mode: str = "coverage"
    name: str = "p%m.profraw"
    options: str = ""
    fresh: bool = False  # every run makes a new file
    build_id: bool = True
    functions: int = 0  # zero for the size that the command line gives
    rounds: int = 1  # a multiple of the number that it gives


@dataclass(frozen=True)
class Sample:
    nanoseconds: int
    peak_kib: int


PLAIN = "p.profraw"
SMALL = Row("ten functions, into a pool", 1, "exit", "all", functions=10, rounds=30)
POOL = Row("exit into a pool, 1% run", 5, "exit", "some")
NEW = Row("exit into a new file, 1% run", 1.5, "exit", "some", name=PLAIN, fresh=True)
SIZED_ROWS = [
    POOL,
    replace(POOL, title="exit into a pool, 1% run, no build id", build_id=False),
    replace(POOL, title="exit into a pool, 1% run, PGO", target=3, mode="pgo"),
    replace(POOL, title="exit into a pool, everything run", target=1.5, arguments="all"),
    NEW,
    replace(NEW, title="exit into a new file, 1% run, sparse=1", target=4, options="sparse=1"),
    Row("merge_from_buffer, 1% run", 5, "buffers", "merge some"),
    Row("merge_from_buffer, everything run", 5, "buffers", "merge all"),
    Row("reset_counters, 1% run", 2, "buffers", "reset some"),
    Row("reset_counters, everything run", 2, "buffers", "reset all"),
    Row("write_buffer", 1, "buffers", "write all"),
    Row("check_compatibility", 1, "buffers", "check all"),
]
OTHER_ROWS = [
    Row("call-target hook, 1 target", 1, "loops", "calls 1", "pgo", functions=1),
    Row("call-target hook, 16 targets", 3, "loops", "calls 16", "pgo", functions=1),
    Row("call-target hook, 24 targets", 3, "loops", "calls 24", "pgo", functions=1),
    Row("copy-size hook, 1 size", 1, "loops", "copies 1", "pgo", functions=1),
    Row("copy-size hook, 16 sizes", 1, "loops", "copies 16", "pgo", functions=1),
    SMALL,
    replace(SMALL, title="ten functions, into a new pool", fresh=True),
    replace(SMALL, title="ten functions, into a new plain file", name=PLAIN, fresh=True),
]


def directory_of(runtime: str) -> Path:
    return WORK / f"out-{runtime[:4]}"


def clear(runtime: str) -> None:
    shutil.rmtree(directory_of(runtime), ignore_errors=True)
    directory_of(runtime).mkdir(parents=True)


def measure(row: Row, runtime: str, directory: Path) -> Sample:
    for path in directory.iterdir() if row.fresh else ():
        path.unlink()
    program = link(row.program, row.mode, row.functions, runtime, row.build_id)
    environment = {"LLVM_PROFILE_FILE": str(directory / row.name)}
    if row.options:
        environment["LIBPROFILE_OPTIONS"] = row.options
    command = [str(stopwatch()), str(program), *row.arguments.split()]
    result = subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
    assert not result.stderr, result.stderr
    inside, lifetime, peak = result.stdout.split()[-3:]
    if row.program == "duktape":
        return Sample(int(lifetime), int(peak))
    return Sample(int(lifetime) - int(inside) if row.program == "exit" else int(inside), int(peak))


def counters_that_ran(runtime: str, stem: str = "*") -> list[str]:
    """Stock loses call targets across runs of a PIE, so only counters can be compared."""
    command = ["llvm-profdata-22", "merge", "--text", "--sparse", "-o", "-"]
    command += map(str, directory_of(runtime).glob(f"{stem}.profraw"))
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return re.findall(r"^.+\n# Func Hash:\n.+\n.+\n.+\n.+\n(?:\d+\n)+", text, re.MULTILINE)


def alternate(jobs: list[tuple[Row, str]], rounds: int) -> list[list[Sample]]:
    """Each job's samples. The order turns with every round, and the first round only warms up."""
    for runtime in RUNTIMES:
        clear(runtime)
    samples: list[list[Sample]] = [[] for _ in jobs]
    for turn in range(rounds + 1):
        for place in range(len(jobs)):
            job = (place + turn) % len(jobs)
            row, runtime = jobs[job]
            # What it costs to create a file depends on its place, so all use the same one.
            directory = directory_of("empty" if row.fresh else runtime)
            samples[job].append(measure(row, runtime, directory))
    for row, runtime in jobs:
        if row.fresh:
            measure(row, runtime, directory_of(runtime))
    return [series[1:] for series in samples]


def median(samples: list[Sample]) -> float:
    return statistics.median(sample.nanoseconds for sample in samples)


def ratio(stock: float, ours: float) -> str:
    return f"{stock / ours:.2f}" if ours > 0 else "inf"


def disk_kib(runtime: str) -> int:
    return sum(path.stat().st_blocks for path in directory_of(runtime).iterdir()) // 2


def report(row: Row, rounds: int) -> None:
    # A buffer call is timed alone, so there is nothing to take off.
    runtimes = RUNTIMES[:2] if row.program == "buffers" else RUNTIMES
    samples = alternate([(row, runtime) for runtime in runtimes], rounds * row.rounds)
    assert counters_that_ran("stock") == counters_that_ran("ours"), f"{row.title}: profiles differ"

    def costs(batch: slice) -> tuple[float, float]:
        base = median(samples[2][batch]) if len(samples) > 2 else 0
        return median(samples[0][batch]) - base, median(samples[1][batch]) - base

    stock, ours = costs(slice(None))
    batches = [costs(slice(first, None, BATCHES)) for first in range(BATCHES)]
    spread = sorted((ratio(*batch) for batch in batches), key=float)
    missed = ", missed" if row.target and stock < row.target * ours else ""
    notes = ""
    if row.program == "exit":
        peaks = [statistics.median(sample.peak_kib for sample in series) for series in samples]
        notes = f"peak +{peaks[0] - peaks[2]:.0f} / +{peaks[1] - peaks[2]:.0f} KiB, "
        notes += f"disk {disk_kib('stock')} / {disk_kib('ours')} KiB"
    print(
        f"| {row.title} | {stock / 1e6:.3f} | {ours / 1e6:.3f} | {ratio(stock, ours)} "
        f"| {spread[0]} to {spread[-1]} | {row.target or ''}{missed} | {notes} |",
        flush=True,
    )


def report_merge_floor(functions: int, rounds: int) -> None:
    """A merge that validates must read its whole buffer, so none can be faster than that."""
    merge = Row("", None, "buffers", "merge some", name="/dev/null", functions=functions)
    jobs = [(merge, "stock"), (replace(merge, arguments="read some"), "stock")]
    stock, read = (median(series) / 1e6 for series in alternate(jobs, rounds))
    print(f"Stock's merge {stock:.2f} ms, one read of its buffer {read:.2f} ms: {stock / read:.2f}")


def report_live(rounds: int) -> None:
    plain = Row("", None, "loops", "branches 1", name="/dev/null", functions=1)
    live = replace(plain, name="p%c.profraw")
    jobs = [(plain, "ours"), (live, "ours"), (replace(live, mode="relocation"), "stock")]
    times = [median(series) / 1e6 for series in alternate(jobs, rounds)]
    assert counters_that_ran("stock") == counters_that_ran("ours")
    print("Counter loop, ms: plain {:.2f}, live {:.2f}, stock's relocation {:.2f}".format(*times))


def report_suite(functions: int) -> None:
    row, seconds = replace(POOL, functions=functions), []
    for runtime in RUNTIMES:
        clear(runtime)
        directory = directory_of(runtime)
        measure(row, runtime, directory)
        start = time.monotonic()
        with ThreadPoolExecutor(4) as workers:
            list(workers.map(measure, [row] * 1000, [runtime] * 1000, [directory] * 1000))
        seconds.append(time.monotonic() - start)
    assert counters_that_ran("stock") == counters_that_ran("ours")
    print("1,000 processes, s: stock {:.1f}, ours {:.1f}, empty {:.1f}".format(*seconds))


def report_merge(mode: str) -> None:
    """100 files to one indexed profile, by llvm-profdata alone and after `libprofile merge`."""
    program, directory = link_with_distinct_names(mode, MERGED_SIZE), directory_of("stock")
    clear("stock")
    for number in range(100):
        environment = {"LLVM_PROFILE_FILE": str(directory / f"{number}.profraw")}
        subprocess.run([str(program), "some"], env=environment, check=True, capture_output=True)
    raw, alone, after = (str(WORK / name) for name in ("sum.profraw", "alone.data", "after.data"))
    commands = [
        ["llvm-profdata-22", "merge", str(directory), "-o", alone],
        [str(BUILD / "bin" / "libprofile"), "merge", str(directory), "-o", raw],
        ["llvm-profdata-22", "merge", raw, "-o", after],
    ]

    def seconds(command: list[str]) -> float:
        start = time.monotonic()
        subprocess.run(command, check=True)
        return time.monotonic() - start

    def as_text(indexed: str) -> bytes:
        return subprocess.check_output(["llvm-profdata-22", "merge", "--text", indexed, "-o", "-"])

    rounds = [[seconds(command) for command in commands] for _ in range(BATCHES)]
    theirs, ours, indexing = (statistics.median(series) for series in zip(*rounds))
    assert as_text(alone) == as_text(after), "the merged profiles differ"
    print(
        f"Merging 100 files of {(directory / '0.profraw').stat().st_size / 2**20:.1f} MiB, {mode}: "
        f"llvm-profdata {theirs:.2f} s, libprofile merge {ours:.2f} s ({ratio(theirs, ours)}), "
        f"then indexing {indexing:.2f} s ({ratio(theirs, ours + indexing)} in all)"
    )
    clear("stock")


def report_checkpoints() -> None:
    """Stock renames, writes and resets for each test."""
    seconds: dict[str, list[float]] = {"stock": [], "ours": []}
    programs = {r: link_with_distinct_names("coverage", CHECKPOINT_SIZE, "per_test", r) for r in seconds}
    for _ in range(BATCHES):
        for runtime, program in programs.items():
            clear(runtime)
            command = [str(program), str(directory_of(runtime))]
            output = subprocess.run(command, env={"LLVM_PROFILE_FILE": "/dev/null"}, check=True,
                                    capture_output=True).stdout
            seconds[runtime].append(int(output) / 1e9)
    for name in ("0", "500", "999"):
        assert counters_that_ran("stock", name) == counters_that_ran("ours", name) != []
    stock, ours = (statistics.median(series) for series in seconds.values())
    print(
        f"1,000 checkpoints: stock {stock:.2f} s and {disk_kib('stock') / 1024:.0f} MiB, "
        f"ours {ours:.3f} s and {disk_kib('ours') / 1024:.1f} MiB: {ratio(stock, ours)}"
    )
    clear("stock")


def report_trim(rounds: int) -> None:
    program = link_with_distinct_names("coverage", CHECKPOINT_SIZE, "exit", "ours")
    file = directory_of("ours") / PLAIN
    for options in ("sparse=1", "trim=1"):
        times = []
        for _ in range(rounds):
            clear("ours")
            environment = {"LLVM_PROFILE_FILE": str(file), "LIBPROFILE_OPTIONS": options}
            start = time.monotonic()
            subprocess.run([str(program), "some"], env=environment, check=True, capture_output=True)
            times.append(time.monotonic() - start)
        print(f"Whole process with {options}: {statistics.median(times) * 1e3:.2f} ms, "
              f"{file.stat().st_size / 1024:.0f} KiB")


def report_duktape() -> None:
    script = str(ROOT / "test" / "demo" / "workload.js")
    row = Row("", None, "duktape", script, "pgo", name=PLAIN, fresh=True, functions=1)
    times = [median(s) / 1e6 for s in alternate([(row, runtime) for runtime in RUNTIMES], 7)]
    print("Duktape training: stock {:.0f} ms, ours {:.0f} ms, empty {:.0f} ms".format(*times))


def report_sizes() -> None:
    for mode in ("coverage", "pgo"):
        sizes = []
        for runtime in RUNTIMES:
            command = ["size", str(link("exit", mode, 10, runtime))]
            output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            sizes.append([int(word) for word in output.splitlines()[1].split()[:3]])
        added = [[size - base for size, base in zip(one, sizes[2])] for one in sizes[:2]]
        print(f"Bytes added (text, data, bss), {mode}: stock {added[0]}, ours {added[1]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", type=int, nargs="+", default=[TARGET_SIZE],
                        help="module sizes, in multiples of 10000")
    parser.add_argument("--rounds", type=int, default=25, help=f"at least {BATCHES}")
    parser.add_argument("--only", default="", help="run the rows whose title matches this regex")
    options = parser.parse_args()

    tables = {
        f"{size:,} functions": [
            replace(row, functions=size, target=row.target if size == TARGET_SIZE else None)
            for row in SIZED_ROWS
        ]
        for size in options.functions
    }
    for heading, rows in {**tables, "Any size": OTHER_ROWS}.items():
        chosen = [row for row in rows if re.search(options.only, row.title)]
        if chosen:
            print(f"\n| {heading} | Stock, ms | Ours, ms | Ratio | Spread | Target | Stock / ours |")
            print("|---" * 7 + "|")
        for row in chosen:
            report(row, max(options.rounds, BATCHES))
    if not options.only:
        print()
        report_merge_floor(options.functions[0], options.rounds)
        report_live(options.rounds)
        report_suite(options.functions[0])
        report_duktape()
        report_sizes()
    if re.search(options.only, "checkpoints and trim"):
        report_checkpoints()
        report_trim(options.rounds)
    if re.search(options.only, "libprofile merge"):
        for mode in ("coverage", "pgo"):
            report_merge(mode)


if __name__ == "__main__":
    main()
