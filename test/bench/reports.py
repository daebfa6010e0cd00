"""`libprofile report` against llvm-profdata and llvm-cov, and as its input grows."""

import re
import shutil
import statistics
import subprocess
from pathlib import Path

from programs import BUILD, CLANG, DUKTAPE, ROOT, WORK, stopwatch
from runs import output_of

ROUNDS = 5
PLACE = WORK / "reports"
COMPILE = [*CLANG, "-fprofile-instr-generate", "-fcoverage-mapping"]
LINK = [*COMPILE, "-fuse-ld=lld", "-Wl,--build-id"]


def cost(*command: Path | str) -> tuple[float, float]:
    """CPU seconds and peak MiB, with those of its children."""
    script = 'exec "$@" >/dev/null'
    _, cpu, peak = output_of(stopwatch(), "/bin/sh", "-c", script, "sh", *command).split()
    return int(cpu) / 1e9, int(peak) / 1024


def medians(samples: list[tuple[float, float]]) -> tuple[float, float]:
    cpu, peak = (float(statistics.median(series)) for series in zip(*samples))
    return cpu, peak


def ours(folder: Path) -> tuple[float, float]:
    return cost(BUILD / "bin/libprofile", "report", "-o", folder / "report", folder / "out",
                folder / "bin")


def theirs(folder: Path) -> tuple[float, float]:
    first, *others = sorted((folder / "bin").iterdir())
    data = folder / "llvm.profdata"
    inputs = [str(first), *(f"-object={other}" for other in others), f"-instr-profile={data}"]
    steps = [cost("llvm-profdata-22", "merge", folder / "out", "-o", data),
             cost("llvm-cov-22", "export", "-format=lcov", *inputs),
             cost("llvm-cov-22", "show", "-format=html", f"-output-dir={folder}/llvm", *inputs)]
    return sum(cpu for cpu, _ in steps), max(peak for _, peak in steps)


def new_folder(name: str) -> Path:
    folder = PLACE / name
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "bin").mkdir(parents=True)
    return folder


def duktape_object(copy: int) -> Path:
    """Each copy has source files of its own, so that it is as much work again."""
    sources = PLACE / f"duktape{copy}"
    output = sources / "duktape.o"
    if not output.exists():
        shutil.copytree(DUKTAPE, sources, dirs_exist_ok=True)
        subprocess.run([*COMPILE, "-c", sources / "duktape.c", "-o", output], check=True)
    return output


def duktapes(programs: int, copies: int = 1) -> Path:
    folder = new_folder(f"{programs}-of-{copies}")
    script = folder / "script.js"
    script.write_text("JSON.stringify([3, 1, 2].sort().map(String));")
    main = folder / "interpreter.o"
    subprocess.run([*COMPILE, "-c", ROOT / "test/demo/interpreter.c", "-o", main], check=True)
    for number in range(programs):
        program = folder / "bin" / str(number)
        subprocess.run([*LINK, f"-Wl,--build-id=0x{number + 1:016x}", main,
                        duktape_object(number % copies), "-lm", "-o", program], check=True)
        output_of(program, script, LLVM_PROFILE_FILE=str(folder / f"out/{number}.profraw"))
    return folder


def small_programs(count: int) -> Path:
    """Copies of one program and of its profile, each with a build id of its own."""
    folder = new_folder(f"{count}-small")
    (folder / "out").mkdir()
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    mark = bytes.fromhex("0123456789abcdef")
    subprocess.run([*LINK, f"-Wl,--build-id=0x{mark.hex()}", "-s", folder / "main.c", "-o",
                    folder / "app"], check=True)
    output_of(folder / "app", LLVM_PROFILE_FILE=str(folder / "profile"))
    for original, copies in (("app", "bin"), ("profile", "out")):
        contents = (folder / original).read_bytes()
        for number in range(count):
            (folder / copies / str(number)).write_bytes(contents.replace(mark, b"%08d" % number))
    return folder


def row(title: str, folder: Path, runs: int, compare: bool = False) -> None:
    rounds = [(ours(folder), theirs(folder) if compare else (0.0, 0.0)) for _ in range(ROUNDS)]
    (cpu, peak), (their_cpu, their_peak) = (medians(list(side)) for side in zip(*rounds))
    calls = re.findall(r"^FNDA:(\d+),main$", (folder / "report/coverage.lcov").read_text(), re.M)
    assert calls == [str(runs)], "the report is wrong"
    llvm = f"{their_cpu:.2f} s, {their_peak:.0f} MiB | {cpu / their_cpu:.2f}" if compare else "|"
    print(f"| {title} | {cpu:.2f} s, {peak:.0f} MiB | {llvm} |", flush=True)
    shutil.rmtree(folder)


def reports() -> None:
    print("| Report on | Ours | LLVM's tools | Share of their CPU |\n|---|---|---|---|")
    row("Duktape in one program", duktapes(1), 1, compare=True)
    row("Duktape in 30 programs", duktapes(30), 30, compare=True)
    row("10 Duktapes, each in one program", duktapes(10, copies=10), 10)
    row("Duktape in 300 programs", duktapes(300), 300)
    row("1,500 small programs", small_programs(1500), 1500)
    row("15,000 small programs", small_programs(15_000), 15_000)
