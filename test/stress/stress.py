#!/usr/bin/env python3
"""Kills concurrent writers at random moments, and checks the directory after every round.

It must merge, and each total must lie between that of the finished runs and that of all runs.
LIBPROFILE_BUILD names the build directory.
"""

import argparse
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LIBPROFILE_BUILD", ROOT / "build")).resolve()
# With its targets the program is large enough to seal its pool. The library is not.
FUNCTIONS, SITES, TARGETS, STEPS = 2000, 200, 64, 3
WRITERS, ROUNDS_PER_DIRECTORY = 8, 3

# Each step calls every function once, and one target from every site.
PROGRAM = f"""
#include <pthread.h>
#include <stdlib.h>
int __llvm_profile_write_file(void);
void all_app(void), all_lib(void), all_sites(void (*)(void));
extern void (*targets[])(void);
static void *in_thread(void *unused) {{ all_app(); return unused; }}
int main(int argc, char **argv) {{
    for (int step = 0; step < {STEPS}; step++) {{
        pthread_t thread;
        if (PER_THREAD) pthread_create(&thread, 0, in_thread, 0);
        if (step) __llvm_profile_write_file();
        if (!PER_THREAD) all_app();
        all_lib();
        all_sites(targets[atoi(argv[1])]);
        if (PER_THREAD) pthread_join(thread, 0);
    }}
}}
"""


class BrokenPromise(Exception):
    """The directory is not as it must be."""


@dataclass(frozen=True)
class Setting:
    clang: int
    pgo: bool
    pattern: str
    per_thread: bool

    @property
    def program(self) -> str:
        return f"app-{self.clang}-{'pgo' if self.pgo else 'coverage'}-{self.per_thread}"


def functions(prefix: str, count: int) -> str:
    names = [f"{prefix}{number}" for number in range(count)]
    return (
        "".join(f"void {name}(void) {{}}\n" for name in names)
        + f"void (*{prefix}s[])(void) = {{{', '.join(names)}}};\n"
        + f"void all_{prefix}(void) {{ {' '.join(f'{name}();' for name in names)} }}\n"
    )


