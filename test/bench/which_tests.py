"""`run --per-test` and `libprofile tests` on googletest's own tests, with a process for each."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from programs import BUILD, CLANG, GMOCK, WORK, inputs_of, link_with

ROUNDS = int(os.environ.get("LIBPROFILE_ROUNDS", 5))
SAMPLE = 20  # tests that stock and LLVM's tools are measured on; each costs them the same
PLACE = WORK / "which-tests"
COMMAND = BUILD / "bin/libprofile"
SOURCE = GMOCK / "src/gmock-matchers.cc"


def timed(*command: Path | str, **variables: str) -> tuple[float, str]:
    start = time.perf_counter()
    result = subprocess.run(command, cwd=PLACE, env=os.environ | variables, check=True, text=True,
                            stdout=subprocess.PIPE)
    return time.perf_counter() - start, result.stdout


def disk(folder: str) -> int:
    return sum(path.stat().st_blocks * 512 for path in (PLACE / folder).iterdir())


def list_tests() -> list[str]:
    names: list[str] = []
    suite = ""
    listing = timed("./stock", "--gtest_list_tests", LLVM_PROFILE_FILE="/dev/null")[1]
    for line in listing.splitlines()[1:]:
        if not line.startswith(" "):
            suite = line.split()[0]
        elif "Death" not in suite + line:
            names.append(suite + line.split()[0])
    return names


def run_all(jobs: int, *options: str) -> float:
    for folder in ("profiles", "each"):
        shutil.rmtree(PLACE / folder, ignore_errors=True)
    script = f"xargs -P{jobs} -I@ ./ours --gtest_filter=@ <names >/dev/null"
    return timed(COMMAND, "run", "--coverage", *options, "--", "sh", "-c", script)[0]


def with_llvm(name: str, line: int) -> tuple[float, bool]:
    """Whether a test ran the line, as LLVM's tools tell it from stock's file."""
    raw = PLACE / "stock-files" / f"{name.replace('/', '-')}.profraw"
    timed("./stock", f"--gtest_filter={name}", LLVM_PROFILE_FILE=str(raw))
    merging, _ = timed("llvm-profdata-22", "merge", raw, "-o", "test.profdata")
    exporting, lcov = timed("llvm-cov-22", "export", "--format=lcov", "./stock",
                            "-instr-profile=test.profdata", SOURCE)
    assert f"\nDA:{line}," in lcov
    return merging + exporting, f"\nDA:{line},0\n" not in lcov


def which_tests() -> None:
    shutil.rmtree(PLACE, ignore_errors=True)
    PLACE.mkdir(parents=True)
    inputs = inputs_of("googletest", "mapped", 1, False)
    link_with("stock", "mapped", PLACE / "stock", *inputs)
    timed(COMMAND, "run", "--", "sh", "-c", '"$@" && ./ours --gtest_list_tests', "sh", *CLANG,
          "-fprofile-instr-generate", "-fuse-ld=lld", *inputs, "-o", "ours")
    names = list_tests()
    (PLACE / "names").write_text("\n".join(names) + "\n")

    print(f"| {len(names)} tests | Ours | Compared with | Ratio |\n|---|---|---|---|")
    for jobs in (1, 2):
        rounds = [(run_all(jobs), run_all(jobs, "--per-test", "each")) for _ in range(ROUNDS)]
        plain, each = (statistics.median(series) for series in zip(*rounds))
        print(f"| time, {jobs} at once | {each:.2f} s | {plain:.2f} s without `--per-test` "
              f"| {each / plain:.2f} |", flush=True)

    line = next(number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
                if "MaxBipartiteMatchState(g).Compute()" in text)
    answers = [timed(COMMAND, "tests", "each", f"{SOURCE}:{line}", "ours") for _ in range(ROUNDS)]
    asking = statistics.median(seconds for seconds, _ in answers)
    found = [each.split("=")[1] for each in answers[0][1].splitlines()]
    sample = {*found[:3], *names[::len(names) // (SAMPLE - 3)]}
    theirs = {name: with_llvm(name, line) for name in sample}
    assert found and all(ran == (name in found) for name, (_, ran) in theirs.items()), "wrong tests"
    loop = statistics.mean(seconds for seconds, _ in theirs.values()) * len(names)
    stock = disk("stock-files") / len(sample) * len(names)
    print(f"| disk | {disk('each') / 2**20:.1f} MiB | {stock / 2**20:.0f} MiB of stock's `%p` files "
          f"| {disk('each') / stock:.3f} |")
    print(f"| an answer | {asking:.2f} s | {loop:.0f} s of `llvm-profdata` and `llvm-cov` "
          f"| 1/{loop / asking:.0f} |")
    shutil.rmtree(PLACE)
