"""Measurements that do not fit the table of rows."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from per_thread import per_thread
from programs import BUILD, ROOT, WORK, link
from reports import reports
from runs import (
    PLAIN, POOL, RUNTIMES, Row, alternate, check_same_counters, clear, directory_of, disk_kib,
    output_of,
)
from which_tests import which_tests

ROUNDS = 5
MERGED_SIZE = 40_000
CHECKPOINT_SIZE = 30_000
WORKERS_SIZE = 50_000


def milliseconds(jobs: list[tuple[Row, str]], rounds: int) -> list[float]:
    return [statistics.median(sample.work for sample in series) / 1e6
            for series in alternate(jobs, rounds)]


def seconds(*command: Path | str, **variables: str) -> float:
    start = time.monotonic()
    output_of(*command, **variables)
    return time.monotonic() - start


def live() -> None:
    plain = Row("", "loops", "branches 1", name="/dev/null", functions=1)
    mapped = replace(plain, name="p%c.profraw")
    jobs = [(plain, "ours"), (mapped, "ours"), (replace(mapped, mode="relocation"), "stock")]
    times = milliseconds(jobs, 25)
    check_same_counters()
    print("Counter loop, ms: plain {:.2f}, live {:.2f}, stock's relocation {:.2f}".format(*times))


def duktape() -> None:
    script = str(ROOT / "test" / "demo" / "workload.js")
    row = Row("", "duktape", script, "pgo", name=PLAIN, fresh=True, functions=1)
    times = milliseconds([(row, runtime) for runtime in RUNTIMES], 7)
    print("Duktape training: stock {:.0f} ms, ours {:.0f} ms, empty {:.0f} ms".format(*times))


def sizes() -> None:
    for mode in ("coverage", "pgo"):
        lines = [output_of("size", link("exit", mode, 10, runtime)) for runtime in RUNTIMES]
        *found, base = ([int(word) for word in line.splitlines()[1].split()[:3]] for line in lines)
        stock, ours = ([size - least for size, least in zip(one, base)] for one in found)
        print(f"Bytes added (text, data, bss), {mode}: stock {stock}, ours {ours}")


def checkpoints() -> None:
    """Stock renames, writes and resets for each test."""
    times: dict[str, list[float]] = {"stock": [], "ours": []}
    for _ in range(ROUNDS):
        for runtime, series in times.items():
            clear(runtime)
            program = link("per_test", "coverage", CHECKPOINT_SIZE, runtime, distinct=True)
            spent = output_of(program, directory_of(runtime), LLVM_PROFILE_FILE="/dev/null")
            series.append(int(spent) / 1e9)
    for name in ("0", "500", "999"):
        check_same_counters(name)
    stock, ours = (statistics.median(series) for series in times.values())
    print(f"1,000 checkpoints: stock {stock:.2f} s and {disk_kib('stock') / 1024:.0f} MiB, "
          f"ours {ours:.3f} s and {disk_kib('ours') / 1024:.1f} MiB: {stock / ours:.1f}")
    clear("stock")


def trim() -> None:
    program = link("exit", "coverage", CHECKPOINT_SIZE, "ours", distinct=True)
    file = directory_of("ours") / PLAIN
    for options in ("sparse=1", "trim=1"):
        times = []
        for _ in range(25):
            clear("ours")
            times.append(seconds(program, "random", LLVM_PROFILE_FILE=str(file),
                                 LIBPROFILE_OPTIONS=options))
        print(f"Whole process with {options}: {statistics.median(times) * 1e3:.2f} ms, "
              f"{file.stat().st_size / 1024:.0f} KiB")


def cpu_seconds(*command: Path | str, **variables: str) -> float:
    before = os.times()
    output_of(*command, **variables)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def workers() -> None:
    """Ours are live under `libprofile run`, which folds their slots. Stock's add to a pool."""
    stock, ours = (link("workers", "coverage", WORKERS_SIZE, runtime) for runtime in ("stock", "ours"))
    rounds = []
    for _ in range(ROUNDS):
        clear("stock")
        clear("ours")
        rounds.append((cpu_seconds(stock, "200", LLVM_PROFILE_FILE=str(directory_of("stock") / POOL)),
                       cpu_seconds(BUILD / "bin" / "libprofile", "run", "--coverage", "-o",
                                   directory_of("ours"), "--", ours, "200")))
    theirs, own = (float(statistics.median(series)) for series in zip(*rounds))
    print(f"200 workers, CPU and disk: stock {theirs:.2f} s and {disk_kib('stock') / 1024:.1f} MiB, "
          f"ours {own:.2f} s and {disk_kib('ours') / 1024:.1f} MiB")


def merge_in(mode: str) -> None:
    """100 files to one indexed profile, by llvm-profdata alone and after `libprofile merge`."""
    program = link("exit", mode, MERGED_SIZE, "stock", distinct=True)
    directory = directory_of("stock")
    clear("stock")
    for number in range(100):
        output_of(program, "stretches", LLVM_PROFILE_FILE=str(directory / f"{number}.profraw"))
    raw, alone, after = (WORK / name for name in ("sum.profraw", "alone.data", "after.data"))
    rounds = [(seconds("llvm-profdata-22", "merge", directory, "-o", alone),
               seconds(BUILD / "bin" / "libprofile", "merge", directory, "-o", raw),
               seconds("llvm-profdata-22", "merge", raw, "-o", after)) for _ in range(ROUNDS)]
    theirs, ours, indexing = (float(statistics.median(series)) for series in zip(*rounds))
    texts = {output_of("llvm-profdata-22", "merge", "--text", data, "-o", "-") for data in (alone, after)}
    assert len(texts) == 1, "the merged profiles differ"
    print(f"Merging 100 files of {(directory / '0.profraw').stat().st_size / 2**20:.1f} MiB, {mode}: "
          f"llvm-profdata {theirs:.2f} s, libprofile merge {ours:.2f} s ({theirs / ours:.1f}), "
          f"then indexing {indexing:.2f} s ({theirs / (ours + indexing):.1f} in all)")
    clear("stock")


def merge() -> None:
    merge_in("coverage")
    merge_in("pgo")


EXTRAS: dict[str, Callable[[], None]] = {
    "counter loop": live, "Duktape": duktape, "sizes": sizes, "checkpoints": checkpoints,
    "trim": trim, "200 workers": workers, "libprofile merge": merge, "libprofile report": reports,
    "libprofile tests": which_tests, "per thread": per_thread,
}