def build(setting: Setting, directory: Path) -> None:
    program = directory / setting.program
    if program.exists():
        return
    sites = f"void all_sites(void (*f)(void)) {{ {'f(); ' * SITES}}}\n"
    texts = [functions("app", FUNCTIONS), functions("target", TARGETS), sites, PROGRAM]
    (directory / "app.c").write_text("".join(texts))
    (directory / "lib.c").write_text(functions("lib", FUNCTIONS // 4))
    mode = "-fprofile-generate" if setting.pgo else "-fprofile-instr-generate"
    compiler = [f"clang-{setting.clang}", "-w", "-fPIC", mode, f"-DPER_THREAD={setting.per_thread:d}"]
    runtime = ["-noprofilelib", "-u", "__llvm_profile_runtime", f"{BUILD}/lib/libprofile.a"]
    if setting.per_thread:
        run = [f"{BUILD}/bin/libprofile", "run", "--pgo" if setting.pgo else "--coverage"]
        compiler, runtime = [*run, "--per-thread", "--", *compiler], []
    for inputs in (
        ["-shared", "lib.c", "-o", f"{program}.so"],
        ["-pie", "app.c", f"{program}.so", "-o", str(program)],
    ):
        subprocess.run([*compiler, *inputs, *runtime], cwd=directory, check=True,
                       stderr=subprocess.DEVNULL if setting.per_thread else None)


class Trial:
    """One output directory, and the runs that have written to it, by call target."""

    def __init__(self, setting: Setting, directory: Path, chance: random.Random) -> None:
        self.setting, self.chance = setting, chance
        self.program = str(directory / setting.program)
        self.output = directory / "out"
        self.environment = {
            "LLVM_PROFILE_FILE": f"{self.output}/{setting.pattern}.profraw",
            # The writers are one run, as under an instrumented parent: none empties a plain name.
            "__LLVM_PROFILE_RT_INIT_ONCE": "1",
        }
        self.started: Counter[int] = Counter()
        self.finished: Counter[int] = Counter()
        shutil.rmtree(self.output, ignore_errors=True)

    def run_round(self, window: float) -> int:
        """Starts writers, and kills most within `window` seconds. Returns how many died."""
        writers = []
        for target in self.chance.choices(range(TARGETS), k=WRITERS):
            # The shell holds each writer back until all are there.
            command = ["/bin/sh", "-c", 'read go; exec "$@"', "sh", self.program, str(target)]
            writer = subprocess.Popen(command, env=self.environment, stdin=subprocess.PIPE)
            writers.append((target, writer))
        victims = [writer for _, writer in self.chance.sample(writers, WRITERS - 2)]
        moments = sorted(self.chance.uniform(0, window) for _ in victims)
        start = time.monotonic()
        for _, writer in writers:
            if writer.stdin:
                writer.stdin.close()
        for moment, victim in zip(moments, victims):
            time.sleep(max(0.0, start + moment - time.monotonic()))
            victim.kill()
        for target, writer in writers:
            if writer.wait(timeout=60) not in (0, -signal.SIGKILL):
                raise BrokenPromise(f"a writer ended with status {writer.returncode}")
            self.started[target] += 1
            self.finished[target] += writer.returncode == 0
        return sum(writer.returncode != 0 for _, writer in writers)

    def merge(self) -> str:
        if damaged := list(self.output.glob("*.damaged*")):
            raise BrokenPromise(f"a file was set aside: {damaged}")
        command = [f"llvm-profdata-{self.setting.clang}", "merge", "--text", "-o", "-"]
        files = [str(path) for path in self.output.glob("*.profraw")]
        result = subprocess.run([*command, *files], capture_output=True, text=True, check=False)
        if result.returncode or result.stderr:
            raise BrokenPromise(f"the directory does not merge: {result.stderr}")
        return result.stdout

    def check(self) -> None:
        text = self.merge()
        counts = re.findall(r"^((?:app|lib)\d+)\n(?:.*\n){5}(\d+)$", text, re.MULTILINE)
        if len(counts) != FUNCTIONS + FUNCTIONS // 4:
            raise BrokenPromise(f"only {len(counts)} functions are there")
        for name, count in counts:
            require_between(name, int(count), self.finished.total(), self.started.total(), STEPS)
        calls: Counter[int] = Counter()
        for target, count in re.findall(r"^target(\d+):(\d+)$", text, re.MULTILINE):
            calls[int(target)] += int(count)
        for target in range(TARGETS if self.setting.pgo else 0):
            runs = self.finished[target], self.started[target]
            require_between(f"calls to target{target}", calls[target], *runs, STEPS * SITES)


def require_between(what: str, count: int, finished: int, started: int, per_run: int) -> None:
    if not finished * per_run <= count <= started * per_run:
        raise BrokenPromise(f"{what}: {count} is not in {finished * per_run}..{started * per_run}")


def stress(wanted_kills: int, seed: int, directory: Path, only_per_thread: bool) -> str:
    chance = random.Random(seed)
    settings = [
        Setting(clang, pgo, pattern, per_thread)
        for pattern in ("%m", "plain", "%m%c", "%2m", "%p")
        for per_thread in (False, True)
        if (pattern in ("%m", "%m%c") if per_thread else not only_per_thread)
        for clang in (22, 14)
        for pgo in (True, False)
    ]
    kills = runs = rounds = 0
    window = 0.02
    while kills < wanted_kills:
        setting = settings[rounds // ROUNDS_PER_DIRECTORY % len(settings)]
        build(setting, directory)
        trial = Trial(setting, directory, chance)
        try:
            for _ in range(ROUNDS_PER_DIRECTORY):
                died = trial.run_round(window)
                trial.check()
                # Keeps the moments spread over the writers' lives, however fast the machine.
                window *= 1.2 if died > WRITERS // 2 else 0.85
                kills, runs, rounds = kills + died, runs + WRITERS, rounds + 1
        except BrokenPromise as failure:
            raise BrokenPromise(f"{setting}: {failure}") from None
    return f"{kills} of {runs} writers killed; all {rounds} merges were within bounds"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=2000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    parser.add_argument("--per-thread", action="store_true", help="only programs built so")
    arguments = parser.parse_args()
    directory = Path(tempfile.mkdtemp(prefix="libprofile-stress-"))
    try:
        print(f"stress: {stress(arguments.kills, arguments.seed, directory, arguments.per_thread)}")
    except BrokenPromise as failure:
        print(f"stress: {failure}\nseed {arguments.seed}; see {directory}", file=sys.stderr)
        return 1
    shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    sys.exit(main())
