"""Measures what libprofile and stock each cost over an empty runtime. See docs/performance.md."""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
from dataclasses import replace

from extras import EXTRAS
from programs import BUILD, WORK
from rows import HOOK_CALLS, HOOKS, PROGRAMS, SIZED
from runs import RUNTIMES, Row, Sample, alternate, check

BATCHES = 5
COLUMNS = ["Stock", "Ours", "Ratio", "Spread", "Whole: stock / ours / empty", "Peak, MiB: stock / ours"]


def ratio(stock: float, ours: float) -> str:
    return f"{stock / ours:.2f}" if ours > 0 else "inf"


def report(row: Row, unit: float) -> None:
    # A buffer call is timed alone, so there is nothing to take off.
    runtimes = RUNTIMES[:2] if row.program == "buffers" else RUNTIMES
    samples = alternate([(row, runtime) for runtime in runtimes], row.rounds)
    check(row)

    def typical(values: list[int]) -> float:
        return (statistics.fmean(values) if row.mean else statistics.median(values)) / unit

    def costs(batch: list[list[Sample]]) -> tuple[float, float]:
        stock, ours, *empty = (typical([sample.work for sample in series]) for series in batch)
        return stock - sum(empty), ours - sum(empty)

    stock, ours = costs(samples)
    spread = sorted((ratio(*costs([series[first::BATCHES] for series in samples]))
                     for first in range(BATCHES)), key=float)
    wholes = [f"{typical([sample.whole for sample in series]):.2f}" for series in samples]
    peaks = [f"{statistics.median(sample.peak for sample in series) / 1024:.1f}" for series in samples]
    cells = [row.title, f"{stock:.3f}", f"{ours:.3f}", ratio(stock, ours),
             f"{spread[0]} to {spread[-1]}", " / ".join(wholes), " / ".join(peaks[:2])]
    print("|", " | ".join(cells), "|", flush=True)


def report_table(heading: str, rows: list[Row], only: str, unit: float = 1e6) -> None:
    chosen = [row for row in rows if re.search(only, row.title)]
    if chosen:
        print("\n|", " | ".join([heading, *COLUMNS]), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for row in chosen:
        report(row, unit)


def cover_with_overlay() -> None:
    """The programs and their profiles then lie as they would in a container."""
    layers = {name: BUILD / f"bench-{name}" for name in ("upperdir", "workdir")}
    for layer in layers.values():
        shutil.rmtree(layer, ignore_errors=True)
        layer.mkdir()
    options = ",".join(f"{name}={path}" for name, path in {"lowerdir": WORK, **layers}.items())
    subprocess.run(["mount", "-t", "overlay", "overlay", "-o", options, WORK], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", type=int, nargs="+", default=[100_000],
                        help="module sizes, in multiples of 10000")
    parser.add_argument("--only", default="", help="run what has a title that matches this regex")
    parser.add_argument("--no-overlayfs", action="store_true",
                        help="do not repeat the file rows there, which takes root")
    parser.add_argument("--on-overlayfs", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()

    WORK.mkdir(parents=True, exist_ok=True)
    place = "on overlayfs, ms" if options.on_overlayfs else "ms"
    if options.on_overlayfs:
        cover_with_overlay()
    for size in options.functions:
        rows = [replace(row, functions=size) for row in SIZED
                if row.program != "buffers" or not options.on_overlayfs]
        report_table(f"{size:,} functions, {place}", rows, options.only)
    report_table(f"Programs, {place}", PROGRAMS, options.only)
    if options.on_overlayfs:
        return
    report_table("Hooks, ns a call", HOOKS, options.only, HOOK_CALLS)
    print()
    for title, extra in EXTRAS.items():
        if re.search(options.only, title):
            extra()
    if not options.no_overlayfs:
        sys.stdout.flush()
        subprocess.run(["unshare", "--mount", sys.executable, *sys.argv, "--on-overlayfs"], check=True)


if __name__ == "__main__":
    main()
