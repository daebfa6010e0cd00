"""Builds the benchmark's programs: the same objects, linked with each runtime."""

import os
import subprocess
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("LIBPROFILE_BUILD", ROOT / "build")).resolve()
WORK = BUILD / "bench"
DUKTAPE = Path("/usr/share/duktape")
CLANG = ["clang-22", "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{DUKTAPE}"]
FLAGS: dict[str, list[str]] = {
    "none": [],
    "coverage": ["-fprofile-instr-generate"],
    "relocation": ["-fprofile-instr-generate", "-mllvm", "-runtime-counter-relocation"],
    "pgo": ["-fprofile-generate"],
}
OURS = ["-noprofilelib", "-u__llvm_profile_runtime", str(BUILD / "lib" / "libprofile.a")]
# Larger modules link this object several times, which saves many minutes of compiling.
FUNCTIONS_PER_OBJECT = 10_000


def compile_once(source: Path, mode: str, optimisation: str = "-O2") -> Path:
    output = WORK / f"{source.stem}-{mode}.o"
    if not output.exists() or output.stat().st_mtime < source.stat().st_mtime:
        command = [*CLANG, optimisation, *FLAGS[mode], "-c", str(source), "-o", str(output)]
        subprocess.run(command, check=True)
    return output


def module_source(functions: int, mode: str) -> Path:
    """Functions of eight counters each, and under PGO one indirect call."""
    branches = "".join(f"if (flags & {1 << bit}) sink++; " for bit in range(7))
    body = branches + ("callback();" if mode == "pgo" else "")
    names = [f"function_{number}" for number in range(functions)]
    lines = ["static volatile int sink;"]
    lines += [f"static void {n}(int flags, void (*callback)(void)) {{ {body} }}" for n in names]
    lines += [
        '__attribute__((used, section("functions")))',
        f"static void (*const table[])(int, void (*)(void)) = {{{','.join(names)}}};",
        "static void target(void) {}",
        "__attribute__((weak)) void (*const module_callback)(void) = target;",
    ]
    path, text = WORK / f"module{functions}-{mode}.c", "\n".join(lines)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return path


def objects_of(program: str, mode: str, functions: int) -> list[Path]:
    if program == "duktape":
        sources = [DUKTAPE / "duktape.c", ROOT / "test" / "demo" / "interpreter.c"]
        return [compile_once(source, mode) for source in sources]
    if program == "loops":
        return [compile_once(HERE / "loops.c", mode)]
    size = min(functions, FUNCTIONS_PER_OBJECT)
    module = compile_once(module_source(size, mode), mode, "-O0")
    return [compile_once(HERE / f"{program}.c", "none"), *[module] * (functions // size)]


@cache
def link(program: str, mode: str, functions: int, runtime: str, build_id: bool = True) -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    libraries: dict[str, list[str]] = {
        "stock": [],
        "ours": OURS,
        "empty": ["-noprofilelib", str(compile_once(HERE / "empty_runtime.c", "none"))],
    }
    # Names of one length, as even the size of the arguments shifts timings.
    output = WORK / f"{program}-{mode}-{functions}-{build_id:d}-{runtime[:4]}"
    inputs = [*map(str, objects_of(program, mode, functions)), *libraries[runtime]]
    maths = ["-lm"] if program == "duktape" else []
    linker = ["-fuse-ld=lld", "-Wl,--build-id" if build_id else "-Wl,--build-id=none"]
    command = [*CLANG, FLAGS[mode][0], *linker, *inputs, *maths, "-o", str(output)]
    subprocess.run(command, check=True)
    return output


def link_with_distinct_names(
    mode: str, functions: int, program: str = "exit", runtime: str = "stock"
) -> Path:
    """What llvm-profdata and trimming take follows the names, which `link` repeats."""
    WORK.mkdir(parents=True, exist_ok=True)
    module = compile_once(module_source(functions, mode), mode, "-O0")
    output = WORK / f"distinct-{program}-{mode}-{functions}-{runtime[:4]}"
    inputs = [str(compile_once(HERE / f"{program}.c", "none")), str(module)]
    libraries = OURS if runtime == "ours" else []
    subprocess.run([*CLANG, FLAGS[mode][0], *inputs, *libraries, "-o", str(output)], check=True)
    return output


@cache
def stopwatch() -> Path:
    output = WORK / "stopwatch"
    subprocess.run([*CLANG, "-O2", str(HERE / "stopwatch.c"), "-o", str(output)], check=True)
    return output
